#pragma once

#include <ingot/buffer.hpp>
#include <ingot/compute_pipeline.hpp>
#include <ingot/context.hpp>
#include <ingot/owned.hpp>
#include <ingot/registry.hpp>
#include <ingot/resource_set.hpp>
#include <ingot/shared_timeline.hpp>
#include <ingot/texture.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <type_traits>
#include <typeindex>
#include <utility>

namespace ingot {

namespace detail {
struct Attachments;
}

struct DeviceOptions {
    BackendOptions backend{};
    DeviceDesc device{};
};

/// Owns a device and a first context on it. `GpuBackend` describes each operation. Thread-safe.
class INGOT_API Device : public Owned<DeviceHandle> {
public:
    /// Opens the backend that the options or `INGOT_BACKEND` name; otherwise CUDA, else Vulkan.
    static Result<Device> open(const DeviceOptions& options = {});
    /// Opens a device on the caller's backend, and keeps the backend alive.
    static Result<Device> open_on(const std::shared_ptr<GpuBackend>& backend, const DeviceDesc& desc = {});

    AdapterInfo adapter() const { return backend().device_adapter(*this).value(); }
    bool is_valid() const { return backend().is_device_valid(*this); }

    Result<Buffer> create_buffer(const BufferDesc& desc) const;
    /// Creates a buffer of `count` zeroed elements. `desc` gives everything but the size and the stride.
    template <class T>
        requires std::is_trivially_copyable_v<T>
    Result<Buffer> create_buffer(std::uint64_t count, const BufferDesc& desc = {}) const {
        return create_array(count, sizeof(T), nullptr, desc);
    }
    /// Creates a buffer that holds a copy of `data`. `desc` gives everything but the size and the stride.
    template <Elements Range>
    Result<Buffer> create_buffer(const Range& data, const BufferDesc& desc = {}) const {
        const auto elements = std::span(data);
        return create_array(elements.size(), sizeof(detail::ElementOf<Range>), elements.data(), desc);
    }
    /// This overload is deleted because a bare list would be taken for the fields of a `BufferDesc`. Name the fields,
    /// or pass a `std::array`.
    template <class T>
    void create_buffer(std::initializer_list<T> data, const BufferDesc& desc = {}) const = delete;
    Result<Texture> create_texture(const TextureDesc& desc) const;
    Result<ResourceSet> create_resource_set() const;

    Result<Shader> create_shader(const ShaderDesc& desc) const;
    Result<ComputePipeline> create_pipeline(const ShaderDesc& shader, const PipelineOptions& options = {}) const;
    Result<ComputePipeline> load_pipeline(const std::filesystem::path& path, const PipelineOptions& options = {},
                                          const ShaderOptions& shader_options = {}) const;
    Result<std::uint32_t> reload_pipelines() const { return backend().reload_pipelines(*this); }

    Result<Context> create_context() const;
    /// The context that `submit` uses.
    const Context& context() const { return context_; }
    Result<TimelineValue> submit(const CommandList& commands, const SubmitSync& sync = {}) const {
        return context_.submit(commands, sync);
    }

    Result<void> wait(TimelineValue value, Timeout timeout = forever) const {
        return backend().wait(*this, value, timeout);
    }
    Result<void> wait_idle(Timeout timeout = forever) const { return backend().wait_idle(*this, timeout); }
    Result<TimelineValue> retired() const { return backend().retired(*this); }

    Result<SlotCounts> bindless_slots(SlotCategory category = SlotCategory::scattered) const {
        return backend().bindless_slots(*this, category);
    }
    Result<MemoryStats> memory_stats() const { return backend().memory_stats(*this); }
    Result<void> trim_memory() const { return backend().trim_memory(*this); }

    /// The device's one `T`, where a library keeps what it needs for each device, such as its pipelines. The first call
    /// constructs it from this device, and it lasts as long as any copy of this `Device` does. So it must keep no such
    /// copy itself; it can keep buffers and pipelines.
    template <class T>
    T& attachment() const {
        return *static_cast<T*>(attach(typeid(T), [this] { return std::make_shared<T>(*this); }));
    }

    // Working with an engine, or with another device on the same GPU

    Result<NativeDevice> native() const { return backend().native_device(*this); }
    Result<SharedTimeline> create_timeline(const SharedTimelineDesc& desc = {}) const;
    Result<Buffer> wrap_buffer(const NativeBuffer& native, const BufferDesc& desc = {},
                               const std::shared_ptr<const void>& owner = {}) const;
    Result<Texture> wrap_texture(const NativeTexture& native, const TextureDesc& desc,
                                 const std::shared_ptr<const void>& owner = {}) const;
    Result<SharedTimeline> wrap_timeline(const NativeTimeline& native) const;
    Result<Context> wrap_context(const NativeContext& native) const;
    Result<Buffer> import_buffer(const SharedMemory& memory, const BufferDesc& desc) const;
    Result<Texture> import_texture(const SharedMemory& memory, const TextureDesc& desc) const;
    Result<SharedTimeline> import_timeline(const SharedSemaphore& semaphore) const;
    /// Exports a shareable object of another device, and imports it here. Either object can be destroyed first.
    Result<Buffer> share(const Buffer& buffer) const;
    Result<Texture> share(const Texture& texture) const;
    Result<SharedTimeline> share(const SharedTimeline& timeline) const;

private:
    Device(GpuBackend& backend, std::shared_ptr<const DeviceHandle> handle, const Context& context);

    template <class Object, class HandleType>
    Result<Object> adopt(const Result<HandleType>& handle, void (GpuBackend::*destroy)(HandleType)) const;
    Result<Buffer> create_array(std::uint64_t count, std::size_t stride, const void* data, BufferDesc desc) const;
    void* attach(std::type_index type, const std::function<std::shared_ptr<void>()>& create) const;

    Context context_;
    detail::Shared<detail::Attachments> attachments_;
};

}  // namespace ingot
