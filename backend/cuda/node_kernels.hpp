#pragma once

#include "backend/cuda/pipeline.hpp"

namespace ingot::cuda {

/// The one-thread kernels that a graph needs besides its shaders. Each waits for its predecessors, and is loaded when
/// it is first asked for. One thread at a time.
class NodeKernels {
public:
    explicit NodeKernels(const Device& device) : device_(device) {}

    LaunchCall idle();
    /// Stores the GPU's clock.
    LaunchCall stamp(CUdeviceptr destination);
    /// Tells a conditional node whether a word is set.
    LaunchCall test(CUdeviceptr word, CUgraphConditionalHandle node);

private:
    const Function& load(std::unique_ptr<Function>& kernel, const char* declarations, const char* body);

    const Device& device_;
    std::unique_ptr<Function> idle_;
    std::unique_ptr<Function> stamp_;
    std::unique_ptr<Function> test_;
};

}  // namespace ingot::cuda
