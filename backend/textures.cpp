#include "backend/textures.hpp"

#include "backend/buffers.hpp"
#include "backend/host_access.hpp"
#include "backend/resources.hpp"
#include "backend/shared_memory.hpp"
#include "backend/submission.hpp"
#include "backend/texture_commands.hpp"
#include "support/basics.hpp"

#include <bit>

namespace ingot {
namespace {

/// Also counts out the levels.
void check_desc(const AdapterInfo& adapter, TextureDesc& desc) {
    const auto [width, height, depth] = desc.size;
    if (desc.dimensions != 2 && desc.dimensions != 3) {
        fail(ErrorCode::invalid_argument, "it has {} dimensions; a texture has 2 or 3", desc.dimensions);
    }
    if (width == 0 || height == 0 || depth == 0 || (desc.dimensions == 2 && depth != 1)) {
        fail(ErrorCode::invalid_argument, "{} x {} x {} is no size for a texture of {} dimensions", width, height,
             depth, desc.dimensions);
    }
    const auto support = adapter.formats.find(desc.format);
    if (support == adapter.formats.end() ||
        (desc.render_target && (!support->second.render_target || desc.dimensions == 3))) {
        fail(ErrorCode::unsupported, "{} has no {}D {} of {}", adapter.name, desc.dimensions,
             desc.render_target ? "render targets" : "textures", to_string(desc.format));
    }
    const std::uint32_t longest = std::max({width, height, depth});
    if (const std::uint32_t most =
            desc.dimensions == 2 ? adapter.limits.max_texture_size_2d : adapter.limits.max_texture_size_3d;
        longest > most) {
        fail(ErrorCode::limit_exceeded, "{} x {} x {} is past the device's limit (max_texture_size_{}d) of {}", width,
             height, depth, desc.dimensions, most);
    }
    const auto levels = static_cast<std::uint32_t>(std::bit_width(longest));
    desc.mip_levels = desc.mip_levels == remaining ? levels : desc.mip_levels;
    if (desc.mip_levels == 0 || desc.mip_levels > levels) {
        fail(ErrorCode::invalid_argument, "it has {} mip levels; {} x {} x {} texels can have 1 to {}", desc.mip_levels,
             width, height, depth, levels);
    }
}

std::uint64_t bytes_of(const TextureRecord& texture) {
    std::uint64_t bytes = 0;
    for (std::uint32_t mip = 0; mip < texture.size(); ++mip) {
        bytes += box_of(texture, {{mip}}).bytes();
    }
    return bytes;
}

void ask_for_argument(DeviceCore& device, TextureRecord& texture) {
    with_memory(device, 0, texture.describe(), [&] {
        texture.argument =
            unwrap(texture.texels().image->argument(texture.levels(), texture.storage->allocation->address()));
    });
}

/// Needs the device's lock.
void start_image(DeviceCore& device, const TextureRecord& texture, bool zero) {
    Work& work = device.setup.work;
    const Storage& storage = *texture.storage;
    work.access({texture.address(), texture.address() + texture.size()}, true);
    work.add(driver::ImageStart{storage.texels->image.get()});
    work.write(storage.allocation->location(), storage.texels->image->record());
    for (std::uint32_t mip = 0; zero && mip < texture.size(); ++mip) {
        fill_texels(box_of(texture, {{mip}}), {}, work);
    }
    device.setup.job.held.insert(device.setup.job.held.end(), {storage.allocation->memory(), storage.texels});
    add_first_use(device, storage);
    ++device.setup.added;
}

}  // namespace

TextureHandle create_texture(DeviceCore& device, driver::ImageDesc desc, const Held& owner) {
    auto record = std::make_unique<TextureRecord>();
    record->name = desc.texture.name;
    record->storage = std::make_shared<Storage>();
    Storage& storage = *record->storage;
    storage.texels = std::make_shared<Texels>();
    const auto describe = [&] { return record->describe(); };
    explained([&] { check_desc(device.adapter, desc.texture); }, describe);
    const std::string name = describe();
    if (desc.texture.shareable || desc.imported != nullptr) {
        check_can_share(device, *record);
    }
    storage.texels->desc = desc.texture;
    storage.size = desc.texture.mip_levels;

    const bool is_new = desc.wrapped == nullptr && desc.imported == nullptr;
    const std::uint64_t bytes = bytes_of(*record);
    if (desc.imported != nullptr && desc.imported->size < bytes) {
        fail(ErrorCode::out_of_range, "{} needs at least {} bytes, but the shared memory has {}", name, bytes,
             desc.imported->size);
    }
    storage.allocation = allocate(device, device.scratch_memory, driver::Image::max_record_bytes, name);
    with_memory(device, bytes, name, [&] {
        const Held backing = is_new ? device.device_memory.charge(bytes) : owner;
        storage.texels->image = explained([&] { return unwrap(device.native->create_image(desc)); }, describe);
        storage.texels->backing = backing;
    });
    ask_for_argument(device, *record);
    const TextureHandle handle = add_record(device, std::move(record), [&](const TextureRecord& texture) {
        if (desc.wrapped != nullptr) {
            note_native(device, storage);
        } else if (desc.imported != nullptr) {
            note_file(device, storage, *desc.imported);
        }
        if (desc.texture.shareable || desc.imported != nullptr) {
            add_shared_storage(device, texture.storage);
        }
        start_image(device, texture, is_new);
    });
    flush_large_setup(device);
    return handle;
}

TextureHandle create_texture_view(DeviceCore& device, TextureHandle parent, const TextureViewDesc& desc) {
    auto record = std::make_unique<TextureRecord>();
    locked(device, [&] {
        const TextureRecord& outer = *device.textures.get(parent);
        const std::uint64_t left = outer.size() - std::min<std::uint64_t>(desc.first_mip, outer.size());
        const std::uint64_t count = desc.mip_levels == remaining ? std::max<std::uint64_t>(left, 1) : desc.mip_levels;
        if (count == 0 || count > left) {
            fail(ErrorCode::out_of_range, "{} has {} mip levels, so a view cannot have {} from level {}",
                 outer.describe(), outer.size(), count, desc.first_mip);
        }
        record->storage = outer.storage;
        record->name = desc.name.empty() ? outer.name : desc.name;
        record->is_view = true;
        record->offset = outer.offset + desc.first_mip;
        record->view_size = count;
    });
    ask_for_argument(device, *record);
    return add_record(device, std::move(record), [&](const TextureRecord&) { device.textures.get(parent); });
}

void destroy_texture(DeviceCore& device, TextureHandle handle) {
    const DeviceLock lock(device);
    if (const std::unique_ptr<TextureRecord> record = device.textures.take(handle)) {
        retire_record(device, *record);
    }
}

BindlessIndex expose_texture(DeviceCore& device, TextureHandle handle) {
    const TextureRecord seen = locked(device, [&] { return *device.textures.get(handle); });
    if (seen.exposed_at) {
        return seen.index;
    }
    if (!device.adapter.capabilities.texture_handles) {
        fail(ErrorCode::unsupported,
             "{} can have no bindless index, because {} lacks the capability texture_handles (descriptor indexing)",
             seen.describe(), device.adapter.name);
    }
    ensure_slot_table(device);
    std::uint64_t entry = 0;
    with_memory(device, 0, seen.describe(), [&] {
        entry = unwrap(seen.texels().image->slot_entry(seen.levels(), seen.storage->allocation->address()));
    });
    locked(device, [&] { expose_record(device, *device.textures.get(handle), {entry, 0}); });
    flush_large_setup(device);
    return seen.index;
}

void write_texture(DeviceCore& device, const command::TextureWrite& write, std::span<const std::byte> data) {
    const TexelBox box = locked(device, [&] { return box_of(*device.textures.get(write.texture), write.region); });
    const TexelLayout layout = layout_of_data(box, write.layout, data.size());
    // In pieces, so that neither the device's lock nor staging memory is held for all of a large one.
    box.for_each_band(4 * mib, [&](TexelPosition at, Extent size) {
        command::TextureWrite part{write.texture, {}, {write.region.origin, size}, layout};
        part.region.origin.y += at.y;
        part.region.origin.z += at.z;
        part.layout.offset += (at.z * layout.slice_pitch) + (at.y * layout.row_pitch);
        run_host_operation(device, {[&](Job& job) { resolve(device, part, data, job); }});
    });
}

std::uint64_t region_bytes(DeviceCore& device, TextureHandle handle, const TextureRegion& region) {
    return locked(device, [&] { return box_of(*device.textures.get(handle), region).bytes(); });
}

TextureData read_texture(DeviceCore& device, TextureHandle handle, const TextureRegion& region) {
    TextureData data;
    locked(device, [&] {
        const TextureRecord& texture = *device.textures.get(handle);
        const TexelBox box = box_of(texture, region);
        data = {texture.texels().desc.format, box.size, box.row_bytes(), box.row_bytes() * box.size.height};
    });
    data.bytes.resize(data.slice_pitch * data.size.depth);
    const BufferHandle landing = create_buffer(device, {.size = data.bytes.size(),
                                                        .kind = BufferKind::readback,
                                                        .flags = BufferFlags::uninitialized,
                                                        .name = "a texture's readback"});
    const Result<void> done = guarded([&] {
        run_host_operation(device,
                           {[&](Job& job) { resolve(device, command::TexelCopy{handle, landing, region, {}}, job); }});
        read_buffer(device, landing, 0, data.bytes);
    });
    destroy_buffer(device, landing);
    unwrap(done);
    return data;
}

}  // namespace ingot
