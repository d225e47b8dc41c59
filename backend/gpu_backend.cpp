#include <ingot/gpu_backend.hpp>

#include "backend/backend_state.hpp"
#include "backend/buffers.hpp"
#include "backend/host_access.hpp"
#include "backend/pipelines.hpp"
#include "backend/resize.hpp"
#include "backend/resolver.hpp"
#include "backend/resources.hpp"
#include "backend/submission.hpp"
#include "backend/texture_commands.hpp"
#include "backend/textures.hpp"
#include "slang/source_files.hpp"
#include "support/os.hpp"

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

std::shared_ptr<DeviceCore> DeviceCore::of(const GpuBackend& backend, DeviceHandle device) {
    return unwrap(backend.state_->on(device, "device", [](DeviceCore& core) { return core.shared_from_this(); }));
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
        auto device = std::make_shared<DeviceCore>(state_->driver, handle, adapters()[desc.adapter], options);
        lock.lock();
        state_->devices[handle.device] = std::move(device);
        return handle;
    });
}

void GpuBackend::destroy_device(DeviceHandle device) {
    state_->destroy(device, [&](DeviceCore&) {
        const std::scoped_lock lock(state_->mutex);
        state_->devices.erase(device.device);
    });
}

bool GpuBackend::is_device_valid(DeviceHandle device) const {
    return state_->on(device, "device", [](DeviceCore& core) { core.probe(); }).ok();
}

Result<AdapterInfo> GpuBackend::device_adapter(DeviceHandle device) const {
    return state_->on_books(device, "device", [](DeviceCore& core) { return core.adapter; });
}

Result<SlotCounts> GpuBackend::bindless_slots(DeviceHandle device, SlotCategory category) {
    return state_->read(device, "device", [&](DeviceCore& core) {
        core.poll();
        return category == SlotCategory::sampler ? SlotCounts{} : core.slots.counts();
    });
}

Result<MemoryStats> GpuBackend::memory_stats(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceCore& core) {
        locked(core, [&] { core.poll(); });
        const MemoryUsage staging = core.staging_memory.usage();
        return MemoryStats{core.device_memory.usage(), core.host_memory.usage(), staging.live + staging.pooled};
    });
}

Result<void> GpuBackend::trim_memory(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceCore& core) { ingot::trim_memory(core); });
}

// Contexts and the timeline

Result<ContextHandle> GpuBackend::create_context(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceCore& core) {
        const std::shared_ptr<Lane> lane = core.make_lane(driver::QueueRole::general);
        const DeviceLock lock(core);
        if (core.contexts.size() >= core.adapter.limits.max_contexts) {
            fail(ErrorCode::limit_exceeded, "the device already has its limit of {} contexts", core.contexts.size());
        }
        return core.contexts.insert(lane);
    });
}

void GpuBackend::destroy_context(ContextHandle context) {
    // Each submission holds its lane.
    state_->destroy(context, [&](DeviceCore& core) {
        locked(core, [&] { core.released.push_back(core.contexts.take(context)); });
    });
}

Result<DeviceHandle> GpuBackend::context_device(ContextHandle context) const {
    return state_->read(context, "context", [&](DeviceCore& core) {
        core.contexts.get(context);
        return core.handle;
    });
}

Result<TimelineValue> GpuBackend::submit(ContextHandle context, const CommandList& commands, const SubmitSync& sync) {
    return state_->on(context, "context", [&](DeviceCore& core) { return submit_list(core, context, commands, sync); });
}

Result<TimelineValue> GpuBackend::progress(ContextHandle context) {
    return state_->on(context, "context", [&](DeviceCore& core) {
        core.probe();
        return locked(core, [&] { return core.contexts.get(context)->progress; });
    });
}

Result<TimelineValue> GpuBackend::retired(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceCore& core) {
        core.probe();
        return locked(core, [&] { return core.timeline.retired_value(); });
    });
}

Result<void> GpuBackend::wait(DeviceHandle device, TimelineValue value, Timeout timeout) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        core.wait(std::array{locked(core, [&] { return core.timeline.ticket_of(value); })}, timeout);
        if (auto failure = locked(core, [&] { return core.timeline.failures().take(value); })) {
            throw Failure(std::move(*failure));
        }
    });
}

Result<void> GpuBackend::wait_idle(DeviceHandle device, Timeout timeout) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        flush_setup(core);
        core.wait(locked(core, [&] { return core.last_tickets(); }), timeout);
        const DeviceLock lock(core);
        core.check_alive();
        Failures& failures = core.timeline.failures();
        if (auto failure = failures.take(failures.first_unreported().value_or(0))) {
            throw Failure(std::move(*failure));
        }
    });
}

