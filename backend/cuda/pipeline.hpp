#pragma once

#include "backend/cuda/device.hpp"

#include <array>
#include <mutex>
#include <optional>

namespace ingot::cuda {

/// A shader's kernels: one for direct launches, and one for each other mode once that is prepared.
class Pipeline final : public driver::Pipeline {
public:
    Pipeline(const Device& device, const CompiledShader& shader, FloatMode float_mode);

    Result<void> prepare(driver::LaunchMode mode) override;

    void launch(const driver::Launch& launch, const std::byte* arguments, CUstream stream) const;
    void launch(const driver::IndirectLaunch& launch, const std::byte* arguments, CUstream stream) const;
    void launch(const driver::BatchLaunch& launch, const std::byte* arguments, CUstream stream) const;

private:
    struct Kernel {
        Kernel(CUcontext context, std::span<const std::byte> code, const std::string& symbol);

        Unique<CUmodule, &Api::cuModuleUnload> module;
        CUfunction function = nullptr;
    };
    struct Variant {
        std::mutex mutex;
        std::unique_ptr<Kernel> kernel;
    };

    template <class... Arguments>
    void start(const Kernel& kernel, Groups groups, CUstream stream, const Arguments*... arguments) const;

    const Device& device_;
    std::string source_;
    std::string symbol_;
    FloatMode float_mode_;
    std::array<std::uint32_t, 3> group_size_;
    Kernel direct_;
    Variant indirect_;
    Variant batch_;
    /// How many groups of the indirect kernel the GPU holds at once.
    std::uint32_t resident_groups_ = 0;
};

}  // namespace ingot::cuda
