#pragma once

#include <ingot/handles.hpp>
#include <ingot/result.hpp>
#include <ingot/timeline.hpp>

#include <functional>
#include <span>

namespace ingot {

/// What a host step of a list or a scheme is given, at each submission.
struct HostStep {
    /// The buffers that the step declared, in order. The handle of a transient is good only during the call.
    std::span<const BufferHandle> buffers{};
    /// The submission that has the last work which the step must follow. It may still be running.
    TimelineValue after = 0;
};

/// It runs inside `submit` and can call Ingot, but must not change the objects that the list or the scheme uses, only
/// their data. It returns the last submission that it has made, or zero, and the whole is complete only when that one
/// is. An error ends the `submit`, and the work that has been submitted by then still runs.
using HostStepCallback = std::function<Result<TimelineValue>(const HostStep&)>;

}  // namespace ingot
