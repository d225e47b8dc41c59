#pragma once

#include <ingot/adapter.hpp>
#include <ingot/buffer_desc.hpp>
#include <ingot/command_list.hpp>
#include <ingot/compiler.hpp>
#include <ingot/handles.hpp>
#include <ingot/native.hpp>
#include <ingot/reflection.hpp>
#include <ingot/result.hpp>
#include <ingot/shader_desc.hpp>
#include <ingot/sharing.hpp>
#include <ingot/timeline.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ingot {

namespace driver {
class Driver;
class Matmul;
struct MatmulDesc;
}  // namespace driver

/// The interface that an engine selects as its compute backend. It works on handles, which the engine destroys itself.
///
/// A call that returns an error has changed nothing, except that a `submit` may have run its earlier commands if a host
/// step fails or the driver runs out of memory. Destroying an object kills its handle at once, and its native resources
/// last until submitted work is done with them. Destroying a null or dead handle does nothing.
///
/// Every call is thread-safe. A forked child cannot use its parent's backends: in the child, their calls return
/// `unavailable`.
class INGOT_API GpuBackend {
public:
    /// Wraps a driver of the caller's. `open_backend` opens the registered backends.
    explicit GpuBackend(std::unique_ptr<driver::Driver> driver);
    GpuBackend(const GpuBackend&) = delete;
    GpuBackend(GpuBackend&&) = delete;
    GpuBackend& operator=(const GpuBackend&) = delete;
    GpuBackend& operator=(GpuBackend&&) = delete;
    /// Destroys the devices that are left.
    ~GpuBackend();

    const std::string& name() const;
    const std::vector<AdapterInfo>& adapters() const;

    // Devices

    Result<DeviceHandle> create_device(const DeviceDesc& desc = {});
    /// Waits for the device's work, then destroys all that it holds.
    void destroy_device(DeviceHandle device);
    /// False once the device is destroyed or lost.
    bool is_device_valid(DeviceHandle device) const;
    Result<AdapterInfo> device_adapter(DeviceHandle device) const;
    /// The target that the device compiles its shaders for.
    Result<CompileTarget> compile_target(DeviceHandle device) const;
    Result<SlotCounts> bindless_slots(DeviceHandle device, SlotCategory category);
    Result<MemoryStats> memory_stats(DeviceHandle device);
    /// Gives pooled memory back to the driver.
    Result<void> trim_memory(DeviceHandle device);
    /// Asks the backend's vendor library, such as cuBLASLt, for a matrix product to call from a native command or node.
    /// <ingot/driver.hpp> describes both types, and the errors.
    Result<std::shared_ptr<const driver::Matmul>> create_matmul(DeviceHandle device, const driver::MatmulDesc& desc);

    // Contexts and the timeline

    Result<ContextHandle> create_context(DeviceHandle device);
    /// Does not wait: the context's work still runs, and its values can still be waited for.
    void destroy_context(ContextHandle context);
    Result<DeviceHandle> context_device(ContextHandle context) const;

    /// Checks the list, starts it, and returns its value without waiting for it. It runs after the context's earlier
    /// submissions, and after any other work whose use of the same bytes conflicts with its own.
    Result<TimelineValue> submit(ContextHandle context, const CommandList& commands, const SubmitSync& sync = {});
    /// The context's highest completed value.
    Result<TimelineValue> progress(ContextHandle context);
    /// The value up to which all the device's submissions are complete.
    Result<TimelineValue> retired(DeviceHandle device);
    /// Waits for one submission, and returns the error that the GPU found in it, if any. A zero timeout polls.
    Result<void> wait(DeviceHandle device, TimelineValue value, Timeout timeout = forever);
    /// Waits for all work so far, and returns the first error from the GPU that no call has returned yet.
    Result<void> wait_idle(DeviceHandle device, Timeout timeout = forever);
    /// Takes the context's signals, oldest first. When over a thousand signals pile up, later signals stand in for
    /// earlier signals.
    Result<std::vector<Signal>> poll_signals(ContextHandle context);

    // Buffers. Host access follows the submitted work that may touch the same bytes, and precedes later work. A read or
    // a map returns any error that the GPU found in the work that produced the bytes, unless a call has returned that
    // error before.

