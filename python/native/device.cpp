#include "python/native/bindings.hpp"
#include "python/native/deferred_call.hpp"
#include "python/native/executor.hpp"

#include <ingot/algorithms.hpp>
#include <ingot/tensor_ops.hpp>

namespace ingot::python {
namespace {

void bind_adapters(nb::module_& module) {
    nb::class_<Capabilities>(module, "Capabilities", "What a GPU's shaders can use.")
        .def_ro("float16", &Capabilities::float16)
        .def_ro("float64", &Capabilities::float64)
        .def_ro("int8", &Capabilities::int8)
        .def_ro("int16", &Capabilities::int16)
        .def_ro("int64", &Capabilities::int64)
        .def_ro("int64_atomics", &Capabilities::int64_atomics)
        .def_ro("float32_atomic_add", &Capabilities::float32_atomic_add)
        .def_ro("wave_operations", &Capabilities::wave_operations)
        .def_ro("texture_handles", &Capabilities::texture_handles)
        .def_ro("f16_matrices", &Capabilities::f16_matrices)
        .def_ro("bf16_matrices", &Capabilities::bf16_matrices);
    nb::class_<Limits>(module, "Limits", "How much a GPU can take.")
        .def_ro("max_groups", &Limits::max_groups)
        .def_ro("max_group_size", &Limits::max_group_size)
        .def_ro("max_group_threads", &Limits::max_group_threads)
        .def_ro("max_groupshared_bytes", &Limits::max_groupshared_bytes)
        .def_ro("wave_size", &Limits::wave_size)
        .def_ro("max_buffer_bytes", &Limits::max_buffer_bytes)
        .def_ro("max_texture_size_2d", &Limits::max_texture_size_2d)
        .def_ro("max_texture_size_3d", &Limits::max_texture_size_3d)
        .def_ro("max_texture_layers", &Limits::max_texture_layers);
    nb::class_<AdapterInfo>(module, "Adapter", "A GPU, as one backend sees it.")
        .def_ro("index", &AdapterInfo::index)
        .def_ro("backend", &AdapterInfo::backend)
        .def_ro("name", &AdapterInfo::name)
        .def_ro("vendor", &AdapterInfo::vendor)
        .def_ro("driver", &AdapterInfo::driver)
        .def_ro("memory_bytes", &AdapterInfo::memory_bytes)
        .def_ro("capabilities", &AdapterInfo::capabilities)
        .def_ro("limits", &AdapterInfo::limits)
        .def("__repr__", [](const AdapterInfo& adapter) {
            return fmt::format("<Adapter {}:{} {}>", adapter.backend, adapter.index, adapter.name);
        });
    nb::class_<MemoryUsage>(module, "MemoryUsage", "Bytes of device memory.")
        .def_ro("live", &MemoryUsage::live)
        .def_ro("pooled", &MemoryUsage::pooled)
        .def_ro("peak", &MemoryUsage::peak);
    module.def("backend_names", backend_names);
    module.def("adapters", [](const std::string& backend) {
        return without_gil([&] { return std::vector(unwrap(open_backend({.name = backend}))->adapters()); });
    });
}

void synchronize(const Executor& self, std::optional<double> seconds) {
    self.wait_for_streams(timeout_of(seconds));
    wait_interruptibly([&](Timeout slice) { return self.device().wait_idle(slice); }, timeout_of(seconds));
}

void trim(const Executor& self) {
    self.runtime->wrapped.clear();
    without_gil([&] {
        unwrap(ops::trim(self.device()));
        unwrap(algorithms::trim(self.device()));
        unwrap(self.device().trim_memory());
    });
}

}  // namespace

void Executor::wait_for_streams(Timeout timeout) const {
    const Streams streams = runtime->streams.current();
    for (const Stream& stream : *streams) {
        const TimelineValue value = without_gil([&] { return unwrap(stream.context.submit({})); });
        wait_interruptibly([&](Timeout slice) { return device().wait(value, slice); }, timeout);
    }
}

void bind_device(nb::module_& module, nb::class_<Executor>& executor) {
    bind_adapters(module);
    module.def(
        "open_device", [](const std::string& backend, std::uint32_t adapter, bool checked, std::uint64_t budget) {
            const DeviceOptions options{{.name = backend},
                                        {.adapter = adapter, .memory_budget = budget, .checked = checked}};
            return Executor{std::make_shared<Runtime>(without_gil([&] { return unwrap(Device::open(options)); }))};
        });
    const nb::class_<Device> device(module, "NativeDevice");
    const nb::class_<DeferredCall> deferred(module, "DeferredCall");
    module.def("executor_of", [](const Device& opened) { return Executor{std::make_shared<Runtime>(opened)}; });
    executor.def_prop_ro("device", [](const Executor& self) { return self.device(); })
        .def("call",
             [](const Executor& self, const DeferredCall& call) {
                 self.run([&](const std::optional<Context>& context) {
                     return context ? call.run(*context) : call.run(self.scheme.value());
                 });
             })
        .def_prop_ro("adapter", [](const Executor& self) { return self.device().adapter(); })
        .def_prop_ro("ordinal", [](const Executor& self) { return self.runtime->streams.ordinal(); })
        .def("synchronize", synchronize, maybe)
        .def("wait_idle", [](const Executor& self) { without_gil([&] { unwrap(self.device().wait_idle()); }); })
        .def("memory", [](const Executor& self) { return unwrap(self.device().memory_stats()).device; })
        .def("trim", trim)
        .def("compile",
             [](const Executor& self, ShaderDesc shader, PipelineOptions options) {
                 return without_gil([&] { return unwrap(self.device().create_pipeline(shader, options)); });
             })
        .def("reload", [](const Executor& self) {
            return without_gil([&] { return unwrap(self.device().reload_pipelines()); });
        });
}

}  // namespace ingot::python
