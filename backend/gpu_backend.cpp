#include <ingot/gpu_backend.hpp>

#include "backend/backend_state.hpp"
#include "support/os.hpp"
#include "support/source_files.hpp"

namespace ingot {

GpuBackend::GpuBackend(std::unique_ptr<driver::Driver> driver) : state_(std::make_unique<State>()) {
    static std::atomic<std::uint32_t> backends_made{0};
    state_->id = ++backends_made;
    state_->driver = std::move(driver);
    if (state_->driver) {
        state_->name = state_->driver->name();
        state_->adapters = state_->driver->adapters();
    }
    for (std::uint32_t index = 0; AdapterInfo & adapter : state_->adapters) {
        adapter.index = index++;
        adapter.backend = state_->name;
    }
}

GpuBackend::~GpuBackend() {
    if (state_->is_inherited()) {
        // The drivers' threads are the parent's, so destroying their objects could wait for ever.
        [[maybe_unused]] static State* volatile inherited = nullptr;
        inherited = state_.release();
    }
}

std::shared_ptr<DeviceParts> DeviceParts::of(const GpuBackend& backend, DeviceHandle device) {
    std::shared_ptr<DeviceParts> parts = backend.state_->get(device, "device");
    parts->scheduler.check_process();
    return parts;
}

const std::string& GpuBackend::name() const { return state_->name; }
const std::vector<AdapterInfo>& GpuBackend::adapters() const { return state_->adapters; }

// Devices

Result<DeviceHandle> GpuBackend::create_device(const DeviceDesc& desc) {
    return guarded([&] {
        if (state_->is_inherited()) {
            fail(ErrorCode::unavailable, "a forked child cannot use its parent's backend");
        }
        if (desc.adapter >= adapters().size()) {
            fail(ErrorCode::unavailable, "there is no {} adapter {}; there are {}", name(), desc.adapter,
                 adapters().size());
        }
        if (const std::uint32_t most = DeviceDesc{}.max_bindless_slots; desc.max_bindless_slots > most) {
            fail(ErrorCode::limit_exceeded, "max_bindless_slots is {}, but a handle has room for {}",
                 desc.max_bindless_slots, most);
        }
        if (desc.max_submissions_in_flight == 0) {
            fail(ErrorCode::invalid_argument, "max_submissions_in_flight must be at least 1");
        }
        std::unique_lock lock(state_->mutex);
        const DeviceHandle handle{state_->id, ++state_->devices_made};
        lock.unlock();
        DeviceDesc options = desc;
        options.checked = desc.checked || os::environment("INGOT_CHECKED").value_or("0") != "0";
        auto device = std::make_shared<DeviceParts>(state_->driver, handle, adapters()[desc.adapter], options);
        lock.lock();
        state_->devices[handle.device] = std::move(device);
        return handle;
    });
}

void GpuBackend::destroy_device(DeviceHandle device) {
    state_->destroy(device, [&](DeviceParts&) {
        const std::scoped_lock lock(state_->mutex);
        state_->devices.erase(device.device);
    });
}

bool GpuBackend::is_device_valid(DeviceHandle device) const {
    return state_->on(device, "device", [](DeviceParts& parts) { parts.scheduler.probe(); }).ok();
}

Result<AdapterInfo> GpuBackend::device_adapter(DeviceHandle device) const {
    return guarded([&] { return state_->get(device, "device")->info.adapter; });
}

Result<CompileTarget> GpuBackend::compile_target(DeviceHandle device) const {
    return state_->on(device, "device", [](DeviceParts& parts) { return parts.pipelines.target(); });
}

Result<SlotCounts> GpuBackend::bindless_slots(DeviceHandle device, SlotCategory category) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        const SlotCounts counts = parts.resources.count_slots();
        return category == SlotCategory::sampler ? SlotCounts{} : counts;
    });
}

Result<MemoryStats> GpuBackend::memory_stats(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceParts& parts) {
        parts.scheduler.poll(SchedulerLock(parts.scheduler));
        return parts.memory.usage();
    });
}

Result<void> GpuBackend::trim_memory(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceParts& parts) {
        parts.submitter.flush_setup();
        parts.scheduler.wait_for_setup();
        parts.scheduler.poll(SchedulerLock(parts.scheduler));
        parts.memory.trim();
    });
}

Result<std::shared_ptr<const driver::Matmul>> GpuBackend::create_matmul(DeviceHandle device,
                                                                        const driver::MatmulDesc& desc) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        // Submitted work may hold it, so it keeps only the driver's device alive, and not the scheduler.
        return std::shared_ptr<const driver::Matmul>(
            with_owner(unwrap(parts.native->create_matmul(desc)), parts.native));
    });
}

// Contexts and the timeline

Result<ContextHandle> GpuBackend::create_context(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceParts& parts) {
        return parts.scheduler.add_context(unwrap(parts.native->create_queue(driver::QueueRole::general)),
                                           parts.info.adapter.limits.max_contexts);
    });
}

void GpuBackend::destroy_context(ContextHandle context) {
    state_->destroy(context, [&](DeviceParts& parts) { parts.scheduler.destroy_context(context); });
}

