#pragma once

#include "backend/resources/pipelines.hpp"

#include <condition_variable>
#include <deque>
#include <thread>

namespace ingot {

/// All that decides a fused kernel's code.
struct FusedKey {
    struct Part {
        std::shared_ptr<const PipelineRecord> pipeline;
        PartShape shape;

        friend auto operator<=>(const Part&, const Part&) = default;
    };

    std::vector<Part> parts;
    bool is_indirect = false;

    friend auto operator<=>(const FusedKey&, const FusedKey&) = default;
};

/// A kernel that has been asked for. It must be let go of with no lock held.
class FusedKernel {
public:
    FusedKernel(Resources& resources, const Scheduler& scheduler, FusedKey own_key)
        : key(std::move(own_key)), resources_(resources), scheduler_(scheduler) {}
    FusedKernel(const FusedKernel&) = delete;
    FusedKernel(FusedKernel&&) = delete;
    FusedKernel& operator=(const FusedKernel&) = delete;
    FusedKernel& operator=(FusedKernel&&) = delete;
    ~FusedKernel();

    bool is_finished() const { return is_finished_; }
    /// Once it is finished.
    const Result<PipelineHandle>& pipeline() const { return pipeline_; }

    const FusedKey key;

private:
    friend class FusedKernels;

    Resources& resources_;
    const Scheduler& scheduler_;
    Result<PipelineHandle> pipeline_ = PipelineHandle();
    std::atomic<bool> is_finished_ = false;
};

/// Compiles fused kernels on a thread of its own, which exists only while it has work. Graphs share a kernel for as
/// long as any of them holds it. Thread-safe; call it with no lock held.
class FusedKernels {
public:
    FusedKernels(const Scheduler& scheduler, Resources& resources, Pipelines& pipelines)
        : scheduler_(scheduler), resources_(resources), pipelines_(pipelines) {}
    FusedKernels(const FusedKernels&) = delete;
    FusedKernels(FusedKernels&&) = delete;
    FusedKernels& operator=(const FusedKernels&) = delete;
    FusedKernels& operator=(FusedKernels&&) = delete;
    ~FusedKernels();

    /// It does not wait. A kernel that nobody holds by its turn is not compiled.
    std::shared_ptr<const FusedKernel> request(const FusedKey& key);
    void wait_for(const FusedKernel& kernel);

private:
    /// A key that keeps no pipeline alive.
    using Identity = std::pair<std::vector<std::pair<const PipelineRecord*, PartShape>>, bool>;

    std::shared_ptr<FusedKernel> next();
    void compile(FusedKernel& kernel);

    const Scheduler& scheduler_;
    Resources& resources_;
    Pipelines& pipelines_;

    std::mutex mutex_;
    std::condition_variable finished_;
    std::map<Identity, std::weak_ptr<FusedKernel>> known_;
    std::size_t sweep_at_ = 64;
    std::deque<std::weak_ptr<FusedKernel>> waiting_;
    bool is_working_ = false;
    /// Last, so that it is joined first.
    std::jthread worker_;
};

}  // namespace ingot
