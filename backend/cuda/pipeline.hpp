#pragma once

#include "backend/cuda/device.hpp"

#include <array>
#include <mutex>

namespace ingot::cuda {

/// A function, with the module that it was loaded from.
struct Kernel {
    Kernel(const Device& device, const std::string& image, const std::string& symbol,
           std::array<std::uint32_t, 3> size);

    Unique<CUmodule, &Api::cuModuleUnload> module;
    CUfunction function = nullptr;
    std::array<std::uint32_t, 3> group_size;
    /// How many of its groups the GPU holds at once.
    std::uint32_t resident_groups = 0;
    bool has_dependent_launch;
};

/// A shader's kernels: one for direct launches, and one for each other mode once that is prepared.
class Pipeline final : public driver::Pipeline {
public:
    Pipeline(const Device& device, const CompiledShader& shader, FloatMode float_mode);

    Result<void> prepare(driver::LaunchMode mode) override;

private:
    friend class KernelCall;

    struct Variant {
        std::mutex mutex;
        std::unique_ptr<Kernel> kernel;
    };

    const Device& device_;
    std::string source_;
    std::string symbol_;
    FloatMode float_mode_;
    Kernel direct_;
    Variant indirect_;
    Variant batch_;
};

/// A launch as CUDA takes it. It points into the operation, the arguments and itself.
class KernelCall {
public:
    KernelCall(const driver::Launch& launch, std::span<const std::byte> arguments);
    KernelCall(const driver::IndirectLaunch& launch, std::span<const std::byte> arguments);
    KernelCall(const driver::BatchLaunch& launch, std::span<const std::byte> arguments);
    /// One group of a kernel that takes one address.
    KernelCall(const Kernel& kernel, CUdeviceptr address);
    KernelCall(const KernelCall&) = delete;
    KernelCall(KernelCall&&) = delete;
    KernelCall& operator=(const KernelCall&) = delete;
    KernelCall& operator=(KernelCall&&) = delete;
    ~KernelCall() = default;

    /// Whether it fills at most half the GPU. An indirect launch never does.
    bool is_small() const;
    /// Makes the kernel wait for the one before it in a graph, and lets the one after it start early.
    void chain(bool chained) { link_ = chained ? Link::chained : Link::none; }
    CUDA_KERNEL_NODE_PARAMS parameters() const;
    void launch(CUstream stream);

private:
    /// What `ingot_follow` does, at the start of the kernel.
    enum class Link : std::uint32_t { none = 0, waits = 1, chained = 2 };

    const Kernel& kernel_;
    Groups groups_;
    std::array<CUdeviceptr, 2> addresses_{};
    Link link_ = Link::none;
    std::array<const void*, 5> pointers_{};
};

}  // namespace ingot::cuda
