#include "backend/cuda/pipeline.hpp"

#include "slang/compiler.hpp"

#include <algorithm>

namespace ingot::cuda {

Pipeline::Kernel::Kernel(CUcontext context, std::span<const std::byte> code, const std::string& symbol)
    : module(context) {
    const Current current(context);
    const std::string image(reinterpret_cast<const char*>(code.data()), code.size());  // PTX needs its terminator.
    check(api().cuModuleLoadData(module.out(), image.c_str()), "cuModuleLoadData");
    check(api().cuModuleGetFunction(&function, module.get(), symbol.c_str()), "cuModuleGetFunction");
}

Pipeline::Pipeline(const Device& device, const CompiledShader& shader, FloatMode float_mode)
    : device_(device),
      source_(shader.cuda_source),
      symbol_(shader.symbol),
      float_mode_(float_mode),
      group_size_(shader.reflection.group_size),
      direct_(device.context(), shader.code, symbol_) {}

Result<void> Pipeline::prepare(driver::LaunchMode mode) {
    return guarded([&] {
        Variant& variant = mode == driver::LaunchMode::indirect ? indirect_ : batch_;
        const std::scoped_lock lock(variant.mutex);
        if (variant.kernel) {
            return;
        }
        auto kernel = std::make_unique<Kernel>(
            device_.context(), compile_cuda_variant(source_, mode, device_.target(), float_mode_), symbol_);
        if (mode == driver::LaunchMode::indirect) {
            const Current current(device_.context());
            int each = 0;
            const auto threads = static_cast<int>(group_size_[0] * group_size_[1] * group_size_[2]);
            check(api().cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel->function, threads, 0),
                  "cuOccupancyMaxActiveBlocksPerMultiprocessor");
            resident_groups_ = static_cast<std::uint32_t>(
                std::max(each, 1) * attribute(device_.ordinal(), CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
        }
        variant.kernel = std::move(kernel);
    });
}

template <class... Arguments>
void Pipeline::start(const Kernel& kernel, Groups groups, CUstream stream, const Arguments*... arguments) const {
    std::array<void*, sizeof...(Arguments)> pointers{const_cast<Arguments*>(arguments)...};
    check(api().cuLaunchKernel(kernel.function, groups.x, groups.y, groups.z, group_size_[0], group_size_[1],
                               group_size_[2], 0, stream, pointers.data(), nullptr),
          "cuLaunchKernel");
}

void Pipeline::launch(const driver::Launch& launch, const std::byte* arguments, CUstream stream) const {
    start(direct_, launch.groups, stream, arguments);
}

void Pipeline::launch(const driver::IndirectLaunch& launch, const std::byte* arguments, CUstream stream) const {
    const CUdeviceptr counts = launch.counts.address();
    const CUdeviceptr refused = launch.refused.address();
    start(*indirect_.kernel, {resident_groups_}, stream, arguments, &counts, &refused);
}

void Pipeline::launch(const driver::BatchLaunch& launch, const std::byte* /*arguments*/, CUstream stream) const {
    const CUdeviceptr records = launch.records.address();
    start(*batch_.kernel, {launch.total_groups}, stream, &records, &launch.stride, &launch.count, &launch.groups_each);
}

}  // namespace ingot::cuda
