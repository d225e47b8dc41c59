#pragma once

/// The order of a device's work: tickets, lanes, who last used what, and what to destroy once work retires.
///
/// Its lock is held briefly, and never across a wait, a compile, a native allocation or a native submission. A lane's
/// mutex and the resources' lock come before it. A function that needs it takes a `SchedulerLock`, and any other takes
/// the lock itself.

#include "backend/schedule/lane.hpp"
#include "backend/schedule/setup_work.hpp"
#include "backend/schedule/shared_timelines.hpp"
#include "backend/schedule/use_tracker.hpp"
#include "support/deadline.hpp"
#include "support/handle_map.hpp"
#include "support/os.hpp"

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

namespace ingot {

class Scheduler;

/// Objects to destroy once no lock is held, since their destructors may call the driver or the user.
using Releases = std::vector<Held>;

class SchedulerLock {
public:
    /// A caller that holds the resources' lock gives it that lock's releases.
    explicit SchedulerLock(Scheduler& scheduler, Releases* outer = nullptr);
    SchedulerLock(const SchedulerLock&) = delete;
    SchedulerLock(SchedulerLock&&) = delete;
    SchedulerLock& operator=(const SchedulerLock&) = delete;
    SchedulerLock& operator=(SchedulerLock&&) = delete;
    ~SchedulerLock() = default;

    Releases& releases() const { return releases_; }

private:
    Releases own_releases_;
    Releases& releases_;
    std::unique_lock<std::mutex> lock_;
};

/// A submission that has its ticket, and has yet to reach its queue.
struct Committed {
    Ticket ticket = 0;
    /// Zero for Ingot's own work.
    TimelineValue value = 0;
    std::vector<driver::Wait> waits;
    std::vector<std::shared_ptr<Track>> waited_tracks;
    SharedTimelines::Values shared;
    /// False for an empty submission that only takes the ticket.
    bool has_work = true;
};

class Scheduler {
public:
    Scheduler(driver::Device& native, DeviceHandle device);

    /// Throws in a forked child, which has none of the driver's threads.
    void check_process() const;
    bool is_inherited() const { return os::fork_depth() != fork_depth_; }

    template <class Body>
    auto locked(const Body& body) {
        const SchedulerLock lock(*this);
        return body(lock);
    }

    // Lanes

    std::shared_ptr<Lane> make_lane(driver::QueueRole role);
    ContextHandle add_context(std::unique_ptr<driver::Queue> queue, std::uint32_t limit);
    void destroy_context(ContextHandle context);
    const std::shared_ptr<Lane>& context(const SchedulerLock& /*lock*/, ContextHandle handle) const {
        return contexts_.get(handle);
    }
    /// A lane where a host operation waits only for `conflicts`, if one can be had.
    std::shared_ptr<Lane> side_lane(std::span<const Ticket> conflicts);

    // Taking tickets

    /// Orders the lane's work after its conflicts, and gives it a ticket. `sync` is null for a host operation, which
    /// takes no timeline value. `entry` has what else the submission needs while it runs.
    Committed commit(const SchedulerLock& lock, const std::shared_ptr<Lane>& lane, const SubmitSync* sync,
                     Timeline::Entry entry);
    /// The same for a batch of setup work, which waits for nothing.
    Committed commit_setup(const SchedulerLock& lock, const std::shared_ptr<Lane>& lane, Timeline::Entry entry);
    /// For a submission whose queue could not take it. Its ticket is then given to an empty one.
    void drop_work(Committed& committed);
    /// Moves a host operation to the setup work, unless it conflicts with unfinished work; `conflicts` then has that.
    bool try_setup(const SchedulerLock& lock, Work& work, std::vector<Ticket>& conflicts);

    // Waiting

    /// Throws `timeout`, or the device's loss.
    void wait(std::span<const Ticket> tickets, Timeout timeout = forever);
    /// Waits for a submission, and leaves its failure unreported.
    void wait_for_value(TimelineValue value, Timeout timeout);
    /// Waits for all work so far, and throws the first failure that no call has returned yet.
    void wait_for_all(Timeout timeout);
    void wait_for_setup();
    /// Waits for the work that keeps destroyed objects from being freed.
    void wait_for_releases();
    /// Waits until `ticket`, which was taken for this track, has reached its queue. Throws `out_of_memory` for as long
    /// as the queue has no memory for it.
    bool wait_issued(Track& track, Ticket ticket, Timeout timeout);
    /// Waits for all work, and logs a failure that no call has returned.
    void finish();

    // Progress

