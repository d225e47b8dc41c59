#pragma once

#include <ingot/handles.hpp>
#include <ingot/result.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace ingot {

/// Numbers a device's submissions, over all its contexts, from 1. Zero is always complete.
using TimelineValue = std::uint64_t;

using Timeout = std::chrono::nanoseconds;
inline constexpr Timeout forever = Timeout::max();

struct HostWrite {
    BufferHandle buffer{};
    std::uint64_t offset = 0;
    /// Copied before `submit` returns.
    std::span<const std::byte> data{};
};

struct SharedValue {
    SharedTimelineHandle timeline{};
    std::uint64_t value = 0;
};

/// What must happen before a submission's commands run, and after.
struct SubmitSync {
    /// Submissions, on any context of the device, that the GPU waits for. The host does not wait for them.
    std::vector<TimelineValue> gpu_waits{};
    /// Submissions that `submit` itself waits for, before it assigns a timeline value.
    std::vector<TimelineValue> host_waits{};
    /// These land after both kinds of wait and before the first command.
    std::vector<HostWrite> host_writes{};
    /// The GPU waits for these values. If the signal for a value is submitted after this work, the signal must not be
    /// ordered after this work, by its context, by a conflict or by the destruction of an object with a handle, and
    /// must not come from an engine on the same queue.
    std::vector<SharedValue> shared_waits{};
    /// These values are signalled after the last command. Each value must be higher than any earlier value of its
    /// timeline.
    std::vector<SharedValue> shared_signals{};
};

enum class SignalKind {
    boundary_crossed,  ///< The context finished the submission `value`, and so all its earlier ones.
    out_of_memory,     ///< An allocation on the device failed; every context hears of it.
    out_of_slots,      ///< The device ran out of bindless slots; every context hears of it.
    failed,            ///< The GPU found an error in the submission `value`.
};

struct Signal {
    SignalKind kind = SignalKind::boundary_crossed;
    TimelineValue value = 0;
    /// The error is set for every kind but `boundary_crossed`.
    Error error{};
};

}  // namespace ingot
