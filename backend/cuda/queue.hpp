#pragma once

#include "backend/cuda/api.hpp"

#include <ingot/driver.hpp>

#include <deque>
#include <mutex>

namespace ingot::cuda {

/// Throws unless a queue of the context can use someone else's stream.
void check_stream(CUcontext context, CUstream stream);

/// A stream, with an event after each submission. An event costs the host half as much as a launch, so in a long burst
/// of brief submissions the events are left out until someone asks what has completed.
class Queue final : public driver::Queue {
public:
    /// With no `stream` it makes one. Any other must have passed `check_stream`. `marks_late` lets it leave events out.
    Queue(CUcontext context, CUstream stream, bool busy_waits, bool marks_late);

    Result<void> submit(const driver::Submission& submission) override;
    Result<std::uint64_t> completed() override;
    Result<bool> wait(std::uint64_t value, Timeout timeout) override;
    NativeContext native() override;
    Result<void> check_open() override;

private:
    /// Shared, so that one is not recorded again while another thread waits for it.
    using Event = std::shared_ptr<Unique<CUevent, &Api::cuEventDestroy>>;
    struct Mark {
        std::uint64_t value = 0;
        Event event;
    };

    /// Gives the event to record after the submission, or null if the submission is to have none of its own.
    Event prepare_mark(const driver::Submission& submission);
    /// Null if the value is known to be complete.
    Event event_of(std::uint64_t value);

    /// It needs the context.
    bool is_captured() const;

    // These need the mutex, and the first two need the context.

    Event take_event();
    /// Records an event for the submissions that have none.
    void mark_burst();
    void retire(std::uint64_t value);

    CUcontext context_;
    Unique<CUstream, &Api::cuStreamDestroy> own_stream_;
    CUstream stream_;
    unsigned event_flags_;
    /// The last submission that failed, and how many of its operations the stream has. A retry goes on from there.
    std::uint64_t stopped_value_ = 0;
    std::size_t stopped_at_ = 0;
    std::mutex mutex_;
    std::deque<Mark> marks_;
    std::vector<Event> spare_;
    std::uint64_t completed_ = 0;
    /// How many brief submissions there have been in a row with no wait, and the last that has no event, or zero.
    std::uint32_t burst_ = 0;
    std::uint64_t unmarked_ = 0;
    /// Whether each submission needs its own event, because a late event could wait for others' work for ever.
    bool is_shared_;
};

}  // namespace ingot::cuda