Result<DeviceHandle> GpuBackend::context_device(ContextHandle context) const {
    return guarded([&] {
        const std::shared_ptr<DeviceParts> parts = state_->get(context, "context");
        parts->scheduler.context(SchedulerLock(parts->scheduler), context);
        return parts->info.handle;
    });
}

Result<TimelineValue> GpuBackend::submit(ContextHandle context, const CommandList& commands, const SubmitSync& sync) {
    return state_->on(context, "context",
                      [&](DeviceParts& parts) { return parts.commands.submit(context, commands, sync); });
}

Result<TimelineValue> GpuBackend::progress(ContextHandle context) {
    return state_->on(context, "context", [&](DeviceParts& parts) {
        parts.scheduler.probe();
        return parts.scheduler.context(SchedulerLock(parts.scheduler), context)->progress;
    });
}

Result<TimelineValue> GpuBackend::retired(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceParts& parts) {
        parts.scheduler.probe();
        return parts.scheduler.timeline(SchedulerLock(parts.scheduler)).retired_value();
    });
}

Result<void> GpuBackend::wait(DeviceHandle device, TimelineValue value, Timeout timeout) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        parts.scheduler.wait_for_value(value, timeout);
        if (auto failure = parts.scheduler.failures(SchedulerLock(parts.scheduler)).take(value)) {
            throw Failure(std::move(*failure));
        }
    });
}

Result<void> GpuBackend::wait_idle(DeviceHandle device, Timeout timeout) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        parts.submitter.flush_setup();
        parts.scheduler.wait_for_all(timeout);
    });
}

Result<std::vector<Signal>> GpuBackend::poll_signals(ContextHandle context) {
    return state_->on(context, "context", [&](DeviceParts& parts) {
        parts.scheduler.probe();
        return parts.scheduler.context(SchedulerLock(parts.scheduler), context)->signals.drain();
    });
}

// Buffers

Result<BufferHandle> GpuBackend::create_buffer(DeviceHandle device, const BufferDesc& desc) {
    return state_->on(device, "device", [&](DeviceParts& parts) { return parts.buffers.create(desc); });
}

Result<BufferHandle> GpuBackend::create_view(BufferHandle parent, const ViewDesc& desc) {
    return state_->on(parent, "buffer", [&](DeviceParts& parts) { return parts.buffers.create_view(parent, desc); });
}

void GpuBackend::destroy_buffer(BufferHandle buffer) { state_->destroy_resource(buffer); }

Result<BufferDesc> GpuBackend::buffer_desc(BufferHandle buffer) const {
    return state_->read(buffer, "buffer", [](const BufferRecord& record) {
        return BufferDesc{record.size(),        record.capacity(),     record.stride,
                          record.storage->kind, record.storage->flags, record.name};
    });
}

Result<BufferState> GpuBackend::buffer_state(BufferHandle buffer) const {
    return guarded([&] { return state_->get(buffer, "buffer")->host.inspect(buffer); });
}

Result<BindlessIndex> GpuBackend::bindless_index(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceParts& parts) { return parts.buffers.expose(buffer); });
}

Result<void> GpuBackend::set_buffer_size(BufferHandle buffer, std::uint64_t size) {
    return state_->on(buffer, "buffer", [&](DeviceParts& parts) { parts.buffers.set_size(buffer, size); });
}

Result<void> GpuBackend::resize_buffer(BufferHandle buffer, std::uint64_t size, const ResizeOptions& options) {
    return state_->on(buffer, "buffer", [&](DeviceParts& parts) { parts.buffers.resize(buffer, size, options); });
}

Result<void> GpuBackend::write_buffer(BufferHandle buffer, std::uint64_t offset, std::span<const std::byte> data) {
    return state_->on(buffer, "buffer",
                      [&](DeviceParts& parts) { parts.commands.write_buffer({buffer, offset, data}); });
}

Result<void> GpuBackend::read_buffer(BufferHandle buffer, std::uint64_t offset, std::span<std::byte> data) {
    return state_->on(buffer, "buffer", [&](DeviceParts& parts) { parts.host.read(buffer, offset, data); });
}

Result<void> GpuBackend::wait_for_buffer(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceParts& parts) { parts.host.wait(buffer); });
}

Result<void> GpuBackend::clear_buffer(BufferHandle buffer, std::uint64_t offset, std::uint64_t size) {
    return fill_buffer(buffer, 0, offset, size);
}

Result<void> GpuBackend::fill_buffer(BufferHandle buffer, std::uint32_t pattern, std::uint64_t offset,
                                     std::uint64_t size) {
    return state_->on(buffer, "buffer",
                      [&](DeviceParts& parts) { parts.commands.run(command::Fill{buffer, offset, size, pattern}); });
}

Result<void> GpuBackend::copy_buffer(BufferHandle source, std::uint64_t source_offset, BufferHandle destination,
                                     std::uint64_t destination_offset, std::uint64_t size) {
    return state_->on(destination, "buffer", [&](DeviceParts& parts) {
        parts.commands.run(command::Copy{source, source_offset, destination, destination_offset, size});
    });
}

