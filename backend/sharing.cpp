// The calls of `GpuBackend` that work with an engine, or with another device on the same GPU.
#include "backend/backend_state.hpp"
#include "backend/resources/shared_memory.hpp"
#include "backend/schedule/owner_releases.hpp"

#include <random>

namespace ingot {
namespace {

std::string uuid_text(const std::array<std::uint8_t, 16>& uuid) { return fmt::format("{:02x}", fmt::join(uuid, "")); }

void check_import(const AdapterInfo& adapter, const std::array<std::uint8_t, 16>& uuid, bool capable,
                  const char* capability) {
    if (uuid != adapter.uuid) {
        fail(ErrorCode::wrong_device,
             "it comes from the GPU with UUID {}, but this device is on {}, whose UUID is {}; only devices on "
             "one GPU can share",
             uuid_text(uuid), adapter.name, uuid_text(adapter.uuid));
    }
    if (!capable) {
        fail(ErrorCode::unsupported, "{} lacks the capability {}", adapter.name, capability);
    }
}

void check_import(const AdapterInfo& adapter, const SharedMemory& memory) {
    check_import(adapter, memory.uuid, adapter.capabilities.shared_memory, "shared_memory");
}

/// Waits for the host's own operations on a buffer or a texture, before it is given out.
template <class HandleType>
std::shared_ptr<Storage> finished_storage(DeviceParts& device, HandleType handle) {
    std::shared_ptr<Storage> storage = device.resources.get(device.resources.read(), handle).storage;
    device.host.finish_host_operations(storage);
    return storage;
}

void check_exports(const ResourceRecord& record) {
    const Storage& storage = *record.storage;
    if (record.is_view ||
        !(storage.texels ? storage.texels->desc.shareable : has_flag(storage.flags, BufferFlags::shareable))) {
        fail(ErrorCode::type_mismatch,
             "{} cannot be exported; only a whole buffer or texture that was created as shareable can",
             record.describe());
    }
}

template <class HandleType>
SharedMemory export_storage(DeviceParts& device, HandleType handle) {
    check_exports(device.resources.get(device.resources.read(), handle));
    const std::shared_ptr<Storage> storage = finished_storage(device, handle);
    SharedMemory memory = unwrap(storage->texels ? storage->texels->image->export_memory()
                                                 : storage->allocation->memory()->export_memory());
    memory.uuid = device.info.adapter.uuid;
    const WriteLock lock = device.resources.write();
    if (storage->export_id == 0) {
        std::random_device random;  // An importer may have exports of several processes.
        storage->export_id = std::uniform_int_distribution<std::uint64_t>(1)(random);
    }
    memory.id = storage->export_id;
    device.resources.add_alias(lock, lock.lock_scheduler(), *storage, file_position(memory));
    return memory;
}

SharedTimelineHandle add_timeline(DeviceParts& device, const driver::SemaphoreDesc& desc) {
    const auto record = std::make_shared<SharedTimelines::Record>(
        SharedTimelines::Record{unwrap(device.native->create_semaphore(desc))});
    return device.scheduler.shared_timelines(SchedulerLock(device.scheduler)).add(record);
}

std::shared_ptr<const driver::Semaphore> semaphore_of(DeviceParts& device, SharedTimelineHandle timeline) {
    return device.scheduler.shared_timelines(SchedulerLock(device.scheduler)).semaphore(timeline);
}

}  // namespace

Result<SharedTimelineHandle> GpuBackend::create_timeline(DeviceHandle device, const SharedTimelineDesc& desc) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        if (const AdapterInfo& adapter = parts.info.adapter; desc.shareable) {
            check_import(adapter, adapter.uuid, adapter.capabilities.shared_timelines, "shared_timelines");
        }
        return add_timeline(parts, {.shareable = desc.shareable});
    });
}

void GpuBackend::destroy_timeline(SharedTimelineHandle timeline) {
    state_->destroy(timeline, [&](DeviceParts& parts) {
        const SchedulerLock lock(parts.scheduler);
        lock.releases().push_back(parts.scheduler.shared_timelines(lock).remove(timeline));
    });
}

