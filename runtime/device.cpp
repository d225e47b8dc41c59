#include <ingot/device.hpp>

#include "runtime/ownership.hpp"
#include "runtime/selection.hpp"
#include "support/failure.hpp"

namespace ingot {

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

Result<Context> Device::create_context() const {
    return guarded([&] {
        return Context(backend(), own(backend(), unwrap(backend().create_context(*this)), &GpuBackend::destroy_context,
                                      shared_handle()));
    });
}

Result<void> Context::wait(TimelineValue value, Timeout timeout) const {
    const Result<DeviceHandle> device = backend().context_device(*this);
    return device ? backend().wait(device.value(), value, timeout) : device.error();
}

Result<Buffer> Device::create_buffer(const BufferDesc& desc) const {
    return guarded([&] {
        return Buffer(backend(), own(backend(), unwrap(backend().create_buffer(*this, desc)),
                                     &GpuBackend::destroy_buffer, shared_handle()));
    });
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

Result<ResourceSet> Device::create_resource_set() const {
    return guarded([&] {
        return ResourceSet(backend(), own(backend(), unwrap(backend().create_resource_set(*this)),
                                          &GpuBackend::destroy_resource_set, shared_handle()));
    });
}

Result<Shader> Device::create_shader(const ShaderDesc& desc) const {
    return guarded([&] {
        return Shader(backend(), own(backend(), unwrap(backend().create_shader(*this, desc)),
                                     &GpuBackend::destroy_shader, shared_handle()));
    });
}

Result<ComputePipeline> Shader::create_pipeline(const PipelineOptions& options) const {
    return guarded([&] {
        const auto pipeline = own(backend(), unwrap(backend().create_pipeline(*this, options)),
                                  &GpuBackend::destroy_pipeline, shared_handle());
        return ComputePipeline(backend(), pipeline, unwrap(backend().pipeline_reflection(*pipeline)));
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
