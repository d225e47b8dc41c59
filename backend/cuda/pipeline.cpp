#include "backend/cuda/pipeline.hpp"

#include <algorithm>

namespace ingot::cuda {
namespace {

/// As a string, because PTX needs its terminator.
std::string image_of(std::span<const std::byte> code) {
    return {reinterpret_cast<const char*>(code.data()), code.size()};
}

LaunchLink link_of(const driver::Kernel& kernel) {
    return kernel.condition.memory != nullptr ? LaunchLink{LaunchLink::tests_late, kernel.condition.address()}
                                              : LaunchLink{};
}

}  // namespace

Function::Function(const Device& device, const std::string& image, const std::string& symbol,
                   std::array<std::uint32_t, 3> size)
    : module(device.context()),
      group_size(size),
      processors(device.processors()),
      has_dependent_launch(device.has_dependent_launch()) {
    const Current current(device.context());
    check(api().cuModuleLoadData(module.out(), image.c_str()), "cuModuleLoadData");
    check(api().cuModuleGetFunction(&function, module.get(), symbol.c_str()), "cuModuleGetFunction");
    // Asking for a kernel that the module lacks would show as an error in compute-sanitizer.
    if (const std::string name = symbol + "_bare";
        image.find(name) == std::string::npos ||
        api().cuModuleGetFunction(&bare, module.get(), name.c_str()) != CUDA_SUCCESS) {
        bare = nullptr;
    }
    int each = 0;
    check(api().cuOccupancyMaxActiveBlocksPerMultiprocessor(&each, function,
                                                            static_cast<int>(size[0] * size[1] * size[2]), 0),
          "cuOccupancyMaxActiveBlocksPerMultiprocessor");
    resident_groups = static_cast<std::uint32_t>(std::max(each, 1)) * processors;
}

Pipeline::Pipeline(const Device& device, const CompiledShader& shader)
    : device_(device),
      symbol_(shader.symbol),
      direct_(device, image_of(shader.code), symbol_, shader.reflection.group_size) {
    const std::vector<Parameter>& parameters = shader.reflection.parameters;
    std::ranges::copy_if(shader.arguments.buffers, std::back_inserter(inputs_),
                         [&](const ArgumentLayout::Buffer& each) {
                             return each.place.block == 0 && each.size_unit != 0 && each.parameter < parameters.size();
                         });
}

Result<void> Pipeline::add_code(driver::LaunchMode mode, const CompiledShader& code) {
    return guarded([&] {
        (mode == driver::LaunchMode::indirect ? indirect_ : batch_) =
            std::make_unique<Function>(device_, image_of(code.code), symbol_, direct_.group_size);
    });
}

LaunchCall::LaunchCall(const driver::Launch& launch, std::span<const std::byte> arguments)
    : kernel_(pipeline_of(launch.kernel).direct_),
      groups_(launch.groups),
      link_(link_of(launch.kernel)),
      pointers_{&arguments[launch.kernel.arguments], &link_, &prefetches_} {}

LaunchCall::LaunchCall(const driver::IndirectLaunch& launch, std::span<const std::byte> arguments)
    : kernel_(*pipeline_of(launch.kernel).indirect_),
      groups_{kernel_.resident_groups},
      addresses_{launch.counts.address(), launch.refused.address()},
      link_(link_of(launch.kernel)),
      pointers_{&arguments[launch.kernel.arguments], addresses_.data(), &addresses_[1], &link_} {}

LaunchCall::LaunchCall(const driver::BatchLaunch& launch, std::span<const std::byte> /*arguments*/)
    : kernel_(*pipeline_of(launch.kernel).batch_),
      groups_{launch.total_groups},
      addresses_{launch.records.address()},
      pointers_{addresses_.data(), &launch.stride, &launch.count, &launch.groups_each, &link_} {}

LaunchCall::LaunchCall(const Function& kernel, std::array<CUdeviceptr, 2> words)
    : kernel_(kernel), addresses_(words), pointers_{addresses_.data(), &addresses_[1]} {}

bool LaunchCall::is_resident() const { return group_count() <= kernel_.resident_groups; }

void LaunchCall::chain(bool is_condition_settled, const Prefetches& prefetches) {
    if (link_.flags == LaunchLink::tests_late && is_condition_settled) {
        link_.flags = LaunchLink::tests_early;
    }
    // Each group that lets the successors start takes time for that.
    const bool starts_next = group_count() <= std::max(kernel_.resident_groups / 2, 4 * kernel_.processors);
    link_.flags |= LaunchLink::waits | (starts_next ? LaunchLink::starts_next : 0) |
                   (prefetches[0].size != 0 ? LaunchLink::prefetches : 0);
    prefetches_ = prefetches;
}

CUDA_KERNEL_NODE_PARAMS LaunchCall::parameters() const {
    const auto [x, y, z] = kernel_.group_size;
    return {.func = link_.flags == 0 && kernel_.bare != nullptr ? kernel_.bare : kernel_.function,
            .gridDimX = groups_.x,
            .gridDimY = groups_.y,
            .gridDimZ = groups_.z,
            .blockDimX = x,
            .blockDimY = y,
            .blockDimZ = z,
            .kernelParams = const_cast<void**>(pointers_.data())};
}

// A dependent launch costs the host less, and is done sooner even on an idle stream. It lets nothing start early: the
// next kernel may be an engine's or a library's, and some of those read before they wait.
void LaunchCall::launch(CUstream stream) {
    const bool is_dependent = kernel_.has_dependent_launch && is_resident();
    link_.flags |= is_dependent ? LaunchLink::waits : 0;
    CUlaunchAttribute dependent{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    dependent.value.programmaticStreamSerializationAllowed = 1;
    const CUDA_KERNEL_NODE_PARAMS call = parameters();
    const CUlaunchConfig config{.gridDimX = call.gridDimX,
                                .gridDimY = call.gridDimY,
                                .gridDimZ = call.gridDimZ,
                                .blockDimX = call.blockDimX,
                                .blockDimY = call.blockDimY,
                                .blockDimZ = call.blockDimZ,
                                .hStream = stream,
                                .attrs = &dependent,
                                .numAttrs = is_dependent ? 1U : 0U};
    check(api().cuLaunchKernelEx(&config, call.func, call.kernelParams, nullptr), "cuLaunchKernelEx");
}

}  // namespace ingot::cuda
