#pragma once

/// Runs problems on one device, and keeps their plans, pipelines and workspace. Thread-safe; it holds no lock while it
/// plans, compiles or submits.

#include "tensor/problem.hpp"

#include <ingot/driver.hpp>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace ingot {

struct DeviceCore;

namespace tensor {

struct Kernel;
struct CompiledPlan;

struct Call {
    std::string_view name;
    /// Without what depends on where the tensors are in memory.
    Problem problem;
    Scalars scalars;
    /// By role.
    std::vector<Tensor> tensors{};
    /// Lasts as long as the call's nodes do.
    std::shared_ptr<const void> held{};
};

}  // namespace tensor

/// The device owns it, so it keeps no `Device` itself.
class detail::TensorEngine {
public:
    explicit TensorEngine(const Device& device);
    static TensorEngine& of(const Device& device);
    /// A buffer in memory that is not Ingot's.
    static Buffer borrow(const Device& device, const std::shared_ptr<driver::Memory>& memory, std::uint64_t offset,
                         bool is_read_only);

    void run(const Device& device, tensor::Call call, const ops::Options& options);
    ops::Counters counters();
    void trim();

private:
    struct CachedPlan {
        std::shared_ptr<const tensor::CompiledPlan> plan;
        std::uint64_t last_use = 0;
    };

    std::shared_ptr<const tensor::CompiledPlan> plan_for(const Device& device, const tensor::Problem& problem);
    ComputePipeline pipeline_for(const Device& device, const tensor::Kernel& kernel);
    Buffer workspace_for(const Device& device, ContextHandle context, std::uint64_t size);

    /// Plans hold objects of its driver.
    const std::shared_ptr<DeviceCore> core_;
    std::mutex mutex_;
    std::map<tensor::Problem, CachedPlan> plans_;
    std::map<std::string, ComputePipeline> pipelines_;
    /// Work on one context is in order anyway, so it shares a buffer. The most recently used comes last.
    std::vector<std::pair<ContextHandle, Buffer>> workspaces_;
    ops::Counters counters_;
};

}  // namespace ingot
