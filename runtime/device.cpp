#include <ingot/device.hpp>

#include "backend/device_parts.hpp"
#include "runtime/ownership.hpp"
#include "runtime/selection.hpp"
#include "support/failure.hpp"

#include <map>
#include <mutex>

namespace ingot {

struct detail::Attachments {
    /// One attachment's constructor may ask for another.
    std::recursive_mutex mutex;
    std::map<std::type_index, std::shared_ptr<void>> objects;
};

Device::Device(GpuBackend& backend, std::shared_ptr<const DeviceHandle> handle, const Context& context)
    : Owned(backend, std::move(handle)), context_(context), attachments_(std::make_shared<detail::Attachments>()) {}

void* Device::attach(std::type_index type, const std::function<std::shared_ptr<void>()>& create) const {
    const std::scoped_lock lock(attachments_->mutex);
    std::shared_ptr<void>& object = attachments_->objects[type];
    if (!object) {
        object = create();
    }
    return object.get();
}

Result<Device> Device::open(const DeviceOptions& options) {
    return guarded([&] {
        std::unique_ptr<Device> device;
        select_backend(options.backend, [&](const auto& backend) {
            device = std::make_unique<Device>(unwrap(open_on(backend, options.device)));
        });
        return *device;
    });
}

Result<Device> Device::open_on(const std::shared_ptr<GpuBackend>& backend, const DeviceDesc& desc) {
    return guarded([&] {
        if (!backend) {
            fail(ErrorCode::invalid_argument, "the backend is null");
        }
        const auto device = own(*backend, unwrap(backend->create_device(desc)), &GpuBackend::destroy_device, backend);
        const Context context(
            *backend, own(*backend, unwrap(backend->create_context(*device)), &GpuBackend::destroy_context, device));
        return Device(*backend, device, context);
    });
}

template <class Object, class HandleType>
Result<Object> Device::adopt(const Result<HandleType>& handle, void (GpuBackend::*destroy)(HandleType)) const {
    return guarded([&] { return Object(backend(), own(backend(), unwrap(handle), destroy, shared_handle())); });
}

Result<Context> Device::create_context() const {
    return adopt<Context>(backend().create_context(*this), &GpuBackend::destroy_context);
}

Result<void> Context::wait(TimelineValue value, Timeout timeout) const {
    const Result<DeviceHandle> device = backend().context_device(*this);
    return device ? backend().wait(device.value(), value, timeout) : device.error();
}

Result<Buffer> Device::create_buffer(const BufferDesc& desc) const {
    return adopt<Buffer>(backend().create_buffer(*this, desc), &GpuBackend::destroy_buffer);
}

Result<Buffer> Device::create_array(std::uint64_t count, std::size_t stride, const void* data, BufferDesc desc) const {
    return guarded([&] {
        if (count > (to_end - 1) / stride || stride > UINT32_MAX) {
            fail(ErrorCode::limit_exceeded, "{} elements of {} bytes are more than a buffer can hold", count, stride);
        }
        desc.size = count * stride;
        desc.stride = static_cast<std::uint32_t>(stride);
        if (data != nullptr && desc.capacity <= desc.size) {
            desc.flags = desc.flags | BufferFlags::uninitialized;
        }
        Buffer buffer = unwrap(create_buffer(desc));
        if (data != nullptr) {
            unwrap(buffer.write(std::span(static_cast<const std::byte*>(data), desc.size)));
        }
        return buffer;
    });
}

Result<Texture> Device::create_texture(const TextureDesc& desc) const {
    return adopt<Texture>(backend().create_texture(*this, desc), &GpuBackend::destroy_texture);
}

Result<SharedTimeline> Device::create_timeline(const SharedTimelineDesc& desc) const {
    return adopt<SharedTimeline>(backend().create_timeline(*this, desc), &GpuBackend::destroy_timeline);
}

Result<Buffer> Device::wrap_buffer(const NativeBuffer& native, const BufferDesc& desc,
                                   const std::shared_ptr<const void>& owner) const {
    return adopt<Buffer>(backend().wrap_buffer(*this, native, desc, owner), &GpuBackend::destroy_buffer);
}

Result<Texture> Device::wrap_texture(const NativeTexture& native, const TextureDesc& desc,
                                     const std::shared_ptr<const void>& owner) const {
    return adopt<Texture>(backend().wrap_texture(*this, native, desc, owner), &GpuBackend::destroy_texture);
}

Result<SharedTimeline> Device::wrap_timeline(const NativeTimeline& native) const {
    return adopt<SharedTimeline>(backend().wrap_timeline(*this, native), &GpuBackend::destroy_timeline);
}

Result<Context> Device::wrap_context(const NativeContext& native) const {
    return adopt<Context>(backend().wrap_context(*this, native), &GpuBackend::destroy_context);
}

Result<Buffer> Device::import_buffer(const SharedMemory& memory, const BufferDesc& desc) const {
    return adopt<Buffer>(backend().import_buffer(*this, memory, desc), &GpuBackend::destroy_buffer);
}

Result<Texture> Device::import_texture(const SharedMemory& memory, const TextureDesc& desc) const {
    return adopt<Texture>(backend().import_texture(*this, memory, desc), &GpuBackend::destroy_texture);
}

Result<SharedTimeline> Device::import_timeline(const SharedSemaphore& semaphore) const {
    return adopt<SharedTimeline>(backend().import_timeline(*this, semaphore), &GpuBackend::destroy_timeline);
}

Result<Buffer> Device::share(const Buffer& buffer) const {
    const Result<SharedMemory> memory = buffer.export_memory();
    return memory ? import_buffer(memory.value(), buffer.desc()) : memory.error();
}

Result<Texture> Device::share(const Texture& texture) const {
    const Result<SharedMemory> memory = texture.export_memory();
    return memory ? import_texture(memory.value(), texture.desc()) : memory.error();
}

Result<SharedTimeline> Device::share(const SharedTimeline& timeline) const {
    const Result<SharedSemaphore> semaphore = timeline.export_semaphore();
    return semaphore ? import_timeline(semaphore.value()) : semaphore.error();
}

Result<ResourceSet> Device::create_resource_set() const {
    return adopt<ResourceSet>(backend().create_resource_set(*this), &GpuBackend::destroy_resource_set);
}

Result<Shader> Device::create_shader(const ShaderDesc& desc) const {
    return adopt<Shader>(backend().create_shader(*this, desc), &GpuBackend::destroy_shader);
}

Result<ComputePipeline> Shader::create_pipeline(const PipelineOptions& options) const {
    return guarded([&] {
        const auto pipeline = own(backend(), unwrap(backend().create_pipeline(*this, options)),
                                  &GpuBackend::destroy_pipeline, shared_handle());
        const auto parts = DeviceParts::of(backend(), {pipeline->backend, pipeline->device});
        const auto source = parts->resources.share(parts->resources.read(), *pipeline)->source;
        return ComputePipeline(backend(), pipeline, {source, &source->latest_reflection});
    });
}

Result<ComputePipeline> Device::create_pipeline(const ShaderDesc& shader, const PipelineOptions& options) const {
    const Result<Shader> created = create_shader(shader);
    return created ? created->create_pipeline(options) : created.error();
}

Result<ComputePipeline> Device::load_pipeline(const std::filesystem::path& path, const PipelineOptions& options,
                                              const ShaderOptions& shader_options) const {
    const Result<ShaderDesc> shader = read_shader(path, shader_options);
    return shader ? create_pipeline(shader.value(), options) : shader.error();
}

}  // namespace ingot
