#include "backend/memory/submitter.hpp"

#include "backend/memory/staging.hpp"
#include "backend/schedule/owner_releases.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {

Submitter::Submitter(Scheduler& scheduler, DeviceMemory& memory, const DeviceDesc& desc, bool needs_barriers)
    : scheduler_(scheduler),
      memory_(memory),
      most_in_flight_(desc.max_submissions_in_flight),
      needs_barriers_(needs_barriers),
      setup_lane_(scheduler.make_lane(driver::QueueRole::service)) {
    memory.on_shortage([this] {
        static_cast<void>(guarded([&] { clear_stale_entries(); }));
        try_flush_setup();
    });
}

TimelineValue Submitter::submit(ContextHandle context, const SubmitSync& sync, const Build& build) {
    std::vector<Ticket> host_waits;
    Ticket blocker = 0;
    bool has_stale_entries = false;
    const std::shared_ptr<Lane> lane = scheduler_.locked([&](const SchedulerLock& lock) {
        for (const TimelineValue value : sync.host_waits) {
            host_waits.push_back(scheduler_.timeline(lock).ticket_of(value));
        }
        const std::shared_ptr<Lane>& own = scheduler_.context(lock, context);
        blocker = blocker_of(lock, *own);
        has_stale_entries = scheduler_.has_stale_entries(lock);
        return own;
    });
    unwrap(lane->queue->check_open());
    scheduler_.wait(host_waits);
    if (blocker != 0) {
        throttle(*lane);
    }
    if (has_stale_entries && !guarded([&] { clear_stale_entries(); })) {
        // The clearing may lack the very memory that it would free. The setup work clears entries that nothing uses.
        scheduler_.wait_for_releases();
        clear_stale_entries();
    }
    return run(lane, &sync, build);
}

void Submitter::clear_stale_entries() {
    OwnerReleases owners;  // NOLINT(misc-const-correctness): it collects.
    const std::scoped_lock turn(clearing_mutex_);
    const Scheduler::Submitting submitting(scheduler_);
    const std::vector<driver::Location> entries = scheduler_.stale_entries();
    if (entries.empty()) {
        return;
    }
    // It is not throttled: that could hold up every context, and the slots limit it anyway.
    if (!clearing_lane_) {
        clearing_lane_ = scheduler_.make_lane(driver::QueueRole::general);
    }
    run(clearing_lane_, nullptr, [&](Work& work, const Commit& commit) {
        for (const driver::Location entry : entries) {
            work.write_record(entry, {});
        }
        work.footprint.add(Footprint::Slots::cleared);
        commit();
    });
    scheduler_.note_cleared(entries.size());
}

void Submitter::run_for_host(const Build& build) {
    std::vector<Ticket> conflicts;
    bool needs_side_lane = false;
    bool changes_a_buffer = false;
    bool is_large = false;
    {
        Releases releases;
        const auto own =
            host_work_is_taken_.test_and_set(std::memory_order_acquire) ? std::make_unique<Work>() : nullptr;
        Work& work = own ? *own : host_work_;
        work.lists_accesses = needs_barriers_;
        const auto give_back = [&](Work* used) {
            used->reset();
            own ? void() : host_work_is_taken_.clear(std::memory_order_release);
        };
        const std::unique_ptr<Work, decltype(give_back)> turn(&work, give_back);
        const auto commit = [&] {
            const SchedulerLock lock(scheduler_, &releases);
            needs_side_lane = buffer_changes_ != 0 || !scheduler_.try_setup(lock, work, conflicts);
            changes_a_buffer = work.changes_a_buffer;
            is_large = scheduler_.setup(lock).is_large();
            return !needs_side_lane;
        };
        build(work, std::ref(commit));
    }
    if (needs_side_lane) {
        const std::shared_ptr<Lane> lane = scheduler_.side_lane(conflicts);
        throttle(*lane);
        buffer_changes_ += changes_a_buffer ? 1 : 0;
        const auto leave = [&](std::atomic<int>* count) { *count -= changes_a_buffer ? 1 : 0; };
        const std::unique_ptr<std::atomic<int>, decltype(leave)> counted(&buffer_changes_, leave);
        run(lane, nullptr, build);
    } else if (is_large) {
        try_flush_setup();
    }
}

TimelineValue Submitter::run(const std::shared_ptr<Lane>& lane, const SubmitSync* sync, const Build& build) {
    OwnerReleases owners;  // NOLINT(misc-const-correctness): it collects.
    Releases releases;
    const std::scoped_lock turn(lane->mutex);
    scheduler_.wait_issued(*lane, lane->last, forever);
    Work& work = lane->work;
    work.lists_accesses = needs_barriers_;
    Staging staging(memory_);
    std::optional<Committed> committed;
    const auto commit = [&] {
        work.prepare_for_queue(needs_barriers_);
        if (!staging.reuse_for(work)) {
            return false;
        }
        Timeline::Entry entry = staging.place(work, needs_barriers_);
        const SchedulerLock lock(scheduler_, &releases);
        scheduler_.check_alive(lock);
        if (!scheduler_.setup(lock).must_precede(work)) {
            committed = scheduler_.commit(lock, lane, sync, std::move(entry));
        }
        return committed.has_value();
    };
    const auto drop_held = [&](Work* unsent) { std::ranges::move(unsent->held, std::back_inserter(releases)); };
    for (;;) {
        std::optional<Scheduler::Submitting> submitting(std::in_place, scheduler_);
        flush_setup();
        work.reset();
        const std::unique_ptr<Work, decltype(drop_held)> attempt(&work, drop_held);
        build(work, std::ref(commit));
        if (committed) {
            break;
        }
        submitting.reset();
        staging.allocate_for(work);
    }
    const TimelineValue value = committed->value;
    const bool is_large = work.footprint.is_large();
    issue(*lane, std::move(*committed));
    if (is_large) {
        const SchedulerLock lock(scheduler_, &releases);
        scheduler_.uses(lock).catch_up();
    }
    return value;
}

