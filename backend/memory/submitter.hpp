#pragma once

#include "backend/memory/device_memory.hpp"

#include <atomic>
#include <functional>
#include <mutex>

namespace ingot {

/// Takes work to the queues: it stages the work's own memory, has the scheduler order it, and sends it. Thread-safe.
/// Call it with neither the resources' lock nor the scheduler's.
class Submitter {
public:
    /// Says whether the work is now certain to run.
    using Commit = std::function<bool()>;
    /// Fills in the work and calls `commit`, all under one hold of the resources' lock. What it changes in the
    /// resources, it changes once `commit` has said yes, without throwing. Otherwise it is called again.
    using Build = std::function<void(Work& work, const Commit& commit)>;

    Submitter(Scheduler& scheduler, DeviceMemory& memory, const DeviceDesc& desc, bool needs_barriers);

    /// Submits work under the next timeline value, after `sync`'s waits. The host writes are for `build` to add.
    TimelineValue submit(ContextHandle context, const SubmitSync& sync, const Build& build);
    /// Runs work for the host, after the submitted work that it conflicts with and no other, without waiting for it.
    void run_for_host(const Build& build);

    /// Submits the setup work that has collected, if there is any.
    void flush_setup();
    /// The same, for a caller that has found the work large. If this fails, the call that needs the work reports it.
    void try_flush_setup();

private:
    /// `sync` is null for a host operation.
    TimelineValue run(const std::shared_ptr<Lane>& lane, const SubmitSync* sync, const Build& build);
    /// Clears destroyed objects' entries in the slot table, after the work so far that may use them.
    void clear_stale_entries();
    /// Zero unless the lane must first finish this submission, because its producer has outrun the GPU.
    Ticket blocker_of(const SchedulerLock& lock, const Lane& lane);
    void throttle(const Lane& lane);
    void issue(Lane& lane, Committed committed);
    Result<void> send(Lane& lane, const Committed& committed);
    Result<void> send_or_keep(Lane& lane, const Committed& committed);

    Scheduler& scheduler_;
    DeviceMemory& memory_;
    const std::uint32_t most_in_flight_;
    const bool needs_barriers_;
    const std::shared_ptr<Lane> setup_lane_;
    /// It is taken before any lane's mutex.
    std::mutex clearing_mutex_;
    /// Made on first need.
    std::shared_ptr<Lane> clearing_lane_;
    /// How many changes to buffers are on their way to a side lane. Each needs a moment with no setup work waiting, so
    /// meanwhile other host operations take side lanes too.
    std::atomic<int> buffer_changes_ = 0;
    /// Saves host operations their allocations, for one thread at a time.
    Work host_work_;
    std::atomic_flag host_work_is_taken_;
};

}  // namespace ingot
