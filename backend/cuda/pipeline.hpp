#pragma once

#include "backend/cuda/device.hpp"

#include <array>
#include <vector>

namespace ingot::cuda {

/// A function, with the module that it was loaded from.
struct Function {
    Function(const Device& device, const std::string& image, const std::string& symbol,
             std::array<std::uint32_t, 3> size);

    Unique<CUmodule, &Api::cuModuleUnload> module;
    CUfunction function = nullptr;
    /// The same for launches with no link, if the module has such a kernel.
    CUfunction bare = nullptr;
    std::array<std::uint32_t, 3> group_size;
    std::uint32_t processors;
    /// How many of its groups the GPU holds at once.
    std::uint32_t resident_groups = 0;
    bool has_dependent_launch;
};

/// A shader's kernels: one for direct launches, and one for each other mode once that is needed.
class Pipeline final : public driver::Pipeline {
public:
    Pipeline(const Device& device, const CompiledShader& shader);

    bool needs_code(driver::LaunchMode /*mode*/) const override { return true; }
    Result<void> add_code(driver::LaunchMode mode, const CompiledShader& code) override;
    /// The buffers whose addresses and sizes are in the kernel's argument.
    std::span<const ArgumentLayout::Buffer> inputs() const { return inputs_; }

private:
    friend class LaunchCall;

    const Device& device_;
    std::string symbol_;
    Function direct_;
    std::unique_ptr<Function> indirect_;
    std::unique_ptr<Function> batch_;
    std::vector<ArgumentLayout::Buffer> inputs_;
};

inline const Pipeline& pipeline_of(const driver::Kernel& kernel) {
    return *static_cast<const Pipeline*>(kernel.pipeline);
}

/// How a kernel is tied to the work around it. This and the next mirror structs of shaders/cuda/launch.cuh.
struct LaunchLink {
    /// It may have started before its predecessors ended, and must wait for them.
    static constexpr std::uint32_t waits = 1;
    /// It lets its successors start early.
    static constexpr std::uint32_t starts_next = 2;
    static constexpr std::uint32_t prefetches = 4;
    /// It reads its condition before the wait, or after it.
    static constexpr std::uint32_t tests_early = 8;
    static constexpr std::uint32_t tests_late = 16;

    std::uint32_t flags = 0;
    CUdeviceptr condition = 0;
};

/// Bytes to bring into the cache, of which each group takes `share`. All three are multiples of 16.
struct Prefetch {
    CUdeviceptr address = 0;
    std::uint32_t size = 0;
    std::uint32_t share = 0;
};
using Prefetches = std::array<Prefetch, 3>;

/// A launch as CUDA takes it. It points into the operation, the arguments and itself.
class LaunchCall {
public:
    LaunchCall(const driver::Launch& launch, std::span<const std::byte> arguments);
    LaunchCall(const driver::IndirectLaunch& launch, std::span<const std::byte> arguments);
    LaunchCall(const driver::BatchLaunch& launch, std::span<const std::byte> arguments);
    /// One group of a kernel that takes two 64-bit words.
    LaunchCall(const Function& kernel, std::array<CUdeviceptr, 2> words);
    LaunchCall(const LaunchCall&) = delete;
    LaunchCall(LaunchCall&&) = delete;
    LaunchCall& operator=(const LaunchCall&) = delete;
    LaunchCall& operator=(LaunchCall&&) = delete;
    ~LaunchCall() = default;

    /// Whether the GPU holds all of its groups at once, as it does those of every indirect launch.
    bool is_resident() const;
    std::uint64_t group_count() const { return std::uint64_t{groups_.x} * groups_.y * groups_.z; }
    std::uint32_t group_threads() const {
        return kernel_.group_size[0] * kernel_.group_size[1] * kernel_.group_size[2];
    }
    /// Makes the kernel wait for those before it in a graph, and lets those after it start early if it has few groups.
    /// If its condition is settled before it can start, it reads the condition early too.
    void chain(bool is_condition_settled, const Prefetches& prefetches);
    CUDA_KERNEL_NODE_PARAMS parameters() const;
    void launch(CUstream stream);

private:
    const Function& kernel_;
    Groups groups_;
    std::array<CUdeviceptr, 2> addresses_{};
    LaunchLink link_;
    Prefetches prefetches_{};
    std::array<const void*, 5> pointers_{};
};

}  // namespace ingot::cuda