    /// Asks the queues how far they are, and collects what has retired.
    void poll(const SchedulerLock& lock);
    /// The same, unless it was done lately and no destroyed object is waiting.
    void poll_if_due(const SchedulerLock& lock);
    /// The same, only if a destroyed object is waiting.
    void poll_for_releases();
    /// Polls, and also finds a loss that the driver tells only to a wait.
    void probe();
    /// The last ticket of each lane that has unfinished work.
    std::vector<Ticket> last_tickets(const SchedulerLock& lock) const;

    // Deferred destruction
    //
    // A destroyed object's entry in the slot table is stale. Earlier work may still need it and later work must not see
    // it, so the submitter clears it between the two. If no submission comes first, the setup work clears it.

    /// Lets go of `held` once all work so far is complete, and `entry` is cleared, if one is given. Deferrals are
    /// numbered from 1, and collected in that order.
    std::uint64_t defer(const SchedulerLock& lock, Held held, driver::Location entry = {});
    std::uint64_t collected(const SchedulerLock& /*lock*/) const { return collected_; }

    bool has_stale_entries(const SchedulerLock& /*lock*/) const { return stale_entries_ != 0; }
    /// The oldest first.
    std::vector<driver::Location> stale_entries();
    /// For the oldest ones, after the work that clears them has its ticket.
    void note_cleared(std::size_t count);

    /// While one of these lives, the setup work clears no entry: a submission that has flushed that work, and has no
    /// ticket yet, would run before the clearing and after the memory is gone.
    class Submitting {
    public:
        explicit Submitting(Scheduler& scheduler) : count_(scheduler.submitting_) { ++count_; }
        Submitting(const Submitting&) = delete;
        Submitting(Submitting&&) = delete;
        Submitting& operator=(const Submitting&) = delete;
        Submitting& operator=(Submitting&&) = delete;
        ~Submitting() { --count_; }

    private:
        std::atomic<int>& count_;
    };

    // Failures

    void check_alive(const SchedulerLock& lock) const;
    /// Marks the device as lost, and throws that.
    [[noreturn]] void lose(const SchedulerLock& lock, const Error& cause);
    /// Tells every context, and throws the error.
    [[noreturn]] void signal(const SchedulerLock& lock, SignalKind kind, const Error& error) const;
    Failures& failures(const SchedulerLock& /*lock*/) { return timeline_.failures(); }

    const Timeline& timeline(const SchedulerLock& /*lock*/) const { return timeline_; }
    UseTracker& uses(const SchedulerLock& /*lock*/) { return uses_; }
    SetupWork& setup(const SchedulerLock& /*lock*/) { return setup_; }
    SharedTimelines& shared_timelines(const SchedulerLock& /*lock*/) { return shared_timelines_; }

private:
    friend class SchedulerLock;

    struct Deferred {
        Ticket ticket = 0;
        Held held;
        /// Null unless it is stale.
        driver::Location entry;
    };

    /// Whether the ticket completed in time.
    bool reaches(Ticket ticket, const Deadline& deadline);
    std::vector<Deferred*> stale_items();
    void collect(const SchedulerLock& lock);
    void add_waits(const Lane& lane, Committed& committed) const;
    void take_ticket(const std::shared_ptr<Lane>& lane, Timeline::Entry entry, bool numbered, Committed& committed);

    driver::Device& native_;
    const std::uint32_t fork_depth_ = os::fork_depth();

    std::mutex mutex_;
    std::optional<Error> lost_;
    Timeline timeline_;
    /// Submitting polls the queues once the timeline gets here.
    Ticket next_poll_ = 0;
    UseTracker uses_{timeline_};
    SetupWork setup_;
    std::deque<Deferred> deferred_;
    std::uint64_t collected_ = 0;
    std::size_t stale_entries_ = 0;
    std::atomic<int> submitting_ = 0;
    /// A copy follows what each thread has collected, and goes when that does.
    const Held releasing_ = std::make_shared<const char>();
    std::vector<std::shared_ptr<Lane>> side_lanes_;
    HandleMap<ContextTag, std::shared_ptr<Lane>> contexts_;
    SharedTimelines shared_timelines_;
};

inline SchedulerLock::SchedulerLock(Scheduler& scheduler, Releases* outer)
    : releases_(outer != nullptr ? *outer : own_releases_), lock_(scheduler.mutex_, std::try_to_lock) {
    if (!lock_) {
        scheduler.check_process();  // In a forked child, the thread that holds it is gone.
        lock_.lock();
    }
}

}  // namespace ingot