    Result<BufferHandle> create_buffer(DeviceHandle device, const BufferDesc& desc);
    Result<BufferHandle> create_view(BufferHandle parent, const ViewDesc& desc);
    void destroy_buffer(BufferHandle buffer);
    /// Returns the current size and capacity. The other fields are as they were at creation.
    Result<BufferDesc> buffer_desc(BufferHandle buffer) const;
    /// Does not wait, and does not count as giving the buffer's address out.
    Result<BufferState> buffer_state(BufferHandle buffer) const;
    /// The buffer's name in shaders. It stays the same for the buffer's life.
    Result<BindlessIndex> bindless_index(BufferHandle buffer);

    /// Changes the logical size within the capacity, for later work only. No byte changes.
    Result<void> set_buffer_size(BufferHandle buffer, std::uint64_t size);
    /// Changes the size and the capacity, for later work only, without waiting. The handle, slot and views stay, and
    /// new bytes are zero. The capacity never falls below a capacity that was given when the buffer was created.
    Result<void> resize_buffer(BufferHandle buffer, std::uint64_t size, const ResizeOptions& options = {});

    /// The caller may reuse `data` once the call returns. A write of up to 1 MiB waits for nothing.
    Result<void> write_buffer(BufferHandle buffer, std::uint64_t offset, std::span<const std::byte> data);
    Result<void> read_buffer(BufferHandle buffer, std::uint64_t offset, std::span<std::byte> data);
    /// Waits for all submitted work that reads or writes the buffer, and returns the errors that a read would.
    Result<void> wait_for_buffer(BufferHandle buffer);
    /// These three act like the `CommandList` commands, and do not wait.
    Result<void> clear_buffer(BufferHandle buffer, std::uint64_t offset = 0, std::uint64_t size = to_end);
    Result<void> fill_buffer(BufferHandle buffer, std::uint32_t pattern, std::uint64_t offset = 0,
                             std::uint64_t size = to_end);
    Result<void> copy_buffer(BufferHandle source, std::uint64_t source_offset, BufferHandle destination,
                             std::uint64_t destination_offset, std::uint64_t size = to_end);
    /// Waits for the work on a host-visible or readback buffer, and returns its bytes. The bytes stay valid until the
    /// buffer is resized or destroyed. The caller must not touch them while later work uses them.
    Result<std::span<std::byte>> map_buffer(BufferHandle buffer);

    // Textures. Host access is ordered as a buffer's is, level by level, and a read returns errors as a buffer's does.

    /// A new texture starts as zero bytes.
    Result<TextureHandle> create_texture(DeviceHandle device, const TextureDesc& desc);
    Result<TextureHandle> create_texture_view(TextureHandle parent, const TextureViewDesc& desc);
    void destroy_texture(TextureHandle texture);
    /// A view has the size of its first level.
    Result<TextureDesc> texture_desc(TextureHandle texture) const;
    /// Needs `Capabilities::texture_handles`.
    Result<BindlessIndex> bindless_index(TextureHandle texture);
    /// These two act like the `CommandList` commands, and do not wait.
    Result<void> write_texture(TextureHandle texture, std::span<const std::byte> data, const TextureRegion& region = {},
                               const TexelLayout& layout = {});
    Result<void> clear_texture(TextureHandle texture, const Color& color = {},
                               const std::optional<TextureRegion>& region = {});
    Result<TextureData> read_texture(TextureHandle texture, const TextureRegion& region = {});

    // Resource sets: groups of buffers and textures that a dispatch reaches through handles, tracked as one.

    Result<ResourceSetHandle> create_resource_set(DeviceHandle device);
    void destroy_resource_set(ResourceSetHandle set);
    /// Changes apply to later submissions. Adding an existing member does nothing, nor does removing an object that is
    /// not a member. A destroyed buffer leaves its sets.
    Result<void> add_to_set(ResourceSetHandle set, std::span<const BufferHandle> buffers);
    Result<void> remove_from_set(ResourceSetHandle set, std::span<const BufferHandle> buffers);
    Result<void> add_to_set(ResourceSetHandle set, std::span<const TextureHandle> textures);
    Result<void> remove_from_set(ResourceSetHandle set, std::span<const TextureHandle> textures);
    Result<std::size_t> resource_set_size(ResourceSetHandle set) const;

