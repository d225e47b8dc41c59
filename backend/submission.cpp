#include "backend/submission.hpp"

#include "backend/resolver.hpp"
#include "backend/shared_memory.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {
namespace {

/// A submission's own memory.
struct OwnMemory {
    std::shared_ptr<Allocation> staging;
    std::shared_ptr<Allocation> scratch;

    bool holds(const Work& work) const {
        return holds(staging, work.staging_size()) && holds(scratch, work.scratch_size());
    }

    void allocate_for(DeviceCore& device, const Work& work) {
        if (!holds(staging, work.staging_size())) {
            staging = allocate(device, device.staging_memory, work.staging_size(), "staging a submission");
        }
        if (!holds(scratch, work.scratch_size())) {
            scratch = allocate(device, device.scratch_memory, work.scratch_size(), "a submission's scratch memory");
        }
    }

private:
    static bool holds(const std::shared_ptr<Allocation>& allocation, std::uint64_t size) {
        return size == 0 || (allocation && allocation->size() >= size);
    }
};

struct SharedValues {
    std::vector<driver::SemaphoreValue> waits;
    std::vector<driver::SemaphoreValue> signals;
    /// For each signal, its timeline and the value that was signalled last before it.
    std::vector<std::pair<SharedTimelineRecord*, std::uint64_t>> replaced;
};

/// Checks a submission's shared timelines and holds them. If it does not throw, the signals count as submitted.
SharedValues take_shared(const DeviceCore& device, const SubmitSync& sync, std::vector<Held>& held) {
    SharedValues values;
    for (const auto& [timeline, value] : sync.shared_waits) {
        const auto& record = device.shared_timelines.get(timeline);
        values.waits.push_back({record->semaphore.get(), value});
        held.push_back(record);
    }
    for (const auto& [timeline, value] : sync.shared_signals) {
        const auto& record = device.shared_timelines.get(timeline);
        std::uint64_t highest = record->last_signal;
        for (const auto* list : {&values.waits, &values.signals}) {
            for (const auto& [semaphore, earlier] : *list) {
                highest = semaphore == record->semaphore.get() ? std::max(highest, earlier) : highest;
            }
        }
        if (value <= highest) {
            fail(ErrorCode::invalid_argument,
                 "a shared timeline cannot be set to {}, because it is at least {} by then", value, highest);
        }
        values.signals.push_back({record->semaphore.get(), value});
        held.push_back(record);
    }
    for (const auto& [timeline, value] : sync.shared_signals) {
        SharedTimelineRecord& record = *device.shared_timelines.get(timeline);
        values.replaced.emplace_back(&record, std::exchange(record.last_signal, value));
    }
    return values;
}

/// Lets the same values be signalled again, except where higher ones have been submitted since.
void return_shared(const SharedValues& values) {
    for (std::size_t i = values.signals.size(); i-- > 0;) {
        if (const auto [record, earlier] = values.replaced[i]; record->last_signal == values.signals[i].value) {
            record->last_signal = earlier;
        }
    }
}

/// A submission that has its ticket, and has yet to reach its queue.
struct Committed {
    Ticket ticket = 0;
    /// Zero for Ingot's own work.
    TimelineValue value = 0;
    std::vector<driver::Wait> waits;
    std::vector<std::shared_ptr<Track>> waited_tracks;
    SharedValues shared;
    /// False for an empty submission that only takes the ticket.
    bool has_work = true;
};

/// Gives the lane's placed work a ticket, after `lane.conflicts`. Needs the device's lock.
Committed commit(DeviceCore& device, const std::shared_ptr<Lane>& lane, const OwnMemory& memory, bool numbered) {
    Committed committed;
    for (const Ticket ticket : lane->conflicts) {
        const std::shared_ptr<Track>& track = device.timeline.track_of(ticket);
        if (!track || track == lane) {
            continue;
        }
        const auto wait = std::ranges::find(committed.waits, track->queue.get(), &driver::Wait::queue);
        if (wait != committed.waits.end()) {
            wait->value = std::max(wait->value, ticket);
        } else {
            committed.waits.push_back({track->queue.get(), ticket});
            committed.waited_tracks.push_back(track);
        }
    }
    Job& job = lane->job;
    Timeline::Submission submission{
        .track = lane, .held = std::exchange(job.held, {}), .staged = lane->work.staging_size()};
    // A queue must outlive the submissions that wait for it.
    submission.held.insert(submission.held.end(), committed.waited_tracks.begin(), committed.waited_tracks.end());
    for (const auto& allocation : {memory.staging, memory.scratch}) {
        if (allocation) {
            submission.held.push_back(allocation);
        }
    }
    submission.labels = std::exchange(job.labels, {});
    if (job.reports) {
        submission.verdict = [reports = std::move(job.reports), &device,
                              payload = memory.staging->host() + lane->work.blocks().size() + job.reports_at] {
            return reports->read(device, payload);
        };
    }
    committed.ticket = device.timeline.add(std::move(submission), numbered);
    committed.value = numbered ? device.timeline.last_value() : 0;
    lane->last = committed.ticket;
    return committed;
}

void trim_pools(DeviceCore& device) {
    for (MemoryPool* pool :
         {&device.device_memory, &device.host_memory, &device.staging_memory, &device.scratch_memory}) {
        pool->trim();
    }
}

bool lacks_memory(const Result<void>& result) { return !result && result.error().code == ErrorCode::out_of_memory; }

/// Tells every context, and throws. `size` is zero if only the driver knows it.
[[noreturn]] void fail_for_memory(DeviceCore& device, std::uint64_t size, std::string_view purpose,
                                  const Error& cause) {
    const DeviceLock lock(device);
    const std::uint64_t live = device.device_memory.usage().live;
    const std::string bytes =
        size != 0 ? fmt::format("{} bytes are needed and {}", size, live) : fmt::format("{} bytes", live);
    device.signal(
        SignalKind::out_of_memory,
        {ErrorCode::out_of_memory, fmt::format("no memory for {}: {} are in use; {}", purpose, bytes, cause.message)});
}

/// Gives a submission to its queue. It returns the error if memory is short, and any other loses the device.
Result<void> send(DeviceCore& device, Lane& lane, const Committed& committed) {
    const auto attempt = [&] {
        for (std::size_t i = 0; i < committed.waits.size(); ++i) {
            device.wait_issued(*committed.waited_tracks[i], committed.waits[i].value, forever);
        }
        unwrap(lane.queue->submit(
            committed.has_work
                ? driver::Submission{committed.waits, lane.work.operations(), lane.work.arguments(), committed.ticket,
                                     committed.shared.waits, committed.shared.signals, &lane.job.shared_objects}
                : driver::Submission{.waits = committed.waits, .value = committed.ticket}));
    };
    Result<void> sent = guarded(attempt);
    if (lacks_memory(sent)) {
        trim_pools(device);
        sent = guarded(attempt);
    }
    if (sent) {
        lane.issued = committed.ticket;
    } else if (!lacks_memory(sent)) {
        const DeviceLock lock(device);
        device.lose(sent.error());
    }
    return sent;
}

/// The same, and a submission that finds no memory is kept for the next call that needs it.
Result<void> send_or_keep(DeviceCore& device, Lane& lane, const Committed& committed) {
    Result<void> sent = send(device, lane, committed);
    if (!sent) {
        const DeviceLock lock(device);
        lane.unsent = [&device, &lane, committed] {
            if (const Result<void> again = send_or_keep(device, lane, committed); !again) {
                fail_for_memory(device, 0, "earlier fills and copies", again.error());
            }
        };
    }
    return sent;
}

/// If the queue finds no memory for a user's submission, an empty one takes its ticket, which other work may already
/// wait for. Ingot's own work cannot be dropped like that: calls that have returned rely on it.
void issue(DeviceCore& device, Lane& lane, Committed committed) {
    if (committed.value == 0) {
        static_cast<void>(send_or_keep(device, lane, committed));
    } else if (const Result<void> sent = send(device, lane, committed); !sent) {
        locked(device, [&] {
            device.timeline.drop_verdict(committed.ticket);
            return_shared(committed.shared);
        });
        committed.has_work = false;
        static_cast<void>(send_or_keep(device, lane, committed));
        fail_for_memory(device, 0, "a submission", sent.error());
    }
}

/// Holds back a producer that outruns the GPU, in submissions or in staged bytes.
void throttle(DeviceCore& device, const Lane& lane) {
    constexpr std::uint64_t most_staging = 256 * mib;
    const auto oldest_if_full = [&]() -> Ticket {
        if (device.timeline.last_ticket() >= device.next_poll || !device.garbage.empty()) {
            device.poll();
        }
        const bool full = lane.in_flight.size() >= device.desc.max_submissions_in_flight || lane.staged > most_staging;
        return full ? lane.in_flight.front() : 0;
    };
    while (const Ticket oldest = locked(device, oldest_if_full)) {
        device.wait({&oldest, 1});
    }
}

/// Builds, orders and issues one submission. `sync` is null for a host operation, which takes no timeline value.
TimelineValue run(DeviceCore& device, const std::shared_ptr<Lane>& lane, const Plan& plan, const SubmitSync* sync) {
    throttle(device, *lane);
    const std::scoped_lock turn(lane->mutex);
    device.wait_issued(*lane, lane->last, forever);
    Job& job = lane->job;
    const auto build = [&] {
        lane->work.reset(device.needs_barriers);
        job.work = &lane->work;
        job.footprint.reset(sync == nullptr);
        job.reports.reset();
        job.reports_at = 0;
        job.labels.clear();
        job.held.clear();
        job.shared_objects = {};
        plan.build(job);
        add_shared_objects(device, job);
    };

    // Memory cannot be allocated under the lock. If the work needs some, it is built again only if it went stale.
    OwnMemory memory;
    std::optional<std::uint64_t> built_at;
    const auto try_commit = [&]() -> std::optional<Committed> {
        device.check_alive();
        if (built_at != device.epoch) {
            build();
            built_at = device.epoch;
        }
        if (!memory.holds(lane->work) || device.setup.submitted < device.setup.resized) {
            return std::nullopt;
        }
        lane->conflicts.clear();
        for (const TimelineValue value :
             sync != nullptr ? std::span(sync->gpu_waits) : std::span<const TimelineValue>()) {
            lane->conflicts.push_back(device.timeline.ticket_of(value));
        }
        SharedValues shared = sync != nullptr ? take_shared(device, *sync, job.held) : SharedValues{};
        job.footprint.find_conflicts(device.hazards, device.timeline, lane->conflicts);
        if (std::exchange(lane->seen_setup, device.setup.ticket) != device.setup.ticket) {
            lane->conflicts.push_back(device.setup.ticket);
        }
        lane->work.place(memory.staging.get(), memory.scratch.get());
        const bool can_fail = job.reports != nullptr;
        Committed committed = commit(device, lane, memory, sync != nullptr);
        committed.shared = std::move(shared);
        job.footprint.record(device.hazards, committed.ticket, *lane, device.timeline);
        job.footprint.pass_on_suspects(device.hazards, device.timeline, can_fail ? committed.value : 0);
        if (plan.commit) {
            plan.commit();
        }
        return committed;
    };
    for (;;) {
        flush_setup(device);
        if (std::optional<Committed> committed = locked(device, try_commit)) {
            const TimelineValue value = committed->value;
            issue(device, *lane, std::move(*committed));
            return value;
        }
        memory.allocate_for(device, lane->work);
    }
}

/// A lane where a host operation waits only for `conflicts`, if one can be had.
std::shared_ptr<Lane> side_lane(DeviceCore& device, std::span<const Ticket> conflicts) {
    constexpr std::size_t most_side_lanes = 8;
    std::shared_ptr<Lane> lane = locked(device, [&]() -> std::shared_ptr<Lane> {
        const auto last = [](const auto& each) { return each->in_flight.empty() ? 0 : each->in_flight.back(); };
        for (const auto& each : device.side_lanes) {
            if (std::ranges::find(conflicts, last(each)) != conflicts.end()) {
                return each;
            }
        }
        const auto oldest = std::ranges::min_element(device.side_lanes, {}, last);
        const bool will_do =
            oldest != device.side_lanes.end() && (last(*oldest) == 0 || device.side_lanes.size() >= most_side_lanes);
        return will_do ? *oldest : nullptr;
    });
    if (!lane) {
        lane = device.make_lane(driver::QueueRole::general);
        locked(device, [&] { device.side_lanes.push_back(lane); });
    }
    return lane;
}

void prepare_pipelines(DeviceCore& device, const std::vector<PipelineHandle>& handles, driver::LaunchMode mode) {
    for (const PipelineHandle handle : handles) {
        // A bad handle is reported with its command, later.
        const auto pipeline =
            locked(device, [&] { return device.pipelines.contains(handle) ? device.pipelines.get(handle) : nullptr; });
        if (pipeline) {
            const auto prepare = [&] { unwrap(pipeline->native->prepare(mode)); };
            with_memory(device, 0, "a pipeline's code", std::ref(prepare));
        }
    }
}

}  // namespace

