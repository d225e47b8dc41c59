#pragma once

#include "backend/resolve/step_plan.hpp"
#include "backend/resolve/transfers.hpp"
#include "backend/resources/host_access.hpp"

namespace ingot {

/// Resolves lists and the host's own fills and copies, and submits them. Thread-safe; call it with no lock held.
class CommandRunner {
public:
    CommandRunner(Submitter& submitter, Resources& resources, Buffers& buffers, Pipelines& pipelines,
                  CountKernels& count_kernels, HostAccess& host)
        : submitter_(submitter),
          resources_(resources),
          buffers_(buffers),
          pipelines_(pipelines),
          count_kernels_(count_kernels),
          host_(host) {}

    TimelineValue submit(ContextHandle context, const CommandList& commands, const SubmitSync& sync);

    /// Runs one fill or copy for the host, without waiting for it.
    template <class... Transfer>
    void run(const Transfer&... transfer) {
        const auto build = [&](Work& work, const Submitter::Commit& commit) {
            const ReadLock lock = resources_.read();
            Resolution resolution(resources_, lock, work);
            resolve(transfer..., resolution);
            hold_memory(work.footprint.accesses(), work.held);
            resources_.add_shared_objects(lock, work);
            commit();
        };
        submitter_.run_for_host(std::ref(build));
    }

    void write_buffer(const HostWrite& write);
    void write_texture(const command::TextureWrite& write, std::span<const std::byte> data);
    TextureData read_texture(TextureHandle handle, const TextureRegion& region);

private:
    /// One of the submissions of a list that has host steps. The last one reports the first failure of any.
    struct Part {
        bool is_last = false;
        /// Null until a part can fail. It needs the scheduler's lock.
        std::shared_ptr<std::optional<Error>> failure{};
    };

    void pass_failure_on(const ResourceLock& lock, const Recording& recording, Part& part, Work& work);
    /// It leaves out the host steps.
    TimelineValue submit_range(ContextHandle context, const Recording& recording, NodeRange range,
                               const SubmitSync& sync, Part* part = nullptr);
    /// It also checks the whole list.
    StepPlan plan_steps(const Recording& recording);

    Submitter& submitter_;
    Resources& resources_;
    Buffers& buffers_;
    Pipelines& pipelines_;
    CountKernels& count_kernels_;
    HostAccess& host_;
};

/// The format and the size of a texture's region, with the pitches that leave no gaps, but with no bytes.
TextureData describe_region(const Resources& resources, TextureHandle handle, const TextureRegion& region);

}  // namespace ingot
