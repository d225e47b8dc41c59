#pragma once

/// Getting work onto a device's queues in the right order. Call these without the device's lock.

#include "backend/device_core.hpp"

#include <ingot/command_list.hpp>

#include <functional>

namespace ingot {

/// How to build one job. Both run under the device's lock.
struct Plan {
    /// Checks the job and adds it. It may run several times, and must change nothing else.
    std::function<void(Job&)> build;
    /// Runs once, when the job is certain to go ahead. It must not throw.
    std::function<void()> commit{};
};

/// Throws a mistake that was found while recording, and builds the kernels that the list is the first to need.
void prepare_list(DeviceCore& device, const Recording& recording);
/// Submits a job under the next timeline value, after `sync`'s waits. The host writes are for the plan to add.
TimelineValue submit_job(DeviceCore& device, ContextHandle context, const SubmitSync& sync, const Plan& plan);
TimelineValue submit_list(DeviceCore& device, ContextHandle context, const CommandList& commands,
                          const SubmitSync& sync);

/// Runs a job for the host, after the submitted work that it conflicts with and no other, without waiting for it.
void run_host_operation(DeviceCore& device, const Plan& plan);

/// Submits the host operations that have collected, if there are any.
void flush_setup(DeviceCore& device);
/// The same, once enough have collected.
void flush_large_setup(DeviceCore& device);

/// Runs `attempt`, which takes `size` bytes for `purpose`. If memory runs out, it waits for what is due to be freed,
/// trims the pools and tries again; then it signals the contexts and throws.
void with_memory(DeviceCore& device, std::uint64_t size, std::string_view purpose,
                 const std::function<void()>& attempt);
std::shared_ptr<Allocation> allocate(DeviceCore& device, MemoryPool& pool, std::uint64_t size,
                                     std::string_view purpose);

/// Gives back all that is pooled.
void trim_memory(DeviceCore& device);

}  // namespace ingot
