#pragma once

#include "backend/cuda/api.hpp"

#include <ingot/driver.hpp>

#include <deque>
#include <mutex>

namespace ingot::cuda {

/// A stream, with an event after each submission.
class Queue final : public driver::Queue {
public:
    /// With no `stream` it makes one.
    Queue(CUcontext context, CUstream stream, bool busy_waits);

    Result<void> submit(const driver::Submission& submission) override;
    Result<std::uint64_t> completed() override;
    Result<bool> wait(std::uint64_t value, Timeout timeout) override;
    NativeContext native() override { return {stream_}; }

private:
    /// Shared, so that one is not recorded again while another thread waits for it.
    using Event = std::shared_ptr<Unique<CUevent, &Api::cuEventDestroy>>;
    struct Mark {
        std::uint64_t value = 0;
        Event event;
    };

    Event take_event();
    /// Null if the value is known to be complete.
    Event event_of(std::uint64_t value);
    /// Needs the mutex.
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
};

}  // namespace ingot::cuda