Result<std::vector<Signal>> GpuBackend::poll_signals(ContextHandle context) {
    return state_->on(context, "context", [&](DeviceCore& core) {
        core.probe();
        return locked(core, [&] { return core.contexts.get(context)->signals.drain(); });
    });
}

// Buffers

Result<BufferHandle> GpuBackend::create_buffer(DeviceHandle device, const BufferDesc& desc) {
    return state_->on(device, "device", [&](DeviceCore& core) { return ingot::create_buffer(core, desc); });
}

Result<BufferHandle> GpuBackend::create_view(BufferHandle parent, const ViewDesc& desc) {
    return state_->on(parent, "buffer", [&](DeviceCore& core) { return ingot::create_view(core, parent, desc); });
}

void GpuBackend::destroy_buffer(BufferHandle buffer) {
    state_->destroy(buffer, [&](DeviceCore& core) { ingot::destroy_buffer(core, buffer); });
}

Result<BufferDesc> GpuBackend::buffer_desc(BufferHandle buffer) const {
    return state_->read(buffer, "buffer", [&](DeviceCore& core) {
        const BufferRecord& record = *core.buffers.get(buffer);
        return BufferDesc{record.size(),        record.capacity(),     record.stride,
                          record.storage->kind, record.storage->flags, record.name};
    });
}

Result<BindlessIndex> GpuBackend::bindless_index(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) { return expose_buffer(core, buffer); });
}

Result<void> GpuBackend::set_buffer_size(BufferHandle buffer, std::uint64_t size) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) { ingot::set_buffer_size(core, buffer, size); });
}

Result<void> GpuBackend::resize_buffer(BufferHandle buffer, std::uint64_t size, const ResizeOptions& options) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) { ingot::resize_buffer(core, buffer, size, options); });
}

Result<void> GpuBackend::write_buffer(BufferHandle buffer, std::uint64_t offset, std::span<const std::byte> data) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) { ingot::write_buffer(core, {buffer, offset, data}); });
}

Result<void> GpuBackend::read_buffer(BufferHandle buffer, std::uint64_t offset, std::span<std::byte> data) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) { ingot::read_buffer(core, buffer, offset, data); });
}

Result<void> GpuBackend::clear_buffer(BufferHandle buffer, std::uint64_t offset, std::uint64_t size) {
    return fill_buffer(buffer, 0, offset, size);
}

Result<void> GpuBackend::fill_buffer(BufferHandle buffer, std::uint32_t pattern, std::uint64_t offset,
                                     std::uint64_t size) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) {
        const command::Fill fill{buffer, offset, size, pattern};
        run_host_operation(core, {[&](Job& job) { resolve(core, fill, job); }});
    });
}

Result<void> GpuBackend::copy_buffer(BufferHandle source, std::uint64_t source_offset, BufferHandle destination,
                                     std::uint64_t destination_offset, std::uint64_t size) {
    return state_->on(destination, "buffer", [&](DeviceCore& core) {
        const command::Copy copy{source, source_offset, destination, destination_offset, size};
        run_host_operation(core, {[&](Job& job) { resolve(core, copy, job); }});
    });
}

Result<std::span<std::byte>> GpuBackend::map_buffer(BufferHandle buffer) {
    return state_->on(buffer, "buffer", [&](DeviceCore& core) { return ingot::map_buffer(core, buffer); });
}

// Textures

Result<TextureHandle> GpuBackend::create_texture(DeviceHandle device, const TextureDesc& desc) {
    return state_->on(device, "device", [&](DeviceCore& core) { return ingot::create_texture(core, {desc}); });
}

Result<TextureHandle> GpuBackend::create_texture_view(TextureHandle parent, const TextureViewDesc& desc) {
    return state_->on(parent, "texture",
                      [&](DeviceCore& core) { return ingot::create_texture_view(core, parent, desc); });
}

void GpuBackend::destroy_texture(TextureHandle texture) {
    state_->destroy(texture, [&](DeviceCore& core) { ingot::destroy_texture(core, texture); });
}

Result<TextureDesc> GpuBackend::texture_desc(TextureHandle texture) const {
    return state_->read(texture, "texture", [&](DeviceCore& core) {
        const TextureRecord& record = *core.textures.get(texture);
        TextureDesc desc = record.texels().desc;
        desc.size = record.extent(0);
        desc.mip_levels = record.levels().count;
        desc.name = record.name;
        return desc;
    });
}

