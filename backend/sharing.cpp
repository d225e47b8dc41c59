// The calls of `GpuBackend` that work with an engine, or with another device on the same GPU.
#include "backend/backend_state.hpp"
#include "backend/buffers.hpp"
#include "backend/shared_memory.hpp"
#include "backend/submission.hpp"
#include "backend/textures.hpp"

#include <random>

namespace ingot {
namespace {

/// Waits for the host's own operations, which no timeline value stands for.
void finish_host_operations(DeviceCore& device) {
    flush_setup(device);
    device.wait(std::array{locked(device, [&] { return device.setup.ticket; })});
}

template <class HandleType>
void finish_host_operations(DeviceCore& device, HandleType handle) {
    finish_host_operations(device);
    std::vector<Ticket> tickets;
    locked(device, [&] {
        device.map_of(handle).get(handle)->storage->hazards.find_conflicts({}, true, tickets);
        std::erase_if(tickets, [&](Ticket ticket) {
            return std::ranges::find(device.side_lanes, device.timeline.track_of(ticket)) == device.side_lanes.end();
        });
    });
    device.wait(tickets);
}

std::string to_text(const std::array<std::uint8_t, 16>& uuid) { return fmt::format("{:02x}", fmt::join(uuid, "")); }

void check_import(const DeviceCore& device, const std::array<std::uint8_t, 16>& uuid, bool capable,
                  const char* capability) {
    if (uuid != device.adapter.uuid) {
        fail(ErrorCode::wrong_device,
             "it comes from the GPU with UUID {}, but this device is on {}, whose UUID is {}; only devices on "
             "one GPU can share",
             to_text(uuid), device.adapter.name, to_text(device.adapter.uuid));
    }
    if (!capable) {
        fail(ErrorCode::unsupported, "{} lacks the capability {}", device.adapter.name, capability);
    }
}

void check_import(const DeviceCore& device, const SharedMemory& memory) {
    check_import(device, memory.uuid, device.adapter.capabilities.shared_memory, "shared_memory");
}

void check_external(const BufferDesc& desc) {
    if (desc.kind == BufferKind::readback || has_flag(desc.flags, BufferFlags::host_visible)) {
        fail(ErrorCode::invalid_argument, "a wrapped or imported buffer cannot be for readback or host-visible");
    }
}

void check_exports(const ResourceRecord& record, bool shareable) {
    if (!shareable || record.is_view) {
        fail(ErrorCode::type_mismatch,
             "{} cannot be exported; only a whole buffer or texture that was created as shareable can",
             record.describe());
    }
}

template <class HandleType>
SharedMemory finish_export(DeviceCore& device, HandleType handle, Result<SharedMemory> exported) {
    SharedMemory memory = unwrap(std::move(exported));
    memory.uuid = device.adapter.uuid;
    locked(device, [&] {
        Storage& storage = *device.map_of(handle).get(handle)->storage;
        if (storage.export_id == 0) {
            std::random_device random;  // An importer may have exports of several processes.
            storage.export_id = std::uniform_int_distribution<std::uint64_t>(1)(random);
        }
        memory.id = storage.export_id;
        note_file(device, storage, memory);
    });
    return memory;
}

BufferDesc not_shareable(BufferDesc desc) {
    desc.flags = BufferFlags::none;
    return desc;
}

TextureDesc not_shareable(TextureDesc desc) {
    desc.shareable = false;
    return desc;
}

SharedTimelineHandle add_timeline(DeviceCore& device, const driver::SemaphoreDesc& desc) {
    const auto record =
        std::make_shared<SharedTimelineRecord>(SharedTimelineRecord{unwrap(device.native->create_semaphore(desc))});
    return locked(device, [&] { return device.shared_timelines.insert(record); });
}

}  // namespace

Result<SharedTimelineHandle> GpuBackend::create_timeline(DeviceHandle device, const SharedTimelineDesc& desc) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        if (desc.shareable) {
            check_import(core, core.adapter.uuid, core.adapter.capabilities.shared_timelines, "shared_timelines");
        }
        return add_timeline(core, {.shareable = desc.shareable});
    });
}

void GpuBackend::destroy_timeline(SharedTimelineHandle timeline) {
    // Each submission holds those that it names.
    state_->destroy(timeline, [&](DeviceCore& core) {
        locked(core, [&] { core.released.push_back(core.shared_timelines.take(timeline)); });
    });
}

Result<NativeDevice> GpuBackend::native_device(DeviceHandle device) const {
    return state_->on(device, "device", [](DeviceCore& core) { return core.native->native(); });
}