Result<NativeDevice> GpuBackend::native_device(DeviceHandle device) const {
    return state_->on(device, "device", [](DeviceParts& parts) { return parts.native->native(); });
}

Result<NativeContext> GpuBackend::native_context(ContextHandle context) const {
    return state_->on(context, "context", [&](DeviceParts& parts) {
        return parts.scheduler.context(SchedulerLock(parts.scheduler), context)->queue->native();
    });
}

Result<NativeBuffer> GpuBackend::native_buffer(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceParts& parts) {
        finished_storage(parts, buffer);
        return parts.buffers.give_out(buffer);
    });
}

Result<NativeTexture> GpuBackend::native_texture(TextureHandle texture) {
    return state_->on(texture, "texture", [&](DeviceParts& parts) {
        finished_storage(parts, texture);
        return parts.textures.give_out(texture);
    });
}

Result<NativeTimeline> GpuBackend::native_timeline(SharedTimelineHandle timeline) const {
    return state_->on(timeline, "shared timeline",
                      [&](DeviceParts& parts) { return semaphore_of(parts, timeline)->native(); });
}

Result<BufferHandle> GpuBackend::wrap_buffer(DeviceHandle device, const NativeBuffer& native, const BufferDesc& desc,
                                             const std::shared_ptr<const void>& owner) {
    return state_->on(device, "device",
                      [&](DeviceParts& parts) { return parts.buffers.wrap(native, desc, OwnerReleases::hold(owner)); });
}

Result<TextureHandle> GpuBackend::wrap_texture(DeviceHandle device, const NativeTexture& native,
                                               const TextureDesc& desc, const std::shared_ptr<const void>& owner) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        return parts.textures.create({.texture = desc, .wrapped = &native}, OwnerReleases::hold(owner));
    });
}

Result<SharedTimelineHandle> GpuBackend::wrap_timeline(DeviceHandle device, const NativeTimeline& native) {
    return state_->on(device, "device", [&](DeviceParts& parts) { return add_timeline(parts, {.wrapped = &native}); });
}

Result<ContextHandle> GpuBackend::wrap_context(DeviceHandle device, const NativeContext& native) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        return parts.scheduler.add_context(unwrap(parts.native->wrap_queue(native)),
                                           parts.info.adapter.limits.max_contexts);
    });
}

Result<SharedMemory> GpuBackend::export_buffer(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceParts& parts) { return export_storage(parts, buffer); });
}

Result<SharedMemory> GpuBackend::export_texture(TextureHandle texture) {
    return state_->on(texture, "texture", [&](DeviceParts& parts) { return export_storage(parts, texture); });
}

Result<SharedSemaphore> GpuBackend::export_timeline(SharedTimelineHandle timeline) const {
    return state_->on(timeline, "shared timeline", [&](DeviceParts& parts) {
        return SharedSemaphore{unwrap(semaphore_of(parts, timeline)->export_handle()), parts.info.adapter.uuid};
    });
}

Result<BufferHandle> GpuBackend::import_buffer(DeviceHandle device, const SharedMemory& memory,
                                               const BufferDesc& desc) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        check_import(parts.info.adapter, memory);
        return parts.buffers.import(memory, desc);
    });
}

Result<TextureHandle> GpuBackend::import_texture(DeviceHandle device, const SharedMemory& memory,
                                                 const TextureDesc& desc) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        check_import(parts.info.adapter, memory);
        return parts.textures.create({.texture = desc, .imported = &memory});
    });
}

Result<SharedTimelineHandle> GpuBackend::import_timeline(DeviceHandle device, const SharedSemaphore& semaphore) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        const AdapterInfo& adapter = parts.info.adapter;
        check_import(adapter, semaphore.uuid, adapter.capabilities.shared_timelines, "shared_timelines");
        return add_timeline(parts, {.imported = &semaphore});
    });
}

}  // namespace ingot