void prepare_list(DeviceCore& device, const Recording& recording) {
    if (recording.error) {
        throw Failure(*recording.error);
    }
    prepare_pipelines(device, recording.indirect_pipelines, driver::LaunchMode::indirect);
    prepare_pipelines(device, recording.batch_pipelines, driver::LaunchMode::batch);
}

TimelineValue submit_job(DeviceCore& device, ContextHandle context, const SubmitSync& sync, const Plan& plan) {
    std::vector<Ticket> host_waits;
    const std::shared_ptr<Lane> lane = locked(device, [&] {
        for (const TimelineValue value : sync.host_waits) {
            host_waits.push_back(device.timeline.ticket_of(value));
        }
        // A handle is known to be stale only once its slot is cleared, which waits for the work that may reach it.
        if (device.desc.checked && device.slots.retiring() != 0) {
            std::ranges::copy(device.last_tickets(), std::back_inserter(host_waits));
        }
        return device.contexts.get(context);
    });
    device.wait(host_waits);
    return run(device, lane, plan, &sync);
}

TimelineValue submit_list(DeviceCore& device, ContextHandle context, const CommandList& commands,
                          const SubmitSync& sync) {
    const Recording& recording = Recording::of(commands);
    prepare_list(device, recording);
    const auto build = [&](Job& job) { resolve_list(device, recording, sync.host_writes, job); };
    return submit_job(device, context, sync, {std::ref(build)});
}

