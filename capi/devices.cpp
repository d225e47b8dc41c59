// Devices and contexts.
#include "capi/calls.hpp"

#include <ingot/cuda_interop.hpp>

namespace ingot::capi {

extern "C" {

INGOT_API ingot_status ingot_device_open(const ingot_device_options* options, ingot_device* device) {
    return create(device, [&] {
        const ingot_device_options own = options_of(options);
        return DeviceObject{unwrap(Device::open({{text_of(own.backend), own.validation != 0}, device_desc_of(own)}))};
    });
}

INGOT_API ingot_status ingot_device_adopt_cuda(void* context, void* stream, const ingot_device_options* options,
                                               ingot_device* device) {
    return create(device, [&] {
        DeviceDesc desc = device_desc_of(options_of(options));
        desc.adapter = 0;
        const auto backend = unwrap(adopt_cuda({static_cast<CUctx_st*>(context), static_cast<CUstream_st*>(stream)}));
        return DeviceObject{unwrap(Device::open_on(backend, desc))};
    });
}

INGOT_API ingot_status ingot_device_describe(ingot_device device, ingot_device_info* info) {
    return fill_in(info, [&] {
        const auto own = get<DeviceObject>(device);
        const AdapterInfo& adapter = own->adapter;
        const NativeDevice native = unwrap(own->device.native());
        ingot_device_info made{.backend = adapter.backend.c_str(),
                               .name = adapter.name.c_str(),
                               .memory_bytes = adapter.memory_bytes,
                               .max_buffer_bytes = adapter.limits.max_buffer_bytes,
                               .wave_size = adapter.limits.wave_size,
                               .has_float16 = adapter.capabilities.float16,
                               .has_float64 = adapter.capabilities.float64,
                               .has_texture_handles = adapter.capabilities.texture_handles,
                               .has_shared_memory = adapter.capabilities.shared_memory,
                               .has_shared_timelines = adapter.capabilities.shared_timelines,
                               .cuda_device = native.cuda_device,
                               .cuda_context = native.cuda_context,
                               .vulkan_instance = native.vulkan_instance,
                               .vulkan_physical_device = native.vulkan_physical_device,
                               .vulkan_device = native.vulkan_device,
                               .vulkan_queue_family = native.vulkan_queue_family};
        std::ranges::copy(adapter.uuid, made.uuid);
        std::ranges::copy(adapter.limits.max_groups, made.max_groups);
        return made;
    });
}

INGOT_API ingot_status ingot_device_wait(ingot_device device, uint64_t value, uint64_t timeout_nanoseconds) {
    return call([&] { return device_of(device).wait(value, timeout_of(timeout_nanoseconds)); });
}

INGOT_API ingot_status ingot_device_wait_idle(ingot_device device, uint64_t timeout_nanoseconds) {
    return call([&] { return device_of(device).wait_idle(timeout_of(timeout_nanoseconds)); });
}

INGOT_API ingot_status ingot_device_retired(ingot_device device, uint64_t* value) {
    return answer(value, [&] { return unwrap(device_of(device).retired()); });
}

INGOT_API ingot_status ingot_device_trim_memory(ingot_device device) {
    return call([&] { return device_of(device).trim_memory(); });
}

INGOT_API ingot_status ingot_device_reload_pipelines(ingot_device device, uint32_t* count) {
    return answer(count, [&] { return unwrap(device_of(device).reload_pipelines()); });
}

INGOT_API ingot_status ingot_device_context(ingot_device device, ingot_context* context) {
    return create(context, [&] {
        const auto own = get<DeviceObject>(device);
        return ContextObject{own->device.context(), own->signals};
    });
}

INGOT_API ingot_status ingot_context_create(ingot_device device, ingot_context* context) {
    return create(context, [&] { return ContextObject{unwrap(device_of(device).create_context())}; });
}

INGOT_API ingot_status ingot_context_wrap(ingot_device device, void* cuda_stream, ingot_context* context) {
    return create(context, [&] { return ContextObject{unwrap(device_of(device).wrap_context({cuda_stream}))}; });
}

INGOT_API ingot_status ingot_context_progress(ingot_context context, uint64_t* value) {
    return answer(value, [&] { return unwrap(get<ContextObject>(context)->context.progress()); });
}

INGOT_API ingot_status ingot_context_poll_signal(ingot_context context, int32_t* kind, uint64_t* value) {
    return call([&] {
        required(kind) = INGOT_SIGNAL_NONE;
        required(value) = 0;
        const auto own = get<ContextObject>(context);
        const std::scoped_lock lock(own->signals->mutex);
        std::deque<Signal>& waiting = own->signals->waiting;
        if (waiting.empty()) {
            std::ranges::move(unwrap(own->context.poll_signals()), std::back_inserter(waiting));
        }
        if (!waiting.empty()) {
            const Signal& signal = waiting.front();
            *kind = INGOT_SIGNAL_BOUNDARY_CROSSED + static_cast<int32_t>(signal.kind);
            *value = signal.value;
            if (signal.kind != SignalKind::boundary_crossed) {
                report(signal.error);
            }
            waiting.pop_front();
        }
    });
}

INGOT_API ingot_status ingot_context_cuda_stream(ingot_context context, void** stream) {
    return answer(stream, [&] { return unwrap(get<ContextObject>(context)->context.native()).cuda_stream; });
}
}

}  // namespace ingot::capi