Result<NativeContext> GpuBackend::native_context(ContextHandle context) const {
    return state_->read(context, "context",
                        [&](DeviceCore& core) { return core.contexts.get(context)->queue->native(); });
}

Result<NativeBuffer> GpuBackend::native_buffer(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) {
        finish_host_operations(core, buffer);
        return give_out_buffer(core, buffer);
    });
}

Result<NativeTexture> GpuBackend::native_texture(TextureHandle texture) {
    return state_->on(texture, "texture", [&](DeviceCore& core) {
        finish_host_operations(core, texture);
        const DeviceLock lock(core);
        Storage& storage = *core.textures.get(texture)->storage;
        note_native(core, storage);
        return storage.texels->image->native();
    });
}

Result<NativeTimeline> GpuBackend::native_timeline(SharedTimelineHandle timeline) const {
    return state_->read(timeline, "shared timeline",
                        [&](DeviceCore& core) { return core.shared_timelines.get(timeline)->semaphore->native(); });
}

Result<BufferHandle> GpuBackend::wrap_buffer(DeviceHandle device, const NativeBuffer& native, const BufferDesc& desc,
                                             const std::shared_ptr<const void>& owner) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        check_external(desc);
        check_buffer_size(core, native.size);
        BufferDesc own = not_shareable(desc);
        own.size = own.capacity = native.size;
        driver::WrappedMemory wrapped = unwrap(core.native->wrap_memory(native));
        return borrow_buffer(core, own, with_owner(std::move(wrapped.memory), owner), wrapped.offset);
    });
}

Result<TextureHandle> GpuBackend::wrap_texture(DeviceHandle device, const NativeTexture& native,
                                               const TextureDesc& desc, const std::shared_ptr<const void>& owner) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        return ingot::create_texture(core, {.texture = not_shareable(desc), .wrapped = &native}, owner);
    });
}

Result<SharedTimelineHandle> GpuBackend::wrap_timeline(DeviceHandle device, const NativeTimeline& native) {
    return state_->on(device, "device", [&](DeviceCore& core) { return add_timeline(core, {.wrapped = &native}); });
}

Result<SharedMemory> GpuBackend::export_buffer(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) {
        const std::shared_ptr<driver::Memory> memory = locked(core, [&] {
            const BufferRecord& record = *core.buffers.get(buffer);
            check_exports(record, has_flag(record.storage->flags, BufferFlags::shareable));
            return record.storage->allocation->memory();
        });
        finish_host_operations(core, buffer);
        return finish_export(core, buffer, memory->export_memory());
    });
}

Result<SharedMemory> GpuBackend::export_texture(TextureHandle texture) {
    return state_->on(texture, "texture", [&](DeviceCore& core) {
        const std::shared_ptr<Texels> texels = locked(core, [&] {
            const TextureRecord& record = *core.textures.get(texture);
            check_exports(record, record.texels().desc.shareable);
            return record.storage->texels;
        });
        finish_host_operations(core, texture);
        return finish_export(core, texture, texels->image->export_memory());
    });
}

Result<SharedSemaphore> GpuBackend::export_timeline(SharedTimelineHandle timeline) const {
    return state_->on(timeline, "shared timeline", [&](DeviceCore& core) {
        const auto record = locked(core, [&] { return core.shared_timelines.get(timeline); });
        return SharedSemaphore{unwrap(record->semaphore->export_handle()), core.adapter.uuid};
    });
}

Result<BufferHandle> GpuBackend::import_buffer(DeviceHandle device, const SharedMemory& memory,
                                               const BufferDesc& desc) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        check_import(core, memory);
        check_external(desc);
        const std::uint64_t capacity = std::max(desc.size, desc.capacity);
        check_buffer_size(core, capacity);
        if (capacity > memory.size || memory.size == 0) {
            fail(ErrorCode::out_of_range, "the buffer needs {} bytes, but the shared memory has {}", capacity,
                 memory.size);
        }
        return borrow_buffer(
            core, not_shareable(desc),
            unwrap(core.native->allocate({.size = std::min(shared_size(capacity), memory.size), .imported = &memory})),
            0, &memory);
    });
}

Result<TextureHandle> GpuBackend::import_texture(DeviceHandle device, const SharedMemory& memory,
                                                 const TextureDesc& desc) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        check_import(core, memory);
        return ingot::create_texture(core, {.texture = not_shareable(desc), .imported = &memory});
    });
}

Result<SharedTimelineHandle> GpuBackend::import_timeline(DeviceHandle device, const SharedSemaphore& semaphore) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        check_import(core, semaphore.uuid, core.adapter.capabilities.shared_timelines, "shared_timelines");
        return add_timeline(core, {.imported = &semaphore});
    });
}

}  // namespace ingot