Result<BindlessIndex> GpuBackend::bindless_index(TextureHandle texture) {
    return state_->on(texture, "texture", [&](DeviceCore& core) { return expose_texture(core, texture); });
}

Result<void> GpuBackend::write_texture(TextureHandle texture, std::span<const std::byte> data,
                                       const TextureRegion& region, const TexelLayout& layout) {
    return state_->on(texture, "texture",
                      [&](DeviceCore& core) { ingot::write_texture(core, {texture, {}, region, layout}, data); });
}

Result<void> GpuBackend::clear_texture(TextureHandle texture, const Color& color,
                                       const std::optional<TextureRegion>& region) {
    return state_->on(texture, "texture", [&](DeviceCore& core) {
        const command::TextureClear clear{texture, color, region};
        run_host_operation(core, {[&](Job& job) { resolve(core, clear, job); }});
    });
}

Result<TextureData> GpuBackend::read_texture(TextureHandle texture, const TextureRegion& region) {
    return state_->on(texture, "texture", [&](DeviceCore& core) { return ingot::read_texture(core, texture, region); });
}

// Resource sets

Result<ResourceSetHandle> GpuBackend::create_resource_set(DeviceHandle device) {
    return state_->read(device, "device",
                        [](DeviceCore& core) { return core.sets.insert(std::make_unique<SetRecord>()); });
}

void GpuBackend::destroy_resource_set(ResourceSetHandle set) {
    state_->destroy(set, [&](DeviceCore& core) { ingot::destroy_resource_set(core, set); });
}

Result<void> GpuBackend::add_to_set(ResourceSetHandle set, std::span<const BufferHandle> buffers) {
    return state_->on(set, "resource set", [&](DeviceCore& core) { change_set(core, set, buffers, true); });
}

Result<void> GpuBackend::remove_from_set(ResourceSetHandle set, std::span<const BufferHandle> buffers) {
    return state_->on(set, "resource set", [&](DeviceCore& core) { change_set(core, set, buffers, false); });
}

Result<void> GpuBackend::add_to_set(ResourceSetHandle set, std::span<const TextureHandle> textures) {
    return state_->on(set, "resource set", [&](DeviceCore& core) { change_set(core, set, textures, true); });
}

Result<void> GpuBackend::remove_from_set(ResourceSetHandle set, std::span<const TextureHandle> textures) {
    return state_->on(set, "resource set", [&](DeviceCore& core) { change_set(core, set, textures, false); });
}

Result<std::size_t> GpuBackend::resource_set_size(ResourceSetHandle set) const {
    return state_->read(set, "resource set", [&](DeviceCore& core) { return core.sets.get(set)->members.size(); });
}

// Shaders and pipelines

Result<ShaderHandle> GpuBackend::create_shader(DeviceHandle device, const ShaderDesc& desc) {
    return state_->on(device, "device", [&](DeviceCore& core) {
        const auto shader = std::make_shared<ShaderDesc>(desc);
        shader->folder = folder_of(desc);
        return locked(core, [&] { return core.shaders.insert(shader); });
    });
}

void GpuBackend::destroy_shader(ShaderHandle shader) {
    state_->destroy(shader, [&](DeviceCore& core) { locked(core, [&] { core.shaders.take(shader); }); });
}

Result<PipelineHandle> GpuBackend::create_pipeline(ShaderHandle shader, const PipelineOptions& options) {
    return state_->on(shader, "shader",
                      [&](DeviceCore& core) { return ingot::create_pipeline(core, shader, options); });
}

Result<std::uint32_t> GpuBackend::reload_pipelines(DeviceHandle device) {
    return state_->on(device, "device", [](DeviceCore& core) { return ingot::reload_pipelines(core); });
}

void GpuBackend::destroy_pipeline(PipelineHandle pipeline) {
    state_->destroy(pipeline, [&](DeviceCore& core) {
        const DeviceLock lock(core);
        ++core.epoch;
        core.defer(core.pipelines.take(pipeline));
    });
}

Result<std::shared_ptr<const Reflection>> GpuBackend::pipeline_reflection(PipelineHandle pipeline) const {
    return state_->read(pipeline, "pipeline",
                        [&](DeviceCore& core) { return core.pipelines.get(pipeline)->reflection; });
}

Result<std::string> GpuBackend::pipeline_name(PipelineHandle pipeline) const {
    return state_->read(pipeline, "pipeline", [&](DeviceCore& core) { return core.pipelines.get(pipeline)->name; });
}

}  // namespace ingot
