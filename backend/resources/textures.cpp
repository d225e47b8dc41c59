#include "backend/resources/textures.hpp"

#include "backend/resources/shared_memory.hpp"
#include "backend/resources/texel_box.hpp"
#include "support/basics.hpp"
#include "support/texture_format.hpp"

#include <bit>

namespace ingot {
namespace {

void check_shape(const TextureDesc& desc) {
    const auto [width, height, depth] = desc.size;
    if (desc.dimensions < 1 || desc.dimensions > 3) {
        fail(ErrorCode::invalid_argument, "it has {} dimensions; a texture has 1, 2 or 3", desc.dimensions);
    }
    if ((desc.cube && desc.dimensions != 2) || (desc.layered && desc.dimensions == 3)) {
        fail(ErrorCode::invalid_argument, "a {}D texture cannot be {}", desc.dimensions,
             desc.cube ? "a cube" : "layered");
    }
    const std::uint32_t faces = desc.cube ? 6 : 1;
    const bool depth_suits = desc.dimensions == 3 || (desc.layered ? depth % faces == 0 : depth == faces);
    if (width == 0 || height == 0 || depth == 0 || !depth_suits || (desc.dimensions == 1 && height != 1) ||
        (desc.cube && width != height)) {
        fail(ErrorCode::invalid_argument, "{} is no size for a {} texture{}", describe_extent(desc.size),
             describe_shape(desc), desc.cube ? ", whose layers are square and come in sixes" : "");
    }
}

/// Also counts out the levels.
void check_texture_desc(const AdapterInfo& adapter, TextureDesc& desc, bool is_shared) {
    check_shape(desc);
    const auto [width, height, depth] = desc.size;
    const auto support = adapter.formats.find(desc.format);
    const Packing packing = info_of(desc.format).packing;
    if (support == adapter.formats.end() || (packing == Packing::blocks && desc.dimensions == 1) ||
        (desc.render_target && (!support->second.render_target || desc.dimensions == 3))) {
        fail(ErrorCode::unsupported, "{} has no {} {} of {}", adapter.name, describe_shape(desc),
             desc.render_target ? "render targets" : "textures", to_string(desc.format));
    }
    if (is_shared && (desc.dimensions == 1 || packing == Packing::depth)) {
        fail(ErrorCode::unsupported, "the backends store {} textures differently, so those cannot be shared; use {}",
             desc.dimensions == 1 ? "1D" : "depth", desc.dimensions == 1 ? "a 2D texture of one row" : "r32_float");
    }
    const std::uint32_t longest = std::max({width, height, desc.dimensions == 3 ? depth : 1});
    const Limits& limits = adapter.limits;
    if (const std::uint32_t most = desc.dimensions == 3 ? limits.max_texture_size_3d : limits.max_texture_size_2d;
        longest > most) {
        fail(ErrorCode::limit_exceeded, "{} x {} x {} is past the device's limit (max_texture_size_{}d) of {}", width,
             height, depth, std::max(desc.dimensions, 2U), most);
    }
    if ((desc.layered || desc.cube) && depth > limits.max_texture_layers) {
        fail(ErrorCode::limit_exceeded, "{} layers are past the device's limit (max_texture_layers) of {}", depth,
             limits.max_texture_layers);
    }
    const auto levels = static_cast<std::uint32_t>(std::bit_width(longest));
    desc.mip_levels = desc.mip_levels == remaining ? levels : desc.mip_levels;
    if (desc.mip_levels == 0 || desc.mip_levels > levels) {
        fail(ErrorCode::invalid_argument, "it has {} mip levels; {} x {} x {} texels can have 1 to {}", desc.mip_levels,
             width, height, depth, levels);
    }
}

std::uint64_t texture_bytes(const TextureRecord& texture) {
    std::uint64_t bytes = 0;
    for (std::uint32_t mip = 0; mip < texture.size(); ++mip) {
        bytes += box_of(texture, {{mip}}).bytes();
    }
    return bytes;
}

void start_image(const TextureRecord& texture, bool zero, Work& work) {
    const Storage& storage = *texture.storage;
    work.access(nullptr, texture.address(), texture.size(), true);
    work.add(driver::ImageStart{storage.texels->image.get()});
    work.write({storage.allocation->location()}, storage.texels->image->record());
    for (std::uint32_t mip = 0; zero && mip < texture.size(); ++mip) {
        fill_texels(box_of(texture, {{mip}}), std::nullopt, work);
    }
    work.held.insert(work.held.end(), {storage.allocation->memory(), storage.texels});
    if (storage.is_shared) {
        add_once(work.shared_objects.images, storage.texels->image.get());
    }
}

}  // namespace

void Textures::ask_for_argument(TextureRecord& texture) {
    memory_.with_memory(0, texture.describe(), [&] {
        texture.argument = unwrap(texture.texels().image->argument(texture.levels(), texture.storage->address()));
    });
}

TextureHandle Textures::create(driver::ImageDesc desc, const Held& owner) {
    const AdapterInfo& adapter = resources_.device().adapter;
    const bool is_new = desc.wrapped == nullptr && desc.imported == nullptr;
    desc.texture.shareable = desc.texture.shareable && is_new;
    const bool is_shared = desc.texture.shareable || desc.imported != nullptr;
    auto record = std::make_unique<TextureRecord>();
    TextureRecord& texture = *record;
    texture.name = desc.texture.name;
    texture.storage = std::make_shared<Storage>();
    Storage& storage = *texture.storage;
    storage.texels = std::make_shared<Texels>();
    const std::string name = texture.describe();
    const auto describe = [&]() -> const std::string& { return name; };
    explained([&] { check_texture_desc(adapter, desc.texture, is_shared); }, describe);
    if (is_shared) {
        check_can_share(adapter, texture);
    }
    storage.texels->desc = desc.texture;
    storage.size = desc.texture.mip_levels;

    const std::uint64_t bytes = texture_bytes(texture);
    if (desc.imported != nullptr && desc.imported->size < bytes) {
        fail(ErrorCode::out_of_range, "{} needs at least {} bytes, but the shared memory has {}", name, bytes,
             desc.imported->size);
    }
    storage.allocation = memory_.allocate(Pool::scratch, driver::Image::max_record_bytes, name);
    memory_.with_memory(bytes, name, [&] {
        const Held backing = is_new ? memory_.pool(Pool::device).charge(bytes) : owner;
        storage.texels->image = explained([&] { return unwrap(native_.create_image(desc)); }, describe);
        storage.texels->backing = backing;
    });
    ask_for_argument(texture);
    bool has_large_setup = false;
    const auto finish = [&](const WriteLock& lock, const SchedulerLock& scheduling) {
        if (!is_new) {
            resources_.add_alias(lock, scheduling, storage,
                                 desc.imported != nullptr ? file_position(*desc.imported) : native_position(storage));
        }
        if (is_shared) {
            resources_.add_shared(lock, texture.storage);
        }
        start_image(texture, is_new, scheduler_.setup(scheduling).extend());
        has_large_setup = scheduler_.setup(scheduling).is_large();
    };
    const TextureHandle handle = resources_.add(std::move(record), finish);
    if (has_large_setup) {
        submitter_.try_flush_setup();
    }
    return handle;
}

TextureHandle Textures::create_view(TextureHandle parent, const TextureViewDesc& desc) {
    auto record = std::make_unique<TextureRecord>();
    {
        const ReadLock lock = resources_.read();
        const TextureRecord& outer = resources_.get(lock, parent);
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
    }
    ask_for_argument(*record);
    return resources_.add(std::move(record),
                          [&](const WriteLock& lock, const SchedulerLock&) { resources_.get(lock, parent); });
}

BindlessIndex Textures::expose(TextureHandle handle) {
    std::shared_ptr<Storage> storage;
    driver::MipRange levels;
    std::string name;
    {
        const ReadLock lock = resources_.read();
        const TextureRecord& texture = resources_.get(lock, handle);
        if (texture.exposed_at) {
            return texture.index;
        }
        storage = texture.storage;
        levels = texture.levels();
        name = texture.describe();
    }
    if (const AdapterInfo& adapter = resources_.device().adapter; !adapter.capabilities.texture_handles) {
        fail(ErrorCode::unsupported,
             "{} can have no bindless index, because {} lacks the capability texture_handles (descriptor indexing)",
             name, adapter.name);
    }
    buffers_.ensure_slot_table();
    std::uint64_t entry = 0;
    memory_.with_memory(0, name,
                        [&] { entry = unwrap(storage->texels->image->slot_entry(levels, storage->address())); });
    const WriteLock lock = resources_.write();
    TextureRecord& texture = resources_.edit(lock, handle);
    resources_.expose(lock, lock.lock_scheduler(), texture, {entry, 0});
    return texture.index;
}

NativeTexture Textures::give_out(TextureHandle handle) {
    const WriteLock lock = resources_.write();
    Storage& storage = *resources_.get(lock, handle).storage;
    resources_.add_alias(lock, lock.lock_scheduler(), storage, native_position(storage));
    return storage.texels->image->native();
}

}  // namespace ingot