Result<std::span<std::byte>> GpuBackend::map_buffer(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceParts& parts) { return parts.host.map(buffer); });
}

// Textures

Result<TextureHandle> GpuBackend::create_texture(DeviceHandle device, const TextureDesc& desc) {
    return state_->on(device, "device", [&](DeviceParts& parts) { return parts.textures.create({desc}); });
}

Result<TextureHandle> GpuBackend::create_texture_view(TextureHandle parent, const TextureViewDesc& desc) {
    return state_->on(parent, "texture", [&](DeviceParts& parts) { return parts.textures.create_view(parent, desc); });
}

void GpuBackend::destroy_texture(TextureHandle texture) { state_->destroy_resource(texture); }

Result<TextureDesc> GpuBackend::texture_desc(TextureHandle texture) const {
    return state_->read(texture, "texture", [](const TextureRecord& record) {
        TextureDesc desc = record.texels().desc;
        desc.size = record.extent(0);
        desc.mip_levels = record.levels().count;
        desc.name = record.name;
        return desc;
    });
}

Result<BindlessIndex> GpuBackend::bindless_index(TextureHandle texture) {
    return state_->on(texture, "texture", [&](DeviceParts& parts) { return parts.textures.expose(texture); });
}

Result<void> GpuBackend::write_texture(TextureHandle texture, std::span<const std::byte> data,
                                       const TextureRegion& region, const TexelLayout& layout) {
    return state_->on(texture, "texture",
                      [&](DeviceParts& parts) { parts.commands.write_texture({texture, {}, region, layout}, data); });
}

Result<void> GpuBackend::clear_texture(TextureHandle texture, const Color& color,
                                       const std::optional<TextureRegion>& region) {
    return state_->on(texture, "texture",
                      [&](DeviceParts& parts) { parts.commands.run(command::TextureClear{texture, color, region}); });
}

Result<TextureData> GpuBackend::read_texture(TextureHandle texture, const TextureRegion& region) {
    return state_->on(texture, "texture",
                      [&](DeviceParts& parts) { return parts.commands.read_texture(texture, region); });
}

// Resource sets

Result<ResourceSetHandle> GpuBackend::create_resource_set(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceParts& parts) { return parts.resources.create_set(); });
}

void GpuBackend::destroy_resource_set(ResourceSetHandle set) { state_->destroy_resource(set); }

Result<void> GpuBackend::add_to_set(ResourceSetHandle set, std::span<const BufferHandle> buffers) {
    return state_->on(set, "resource set", [&](DeviceParts& parts) { parts.resources.change_set(set, buffers, true); });
}

Result<void> GpuBackend::remove_from_set(ResourceSetHandle set, std::span<const BufferHandle> buffers) {
    return state_->on(set, "resource set",
                      [&](DeviceParts& parts) { parts.resources.change_set(set, buffers, false); });
}

Result<void> GpuBackend::add_to_set(ResourceSetHandle set, std::span<const TextureHandle> textures) {
    return state_->on(set, "resource set",
                      [&](DeviceParts& parts) { parts.resources.change_set(set, textures, true); });
}

Result<void> GpuBackend::remove_from_set(ResourceSetHandle set, std::span<const TextureHandle> textures) {
    return state_->on(set, "resource set",
                      [&](DeviceParts& parts) { parts.resources.change_set(set, textures, false); });
}

Result<std::size_t> GpuBackend::resource_set_size(ResourceSetHandle set) const {
    return state_->read(set, "resource set", [](const SetRecord& record) { return record.members.size(); });
}

// Shaders and pipelines

Result<ShaderHandle> GpuBackend::create_shader(DeviceHandle device, const ShaderDesc& desc) {
    return state_->on(device, "device", [&](DeviceParts& parts) {
        const auto shader = std::make_shared<ShaderDesc>(desc);
        shader->folder = folder_of(desc);
        return parts.resources.add(shader);
    });
}

void GpuBackend::destroy_shader(ShaderHandle shader) { state_->destroy_resource(shader); }

Result<PipelineHandle> GpuBackend::create_pipeline(ShaderHandle shader, const PipelineOptions& options) {
    return state_->on(shader, "shader", [&](DeviceParts& parts) { return parts.pipelines.create(shader, options); });
}

Result<std::uint32_t> GpuBackend::reload_pipelines(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceParts& parts) { return parts.pipelines.reload_changed(); });
}

void GpuBackend::destroy_pipeline(PipelineHandle pipeline) { state_->destroy_resource(pipeline); }

Result<std::shared_ptr<const Reflection>> GpuBackend::pipeline_reflection(PipelineHandle pipeline) const {
    return state_->read(pipeline, "pipeline", [](const PipelineRecord& record) { return record.reflection; });
}

Result<std::string> GpuBackend::pipeline_name(PipelineHandle pipeline) const {
    return state_->read(pipeline, "pipeline", [](const PipelineRecord& record) { return record.name; });
}

}  // namespace ingot
