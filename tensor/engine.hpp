#pragma once

/// Runs problems on one device, and keeps their plans, pipelines and workspace. Thread-safe; it holds no lock while it
/// plans, compiles or submits.

#include "tensor/emission.hpp"

#include <ingot/driver.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace ingot::tensor {

/// An attachment of its device.
class Engine {
public:
    explicit Engine(const Device& device);

    /// Completes the call's problem.
    void run(const Device& device, Call& call, const ops::Options& options);
    ops::Counters counters();
    void trim();

private:
    struct CachedPlan {
        std::shared_ptr<const CompiledPlan> plan;
        std::uint64_t last_use = 0;
    };

    std::shared_ptr<const CompiledPlan> plan_for(const Device& device, const Problem& problem);
    ComputePipeline pipeline_for(const Device& device, const ShaderCall& kernel);
    Buffer workspace_for(const Device& device, ContextHandle context, std::uint64_t size);

    const AdapterInfo adapter_;
    const bool ends_long_loops_;
    std::mutex mutex_;
    std::map<Problem, CachedPlan> plans_;
    std::map<Problem, CachedPlan>::iterator last_plan_ = plans_.end();
    std::map<std::string, ComputePipeline> pipelines_;
    /// Work on one context is in order anyway, so it shares a buffer. The most recently used comes last.
    std::vector<std::pair<ContextHandle, Buffer>> workspaces_;
    std::uint64_t plans_made_ = 0;
    std::uint64_t plans_reused_ = 0;
    std::atomic<std::uint64_t> kernels_{0};
    std::atomic<std::uint64_t> library_calls_{0};
};

}  // namespace ingot::tensor
