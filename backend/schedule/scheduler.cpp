#include "backend/schedule/scheduler.hpp"

#include "support/log.hpp"

#include <algorithm>

namespace ingot {

Scheduler::Scheduler(driver::Device& native, DeviceHandle device)
    : native_(native), contexts_(device, "context"), shared_timelines_(device) {}

void Scheduler::check_process() const {
    if (is_inherited()) {
        fail(ErrorCode::unavailable, "a forked child cannot use its parent's device");
    }
}

// Lanes

std::shared_ptr<Lane> Scheduler::make_lane(driver::QueueRole role) {
    auto lane = std::make_shared<Lane>();
    lane->queue = unwrap(native_.create_queue(role));
    return lane;
}

ContextHandle Scheduler::add_context(std::unique_ptr<driver::Queue> queue, std::uint32_t limit) {
    const auto lane = std::make_shared<Lane>();
    lane->queue = std::move(queue);
    const SchedulerLock lock(*this);
    if (contexts_.size() >= limit) {
        fail(ErrorCode::limit_exceeded, "the device already has its limit of {} contexts", contexts_.size());
    }
    return contexts_.insert(lane);
}

void Scheduler::destroy_context(ContextHandle context) {
    const SchedulerLock lock(*this);
    lock.releases().push_back(contexts_.take(context));  // Each submission holds its lane.
}

std::shared_ptr<Lane> Scheduler::side_lane(std::span<const Ticket> conflicts) {
    constexpr std::size_t most_side_lanes = 8;
    const auto last = [](const auto& lane) { return lane->in_flight.empty() ? 0 : lane->in_flight.back(); };
    {
        const SchedulerLock lock(*this);
        for (const auto& lane : side_lanes_) {
            if (std::ranges::find(conflicts, last(lane)) != conflicts.end()) {
                return lane;
            }
        }
        const auto oldest = std::ranges::min_element(side_lanes_, {}, last);
        if (oldest != side_lanes_.end() && (last(*oldest) == 0 || side_lanes_.size() >= most_side_lanes)) {
            return *oldest;
        }
    }
    const std::shared_ptr<Lane> lane = make_lane(driver::QueueRole::general);
    const SchedulerLock lock(*this);
    return side_lanes_.emplace_back(lane);
}

// Taking tickets

Committed Scheduler::commit(const SchedulerLock& /*lock*/, const std::shared_ptr<Lane>& lane, const SubmitSync* sync,
                            Timeline::Entry entry) {
    Committed committed;
    lane->conflicts.clear();
    if (sync != nullptr) {
        for (const TimelineValue value : sync->gpu_waits) {
            lane->conflicts.push_back(timeline_.ticket_of(value));
        }
        committed.shared = shared_timelines_.take(*sync, entry.held);
    }
    const Footprint& footprint = lane->work.footprint;
    const auto user = sync != nullptr ? UseTracker::User::gpu : UseTracker::User::host;
    // Only unfinished work of another lane can need a wait.
    const auto is_own = [&](const auto& track) { return track.get() == lane.get(); };
    if (!std::ranges::all_of(timeline_.busy_tracks(), is_own)) {
        uses_.find_conflicts(footprint, user, lane->conflicts);
    }
    if (std::exchange(lane->seen_setup, setup_.ticket()) != setup_.ticket()) {
        lane->conflicts.push_back(setup_.ticket());
    }
    add_waits(*lane, committed);
    const bool can_fail = entry.verdict != nullptr;
    take_ticket(lane, std::move(entry), sync != nullptr, committed);
    uses_.record(footprint, user, committed.ticket, can_fail ? committed.value : 0);
    if (stale_entries_ != 0 && footprint.slots() == Footprint::Slots::read) {
        uses_.add_stale_entry_users({&committed.ticket, 1});  // It was on its way as the object was destroyed.
    }
    return committed;
}

Committed Scheduler::commit_setup(const SchedulerLock& /*lock*/, const std::shared_ptr<Lane>& lane,
                                  Timeline::Entry entry) {
    Committed committed;
    take_ticket(lane, std::move(entry), false, committed);
    setup_.note_submitted(committed.ticket);
    return committed;
}

void Scheduler::add_waits(const Lane& lane, Committed& committed) const {
    for (const Ticket ticket : lane.conflicts) {
        const std::shared_ptr<Track>& track = timeline_.track_of(ticket);
        if (!track || track.get() == &lane) {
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
}

void Scheduler::take_ticket(const std::shared_ptr<Lane>& lane, Timeline::Entry entry, bool numbered,
                            Committed& committed) {
    entry.track = lane;
    // A queue must outlive the submissions that wait for it.
    entry.held.insert(entry.held.end(), committed.waited_tracks.begin(), committed.waited_tracks.end());
    committed.ticket = timeline_.add(std::move(entry), numbered);
    committed.value = numbered ? timeline_.last_value() : 0;
    lane->last = committed.ticket;
}

void Scheduler::drop_work(Committed& committed) {
    const SchedulerLock lock(*this);
    timeline_.drop_verdict(committed.ticket);
    SharedTimelines::give_back(committed.shared);
    committed.has_work = false;
}

bool Scheduler::try_setup(const SchedulerLock& lock, Work& work, std::vector<Ticket>& conflicts) {
    check_alive(lock);
    uses_.find_conflicts(work.footprint, UseTracker::User::host, conflicts);
    const auto is_complete = [&](Ticket ticket) { return timeline_.is_complete(ticket); };
    if (!std::ranges::all_of(conflicts, is_complete)) {
        poll(lock);
    }
    std::erase_if(conflicts, is_complete);
    if (conflicts.empty()) {
        uses_.record(work.footprint, UseTracker::User::host, 0, 0);
        setup_.append(work);
    }
    return conflicts.empty();
}

// Waiting

void Scheduler::wait(std::span<const Ticket> tickets, Timeout timeout) {
    const Deadline deadline(timeout);
    for (const Ticket ticket : tickets) {
        if (!reaches(ticket, deadline)) {
            fail(ErrorCode::timeout, "the work did not finish in {} ms",
                 std::chrono::duration<double, std::milli>(timeout).count());
        }
    }
}

void Scheduler::wait_for_value(TimelineValue value, Timeout timeout) {
    wait(std::array{locked([&](const SchedulerLock&) { return timeline_.ticket_of(value); })}, timeout);
}

void Scheduler::wait_for_all(Timeout timeout) {
    wait(locked([&](const SchedulerLock& lock) { return last_tickets(lock); }), timeout);
    const SchedulerLock lock(*this);
    check_alive(lock);
    if (auto failure = timeline_.failures().take_first_unreported()) {
        throw Failure(std::move(*failure));
    }
}

void Scheduler::wait_for_setup() {
    wait(std::array{locked([&](const SchedulerLock&) { return setup_.ticket(); })});
}

void Scheduler::wait_for_releases() {
    wait(locked([&](const SchedulerLock& lock) {
        return deferred_.empty() ? std::vector{setup_.ticket()} : last_tickets(lock);
    }));
    poll(SchedulerLock(*this));
    // Another thread may have collected something, and not yet let go of it. So may this one, hence the limit.
    Deadline(std::chrono::milliseconds(100)).poll([&] { return releasing_.use_count() == 1; });
}

bool Scheduler::wait_issued(Track& track, Ticket ticket, Timeout timeout) {
    return track.issued >= ticket || Deadline(timeout).poll([&] {
        const std::function<void()> send = locked([&](const SchedulerLock& lock) {
            check_alive(lock);
            return std::exchange(track.unsent, nullptr);
        });
        if (send) {
            send();
        }
        return track.issued >= ticket;
    });
}

bool Scheduler::reaches(Ticket ticket, const Deadline& deadline) {
    const std::shared_ptr<Track> track = locked([&](const SchedulerLock& lock) {
        check_alive(lock);
        return timeline_.track_of(ticket);
    });
    if (!track) {
        return true;
    }
    const Result<bool> reached =
        wait_issued(*track, ticket, deadline.remaining()) ? track->queue->wait(ticket, deadline.remaining()) : false;
    const SchedulerLock lock(*this);
    if (!reached) {
        lose(lock, reached.error());
    }
    if (reached.value()) {
        timeline_.complete(*track, ticket, lock.releases());
        poll(lock);
    }
    return reached.value();
}

void Scheduler::finish() {
    for (const auto& track : timeline_.busy_tracks()) {
        // If this fails the device is lost, and nothing runs on it.
        static_cast<void>(guarded([&] { return track->queue->wait(track->issued, forever); }));
    }
    static_cast<void>(guarded([&] { poll(SchedulerLock(*this)); }));  // For what shaders have printed.
    if (const std::optional<Error> unheard = timeline_.failures().take_first_unreported()) {
        log(LogLevel::error, "the device closes with a failure that no call has returned: " + unheard->message);
    }
}

// Progress

void Scheduler::poll(const SchedulerLock& lock) {
    constexpr Ticket poll_interval = 64;
    check_alive(lock);
    next_poll_ = timeline_.last_ticket() + poll_interval;
    // Backwards, because a track that finishes leaves the list.
    for (std::size_t i = timeline_.busy_tracks().size(); i-- > 0;) {
        Track& track = *timeline_.busy_tracks()[i];
        const Result<Ticket> reached = track.queue->completed();
        if (!reached) {
            lose(lock, reached.error());
        }
        timeline_.complete(track, reached.value(), lock.releases());
    }
    collect(lock);
}

void Scheduler::poll_if_due(const SchedulerLock& lock) {
    if (timeline_.last_ticket() >= next_poll_ || !deferred_.empty()) {
        poll(lock);
    }
}

void Scheduler::poll_for_releases() {
    const SchedulerLock lock(*this);
    if (!deferred_.empty()) {
        poll(lock);
    }
}

void Scheduler::probe() {
    const std::vector<Ticket> unfinished = locked([&](const SchedulerLock& lock) {
        poll(lock);
        return last_tickets(lock);
    });
    for (const Ticket ticket : unfinished) {
        // Work that waits for memory is only late.
        if (const Result<bool> done = guarded([&] { return reaches(ticket, Deadline(Timeout::zero())); });
            !done && done.error().code != ErrorCode::out_of_memory) {
            throw Failure(done.error());
        }
    }
}

std::vector<Ticket> Scheduler::last_tickets(const SchedulerLock& /*lock*/) const {
    std::vector<Ticket> tickets;
    for (const auto& track : timeline_.busy_tracks()) {
        tickets.push_back(track->in_flight.back());
    }
    return tickets;
}

// Deferred destruction

std::uint64_t Scheduler::defer(const SchedulerLock& lock, Held held, driver::Location entry) {
    deferred_.push_back({timeline_.last_ticket(), std::move(held), entry});
    stale_entries_ += entry.memory != nullptr ? 1 : 0;
    const std::uint64_t number = collected_ + deferred_.size();
    collect(lock);
    return number;
}

std::vector<Scheduler::Deferred*> Scheduler::stale_items() {
    std::vector<Deferred*> items;
    for (auto item = deferred_.rbegin(); items.size() < stale_entries_; ++item) {
        if (item->entry.memory != nullptr) {
            items.push_back(&*item);
        }
    }
    std::ranges::reverse(items);
    return items;
}

std::vector<driver::Location> Scheduler::stale_entries() {
    const SchedulerLock lock(*this);
    std::vector<driver::Location> entries;
    std::ranges::transform(stale_items(), std::back_inserter(entries), &Deferred::entry);
    return entries;
}

void Scheduler::note_cleared(std::size_t count) {
    const SchedulerLock lock(*this);
    const std::vector<Deferred*> items = stale_items();
    for (Deferred* item : std::span(items).first(count)) {
        item->ticket = uses_.last_clearing();
        item->entry = {};
    }
    stale_entries_ -= count;
}

void Scheduler::collect(const SchedulerLock& lock) {
    const Ticket retired = timeline_.retired_ticket();
    // Work that was on its way as an object was destroyed can have a later ticket, and see the object's entry.
    const auto is_due = [&](const Deferred& item) {
        return item.ticket <= retired &&
               (item.entry.memory == nullptr || (submitting_ == 0 && uses_.last_slot_reader() <= retired));
    };
    for (; !deferred_.empty() && is_due(deferred_.front()); deferred_.pop_front()) {
        Deferred& item = deferred_.front();
        if (item.entry.memory != nullptr) {
            setup_.extend().write_record(item.entry, {});
            --stale_entries_;
        }
        lock.releases().push_back(std::move(item.held));
        ++collected_;
    }
    if (!lock.releases().empty()) {
        lock.releases().push_back(releasing_);
    }
}

// Failures

void Scheduler::check_alive(const SchedulerLock& /*lock*/) const {
    check_process();
    if (lost_) {
        throw Failure(*lost_);
    }
}

void Scheduler::lose(const SchedulerLock& /*lock*/, const Error& cause) {
    if (!lost_) {
        lost_ = {ErrorCode::device_lost, "the device is lost: " + cause.message + timeline_.describe_in_flight()};
    }
    throw Failure(*lost_);
}

void Scheduler::signal(const SchedulerLock& /*lock*/, SignalKind kind, const Error& error) const {
    contexts_.for_each([&](Lane& lane) { lane.signals.push({kind, 0, error}); });
    throw Failure(error);
}

}  // namespace ingot