void run_host_operation(DeviceCore& device, const Plan& plan) {
    std::vector<Ticket> conflicts;
    locked(device, [&] {
        device.check_alive();
        Job& job = device.setup.job;
        job.work = nullptr;
        job.footprint.reset(true);
        plan.build(job);
        job.footprint.find_conflicts(device.hazards, device.timeline, conflicts);
        const auto is_complete = [&](Ticket ticket) { return device.timeline.is_complete(ticket); };
        if (!std::ranges::all_of(conflicts, is_complete)) {
            device.poll();
        }
        std::erase_if(conflicts, is_complete);
        if (conflicts.empty()) {
            job.work = &device.setup.work;
            job.add_command([&] { plan.build(job); });
            add_shared_objects(device, job);
            job.footprint.hold_memory(job.held);
            job.footprint.count_writes();
            job.footprint.pass_on_suspects(device.hazards, device.timeline, 0);
            ++device.setup.added;
            if (plan.commit) {
                device.setup.resized = device.setup.added;
                plan.commit();
            }
        }
    });
    if (conflicts.empty()) {
        flush_large_setup(device);
    } else {
        run(device, side_lane(device, conflicts), plan, nullptr);
    }
}

void flush_setup(DeviceCore& device) {
    Setup& setup = device.setup;
    Lane& lane = *setup.lane;
    std::uint64_t goal = 0;
    const Ticket last = locked(device, [&] {
        goal = setup.submitted != setup.added ? setup.added : 0;
        return setup.ticket;
    });
    device.wait_issued(lane, last, forever);
    if (goal == 0) {
        return;
    }
    throttle(device, lane);
    const std::scoped_lock turn(lane.mutex);
    const auto take = [&] {
        device.check_alive();
        if (setup.submitted < goal && setup.taken == setup.submitted) {
            device.slots.write_staged(setup.work);
            std::swap(lane.work, setup.work);
            std::swap(lane.job.held, setup.job.held);
            lane.job.shared_objects = std::exchange(setup.job.shared_objects, {});
            setup.work.reset(device.needs_barriers);
            setup.taken = setup.added;
        }
        return setup.submitted < goal;
    };
    while (device.wait_issued(lane, lane.last, forever) && locked(device, take)) {
        OwnMemory memory;
        memory.allocate_for(device, lane.work);
        lane.work.place(memory.staging.get(), memory.scratch.get());
        issue(device, lane, locked(device, [&] {
                  Committed committed = commit(device, setup.lane, memory, false);
                  setup.ticket = committed.ticket;
                  setup.submitted = setup.taken;
                  return committed;
              }));
    }
}

