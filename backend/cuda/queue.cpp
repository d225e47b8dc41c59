#include "backend/cuda/queue.hpp"

#include "backend/cuda/graph.hpp"
#include "backend/cuda/image.hpp"
#include "backend/cuda/pipeline.hpp"
#include "backend/cuda/profiler_range.hpp"
#include "backend/cuda/readback.hpp"
#include "support/basics.hpp"
#include "support/deadline.hpp"

#include <algorithm>

namespace ingot::cuda {
namespace {

bool has_happened(CUevent event) {
    const CUresult result = api().cuEventQuery(event);
    if (result != CUDA_ERROR_NOT_READY) {
        check(result, "cuEventQuery");
    }
    return result == CUDA_SUCCESS;
}

/// Whether it is one resident launch, or a graph of one, that waits for nothing.
bool is_brief(const driver::Submission& submission) {
    if (submission.operations.size() != 1 || !submission.waits.empty() || !submission.shared_waits.empty() ||
        !submission.shared_signals.empty()) {
        return false;
    }
    const auto* launch = std::get_if<driver::Launch>(submission.operations.data());
    const auto* replay = std::get_if<driver::Replay>(submission.operations.data());
    return launch != nullptr ? LaunchCall(*launch, submission.arguments).is_resident()
                             : replay != nullptr && static_cast<const Graph*>(replay->graph)->is_one_resident_launch();
}

}  // namespace

void check_stream(CUcontext context, CUstream stream) {
    if (stream == CU_STREAM_PER_THREAD) {
        fail(ErrorCode::invalid_argument,
             "CU_STREAM_PER_THREAD cannot be used, because it names another stream on each thread; create a stream, or "
             "give CU_STREAM_LEGACY");
    }
    const Current current(context);
    CUcontext owner = nullptr;
    check(api().cuStreamGetCtx(stream, &owner), "cuStreamGetCtx");
    if (owner != context) {
        fail(ErrorCode::invalid_argument, "the stream belongs to another context");
    }
}

Queue::Queue(CUcontext context, CUstream stream, bool busy_waits, bool marks_late)
    : context_(context),
      own_stream_(context),
      stream_(stream),
      event_flags_(CU_EVENT_DISABLE_TIMING | (busy_waits ? CU_EVENT_DEFAULT : CU_EVENT_BLOCKING_SYNC)),
      is_shared_(!marks_late) {
    if (stream_ == nullptr) {
        const Current current(context_);
        check(api().cuStreamCreate(own_stream_.out(), CU_STREAM_NON_BLOCKING), "cuStreamCreate");
        stream_ = own_stream_.get();
    }
}

NativeContext Queue::native() {
    const Current current(context_);
    const std::scoped_lock lock(mutex_);
    is_shared_ = true;
    mark_burst();
    return {stream_};
}

bool Queue::is_captured() const {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return own_stream_.get() == nullptr &&
           (api().cuStreamIsCapturing(stream_, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
            status != CU_STREAM_CAPTURE_STATUS_NONE);
}

// A captured submission would never complete, and its graph would outlive the memory that it uses.
Result<void> Queue::check_open() {
    if (own_stream_.get() != nullptr) {
        return {};
    }
    if (const Current current(context_); is_captured()) {
        return Error{ErrorCode::unsupported,
                     "the stream is being captured into a CUDA graph, which cannot hold Ingot's work; replay the work "
                     "as a scheme, which in Python device.record() makes"};
    }
    return {};
}

Queue::Event Queue::take_event() {
    if (!spare_.empty()) {
        Event event = std::move(spare_.back());
        spare_.pop_back();
        return event;
    }
    Event event = std::make_shared<Event::element_type>(context_);
    check(api().cuEventCreate(event->out(), event_flags_), "cuEventCreate");
    return event;
}

void Queue::mark_burst() {
    if (unmarked_ != 0) {
        Event event = take_event();
        check(api().cuEventRecord(event->get(), stream_), "cuEventRecord");
        marks_.push_back({unmarked_, std::move(event)});
        unmarked_ = 0;
    }
}

Queue::Event Queue::prepare_mark(const driver::Submission& submission) {
    constexpr std::uint32_t long_burst = 8;
    const bool continues = is_brief(submission);
    const std::scoped_lock lock(mutex_);
    burst_ = continues && !is_shared_ ? std::min(burst_ + 1, long_burst) : 0;
    if (burst_ == long_burst) {
        return nullptr;
    }
    mark_burst();
    return take_event();
}

Queue::Event Queue::event_of(std::uint64_t value) {
    const std::scoped_lock lock(mutex_);
    burst_ = 0;
    mark_burst();
    return value <= completed_ ? nullptr : std::ranges::lower_bound(marks_, value, {}, &Mark::value)->event;
}

void Queue::retire(std::uint64_t value) {
    for (; !marks_.empty() && marks_.front().value <= value; marks_.pop_front()) {
        completed_ = marks_.front().value;
        if (marks_.front().event.use_count() == 1) {
            spare_.push_back(std::move(marks_.front().event));
        }
    }
}

Result<void> Queue::submit(const driver::Submission& submission) {
    std::size_t next = submission.value == stopped_value_ ? stopped_at_ : 0;
    bool may_have_signalled = false;
    const Result<void> done = guarded([&] {
        const Current current(context_);
        Event event = prepare_mark(submission);
        CUstream stream = stream_;
        for (const driver::SemaphoreValue& value : submission.shared_waits) {
            Semaphore::wait(value, stream);
        }
        for (const driver::Wait& wait : submission.waits) {
            if (const Event reached = static_cast<Queue*>(wait.queue)->event_of(wait.value)) {
                check(api().cuStreamWaitEvent(stream, reached->get(), 0), "cuStreamWaitEvent");
            }
        }
        const Overloaded enqueue{
            [&](const driver::Fill& fill) {
                check(api().cuMemsetD32Async(fill.destination.address(), fill.pattern, fill.size / 4, stream),
                      "cuMemsetD32Async");
            },
            [&](const driver::Copy& copy) {
                check(api().cuMemcpyAsync(copy.destination.address(), copy.source.address(), copy.size, stream),
                      "cuMemcpyAsync");
            },
            [&](const driver::ImageCopy& copy) {
                const CUDA_MEMCPY3D parameters = parameters_of(copy);
                check(api().cuMemcpy3DAsync(&parameters, stream), "cuMemcpy3DAsync");
            },
            [&](const driver::Replay& replay) {
                const ProfilerRange range(replay.label);
                static_cast<const Graph*>(replay.graph)->launch(stream);
            },
            [&](const driver::Native& native) { call_native(native, stream); },
            [&](const auto& other) {
                if constexpr (requires { other.kernel; }) {
                    const ProfilerRange range(other.kernel.label);
                    LaunchCall(other, submission.arguments).launch(stream);
                }
            }};
        for (const std::span operations = submission.operations; next < operations.size();) {
            const std::size_t taken =
                own_stream_.get() != nullptr ? read_back_together(operations.subspan(next), stream) : 0;
            if (taken == 0) {
                std::visit(enqueue, operations[next]);
            }
            next += std::max<std::size_t>(taken, 1);
        }
        may_have_signalled = !submission.shared_signals.empty();
        for (const driver::SemaphoreValue& value : submission.shared_signals) {
            Semaphore::signal(value, stream);
        }
        if (event) {
            check(api().cuEventRecord(event->get(), stream), "cuEventRecord");
        }
        const std::scoped_lock lock(mutex_);
        if (event) {
            marks_.push_back({submission.value, std::move(event)});
        } else {
            unmarked_ = submission.value;
        }
    });
    if (!done) {
        stopped_value_ = submission.value;
        stopped_at_ = next;
    }
    return done || !may_have_signalled ? done : Error{ErrorCode::driver_failed, done.error().message};
}

Result<std::uint64_t> Queue::completed() {
    return guarded([&] {
        const Current current(context_);
        const std::scoped_lock lock(mutex_);
        if (unmarked_ != 0 && !is_captured()) {
            if (api().cuStreamQuery(stream_) == CUDA_SUCCESS) {
                retire(unmarked_);
                completed_ = std::exchange(unmarked_, 0);
            }
            mark_burst();
        }
        const auto pending =
            std::ranges::partition_point(marks_, [](const Mark& mark) { return has_happened(mark.event->get()); });
        if (pending != marks_.begin()) {
            retire(std::prev(pending)->value);
        }
        return completed_;
    });
}

Result<bool> Queue::wait(std::uint64_t value, Timeout timeout) {
    return guarded([&] {
        const Current current(context_);
        // The end of a burst cannot be marked during a capture.
        const auto can_mark = [&] {
            const std::scoped_lock lock(mutex_);
            return unmarked_ == 0 || !is_captured();
        };
        if (own_stream_.get() == nullptr && !can_mark()) {
            return false;
        }
        if (const Event event = event_of(value)) {
            if (timeout == forever) {
                check(api().cuEventSynchronize(event->get()), "cuEventSynchronize");
            } else if (!Deadline(timeout).poll([&] { return has_happened(event->get()); })) {
                return false;
            }
        }
        const std::scoped_lock lock(mutex_);
        retire(value);
        completed_ = std::max(completed_, value);
        return true;
    });
}

}  // namespace ingot::cuda