void Submitter::flush_setup() {
    Lane& lane = *setup_lane_;
    std::uint64_t goal = 0;
    const Ticket last = scheduler_.locked([&](const SchedulerLock& lock) {
        const SetupWork& setup = scheduler_.setup(lock);
        goal = setup.is_submitted(setup.last_added()) ? 0 : setup.last_added();
        return setup.ticket();
    });
    scheduler_.wait_issued(lane, last, forever);
    if (goal == 0) {
        return;
    }
    throttle(lane);
    OwnerReleases owners;  // NOLINT(misc-const-correctness): it collects.
    const std::scoped_lock turn(lane.mutex);
    bool is_new = false;
    const auto take = [&](const SchedulerLock& lock) {
        scheduler_.check_alive(lock);
        SetupWork& setup = scheduler_.setup(lock);
        is_new = !setup.is_submitted(goal) && setup.take(lane.work);
        return !setup.is_submitted(goal);
    };
    while (scheduler_.wait_issued(lane, lane.last, forever) && scheduler_.locked(take)) {
        if (is_new) {
            lane.work.prepare_for_queue(needs_barriers_);
        }
        Staging staging(memory_);
        staging.allocate_for(lane.work);
        Timeline::Entry entry = staging.place(lane.work, needs_barriers_);
        issue(lane, scheduler_.locked([&](const SchedulerLock& lock) {
            return scheduler_.commit_setup(lock, setup_lane_, std::move(entry));
        }));
    }
}

void Submitter::try_flush_setup() {
    static_cast<void>(guarded([&] { flush_setup(); }));
}

Ticket Submitter::blocker_of(const SchedulerLock& lock, const Lane& lane) {
    constexpr std::uint64_t most_staging = 256 * mib;
    scheduler_.poll_if_due(lock);
    return lane.in_flight.size() >= most_in_flight_ || lane.staged > most_staging ? lane.in_flight.front() : 0;
}

void Submitter::throttle(const Lane& lane) {
    while (const Ticket oldest = scheduler_.locked([&](const SchedulerLock& lock) { return blocker_of(lock, lane); })) {
        scheduler_.wait({&oldest, 1});
    }
}

// If the queue finds no memory for a user's submission, an empty one takes its ticket, which other work may already
// wait for. Ingot's own work cannot be dropped like that: calls that have returned rely on it.
void Submitter::issue(Lane& lane, Committed committed) {
    if (committed.value == 0) {
        static_cast<void>(send_or_keep(lane, committed));
    } else if (const Result<void> sent = send(lane, committed); !sent) {
        scheduler_.drop_work(committed);
        static_cast<void>(send_or_keep(lane, committed));
        memory_.fail_for_memory(0, "a submission", sent.error());
    }
}

// It returns the error if memory is short. Any other error loses the device.
Result<void> Submitter::send(Lane& lane, const Committed& committed) {
    const Work& work = lane.work;
    const auto attempt = [&] {
        for (std::size_t i = 0; i < committed.waits.size(); ++i) {
            scheduler_.wait_issued(*committed.waited_tracks[i], committed.waits[i].value, forever);
        }
        unwrap(lane.queue->submit(committed.has_work
                                      ? driver::Submission{committed.waits, work.operations(), work.arguments(),
                                                           committed.ticket, committed.shared.waits,
                                                           committed.shared.signals, &work.shared_objects}
                                      : driver::Submission{.waits = committed.waits, .value = committed.ticket}));
    };
    Result<void> sent = guarded(attempt);
    if (lacks_memory(sent)) {
        memory_.trim_pools();
        sent = guarded(attempt);
    }
    if (sent) {
        lane.issued = committed.ticket;
    } else if (!lacks_memory(sent)) {
        scheduler_.lose(SchedulerLock(scheduler_), sent.error());
    }
    return sent;
}

// A submission that finds no memory is kept for the next call that needs it.
Result<void> Submitter::send_or_keep(Lane& lane, const Committed& committed) {
    Result<void> sent = send(lane, committed);
    if (!sent) {
        const SchedulerLock lock(scheduler_);
        lane.unsent = [this, &lane, committed] {
            if (const Result<void> again = send_or_keep(lane, committed); !again) {
                memory_.fail_for_memory(0, "earlier fills and copies", again.error());
            }
        };
    }
    return sent;
}

}  // namespace ingot