    // Shaders and pipelines

    Result<ShaderHandle> create_shader(DeviceHandle device, const ShaderDesc& desc);
    /// Pipelines that were made from the shader stay valid.
    void destroy_shader(ShaderHandle shader);
    /// Compiles an entry point, or takes it from the disk cache.
    Result<PipelineHandle> create_pipeline(ShaderHandle shader, const PipelineOptions& options = {});
    void destroy_pipeline(PipelineHandle pipeline);
    Result<std::shared_ptr<const Reflection>> pipeline_reflection(PipelineHandle pipeline) const;
    Result<std::string> pipeline_name(PipelineHandle pipeline) const;
    /// Recompiles each pipeline whose file, or a file that it imports, has changed, and returns how many now have new
    /// code. Lists and schemes use the new code from their next submission. An edit that does not compile, or that
    /// changes the parameters or the group size, leaves the old code in place. Only one call returns the error for such
    /// an edit, and that call still reloads the other pipelines.
    Result<std::uint32_t> reload_pipelines(DeviceHandle device);

    // Working with an engine, or with another device on the same GPU. Ingot orders only its own device's work. To order
    // other work against it, use a shared timeline or a queue that both sides use.

    /// The timeline's value starts at zero. Only a Vulkan device can create a timeline; a CUDA device can import it.
    Result<SharedTimelineHandle> create_timeline(DeviceHandle device, const SharedTimelineDesc& desc = {});
    void destroy_timeline(SharedTimelineHandle timeline);

    /// These return the native object behind an Ingot object. The native object lasts until the Ingot object is
    /// destroyed or resized. For a buffer or a texture, these calls and the exports first wait for the writes, clears
    /// and zero fill that the host has asked for.
    Result<NativeDevice> native_device(DeviceHandle device) const;
    Result<NativeContext> native_context(ContextHandle context) const;
    Result<NativeBuffer> native_buffer(BufferHandle buffer);
    Result<NativeTexture> native_texture(TextureHandle texture);
    Result<NativeTimeline> native_timeline(SharedTimelineHandle timeline) const;

    /// These use the engine's objects without owning them. `owner` is released once the wrapper is destroyed and
    /// submitted work is done with it. A buffer takes its size from `native`, and cannot be resized; on Vulkan it needs
    /// the usages for device addresses, storage and transfers, and its `address` is not read.
    Result<BufferHandle> wrap_buffer(DeviceHandle device, const NativeBuffer& native, const BufferDesc& desc = {},
                                     const std::shared_ptr<const void>& owner = {});
    Result<TextureHandle> wrap_texture(DeviceHandle device, const NativeTexture& native, const TextureDesc& desc,
                                       const std::shared_ptr<const void>& owner = {});
    Result<SharedTimelineHandle> wrap_timeline(DeviceHandle device, const NativeTimeline& native);
    /// A context whose submissions go to a CUDA stream of the device's CUDA context, in order with the stream's other
    /// work. A null stream is the default stream, where a wait may also wait for the stream's later work. The stream
    /// must last until the last submission has been made. While the stream is being captured, submissions are refused.
    Result<ContextHandle> wrap_context(DeviceHandle device, const NativeContext& native);

    /// These export an object that was created as shareable. Only a Vulkan device can create such an object.
    Result<SharedMemory> export_buffer(BufferHandle buffer);
    Result<SharedMemory> export_texture(TextureHandle texture);
    Result<SharedSemaphore> export_timeline(SharedTimelineHandle timeline) const;

    /// `desc` is the description that the exporter used. The caller keeps its file descriptor.
    Result<BufferHandle> import_buffer(DeviceHandle device, const SharedMemory& memory, const BufferDesc& desc);
    Result<TextureHandle> import_texture(DeviceHandle device, const SharedMemory& memory, const TextureDesc& desc);
    Result<SharedTimelineHandle> import_timeline(DeviceHandle device, const SharedSemaphore& semaphore);

private:
    friend struct DeviceParts;
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace ingot
