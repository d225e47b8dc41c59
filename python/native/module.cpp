#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
    using namespace ingot::python;
    module.attr("version") = INGOT_VERSION;
    nb::class_<Executor> executor(module, "Executor");
    bind_interpreter(module);
    bind_shaders(module);
    bind_device(module, executor);
    bind_tensors(module, executor);
    bind_exchange(executor);
    bind_operations(module, executor);
    bind_algorithms(module, executor);
    bind_textures(module, executor);
    bind_schemes(module, executor);
    bind_dispatch(module, executor);
    bind_launcher(module);
}
