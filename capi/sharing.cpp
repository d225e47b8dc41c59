// Native objects, timelines, and what passes between devices.
#include "capi/calls.hpp"

namespace ingot::capi {
namespace {

std::shared_ptr<const void> owner_of(void (*release)(void*), void* user) {
    return release != nullptr ? std::shared_ptr<void>(user, release) : nullptr;
}

/// Calls `import` with memory whose descriptor stays the caller's.
template <class Import>
auto import_shared(const ingot_shared* given, const Import& import) {
    const ingot_shared shared = options_of(&required(given));
    SharedMemory memory{SystemHandle(shared.descriptor), shared.size, shared.dedicated != 0,
                        std::to_array(shared.uuid)};
    if (shared.names_driver != 0) {
        memory.driver_uuid = std::to_array(shared.driver_uuid);
        memory.memory_type = shared.memory_type;
    }
    memory.id = shared.id;
    auto result = guarded([&] { return unwrap(import(memory)); });
    memory.handle.release();
    return unwrap(std::move(result));
}

SharedMemory export_object(const void* object) {
    const AnyObject any = find_object(object, "buffer, texture or timeline");
    if (const SharedTimeline* timeline = any.as<SharedTimeline>()) {
        SharedSemaphore semaphore = unwrap(timeline->export_semaphore());
        return {.handle = std::move(semaphore.handle), .uuid = semaphore.uuid};
    }
    return unwrap(any.as<TextureObject>() != nullptr ? texture_of(object).export_memory()
                                                     : buffer_of(object).export_memory());
}

}  // namespace

extern "C" {

INGOT_API ingot_status ingot_buffer_wrap(ingot_device device, const ingot_native_buffer* native,
                                         const ingot_buffer_desc* desc, void (*release)(void* user), void* user,
                                         ingot_buffer* buffer) {
    std::shared_ptr<const void> owner;
    const ingot_status owned = call([&] { owner = owner_of(release, user); });
    return owned != INGOT_OK ? owned : create(buffer, [&] {
        const ingot_native_buffer own = options_of(&required(native));
        return unwrap(device_of(device).wrap_buffer({own.address, own.size, own.vulkan_buffer, own.vulkan_offset},
                                                    buffer_desc_of(desc), owner));
    });
}

INGOT_API ingot_status ingot_texture_wrap(ingot_device device, const ingot_native_texture* native,
                                          const ingot_texture_desc* desc, void (*release)(void* user), void* user,
                                          ingot_texture* texture) {
    std::shared_ptr<const void> owner;
    const ingot_status owned = call([&] { owner = owner_of(release, user); });
    return owned != INGOT_OK ? owned : create(texture, [&] {
        const ingot_native_texture own = options_of(&required(native));
        return unwrap(device_of(device).wrap_texture(
            {own.cuda_mipmapped_array, own.cuda_array, own.vulkan_image, own.vulkan_usage, own.vulkan_format},
            texture_desc_of(desc), owner));
    });
}

INGOT_API ingot_status ingot_buffer_native(ingot_buffer buffer, ingot_native_buffer* native) {
    return fill_in(native, [&] {
        const NativeBuffer own = unwrap(buffer_of(buffer).native());
        return ingot_native_buffer{0, own.address, own.size, own.vulkan_buffer, own.vulkan_offset};
    });
}

INGOT_API ingot_status ingot_texture_native(ingot_texture texture, ingot_native_texture* native) {
    return fill_in(native, [&] {
        const NativeTexture own = unwrap(texture_of(texture).native());
        return ingot_native_texture{
            0, own.cuda_mipmapped_array, own.cuda_array, own.vulkan_image, own.vulkan_usage, own.vulkan_format};
    });
}

INGOT_API ingot_status ingot_timeline_create(ingot_device device, uint32_t shareable, ingot_timeline* timeline) {
    return create(timeline, [&] { return unwrap(device_of(device).create_timeline({shareable != 0})); });
}

INGOT_API ingot_status ingot_timeline_wrap(ingot_device device, void* semaphore, ingot_timeline* timeline) {
    return create(timeline, [&] { return unwrap(device_of(device).wrap_timeline({semaphore, semaphore})); });
}

INGOT_API ingot_status ingot_timeline_native(ingot_timeline timeline, void** semaphore) {
    return answer(semaphore, [&] {
        const NativeTimeline own = unwrap(get<SharedTimeline>(timeline)->native());
        return own.cuda_semaphore != nullptr ? own.cuda_semaphore : own.vulkan_semaphore;
    });
}

INGOT_API ingot_status ingot_export(const void* object, ingot_shared* shared) {
    return fill_in(shared, [&] {
        SharedMemory memory = export_object(object);
        ingot_shared made{.descriptor = memory.handle.release(),
                          .dedicated = memory.dedicated,
                          .size = memory.size,
                          .id = memory.id,
                          .memory_type = memory.memory_type.value_or(0),
                          .names_driver = memory.driver_uuid && memory.memory_type};
        std::ranges::copy(memory.uuid, made.uuid);
        std::ranges::copy(memory.driver_uuid.value_or(std::array<std::uint8_t, 16>{}), made.driver_uuid);
        return made;
    });
}

INGOT_API ingot_status ingot_buffer_import(ingot_device device, const ingot_shared* shared,
                                           const ingot_buffer_desc* desc, ingot_buffer* buffer) {
    return create(buffer, [&] {
        return import_shared(shared, [&](const SharedMemory& memory) {
            return device_of(device).import_buffer(memory, buffer_desc_of(desc));
        });
    });
}

INGOT_API ingot_status ingot_texture_import(ingot_device device, const ingot_shared* shared,
                                            const ingot_texture_desc* desc, ingot_texture* texture) {
    return create(texture, [&] {
        return import_shared(shared, [&](const SharedMemory& memory) {
            return device_of(device).import_texture(memory, texture_desc_of(desc));
        });
    });
}

INGOT_API ingot_status ingot_timeline_import(ingot_device device, const ingot_shared* shared,
                                             ingot_timeline* timeline) {
    return create(timeline, [&] {
        return import_shared(shared, [&](const SharedMemory& memory) {
            const Device own = device_of(device);
            SharedSemaphore semaphore{SystemHandle(memory.handle.get()), memory.uuid};
            Result<SharedTimeline> imported = own.import_timeline(semaphore);
            semaphore.handle.release();
            return imported;
        });
    });
}
}

}  // namespace ingot::capi