void flush_large_setup(DeviceCore& device) {
    const bool is_large = locked(device, [&] {
        const Work& work = device.setup.work;
        return work.operations().size() >= 256 || work.staging_size() >= 4 * mib || device.slots.staged() >= 16384;
    });
    // The operations stay collected if this fails, and the call that needs them reports it.
    if (is_large) {
        static_cast<void>(guarded([&] { flush_setup(device); }));
    }
}

void with_memory(DeviceCore& device, std::uint64_t size, std::string_view purpose,
                 const std::function<void()>& attempt) {
    Result<void> done = guarded(attempt);
    if (lacks_memory(done)) {
        device.wait(locked(
            device, [&] { return device.garbage.empty() ? std::vector{device.setup.ticket} : device.last_tickets(); }));
        trim_pools(device);
        done = guarded(attempt);
    }
    if (lacks_memory(done)) {
        fail_for_memory(device, size, purpose, done.error());
    }
    unwrap(done);
}

std::shared_ptr<Allocation> allocate(DeviceCore& device, MemoryPool& pool, std::uint64_t size,
                                     std::string_view purpose) {
    std::shared_ptr<Allocation> allocation = pool.reuse(size);
    if (allocation) {
        return allocation;
    }
    // The memory of what was destroyed returns only when someone looks.
    locked(device, [&] { device.garbage.empty() ? void() : device.poll(); });
    const auto attempt = [&] { allocation = pool.allocate(size); };
    with_memory(device, size, purpose, std::ref(attempt));
    return allocation;
}

void trim_memory(DeviceCore& device) {
    flush_setup(device);
    device.wait(std::array{locked(device, [&] { return device.setup.ticket; })});
    locked(device, [&] { device.poll(); });
    device.transfers.trim();
    trim_pools(device);
}

}  // namespace ingot
