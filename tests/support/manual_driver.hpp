#pragma once

/// An out-of-tree backend on host memory, whose work runs only when something waits for it without a timeout. Tests
/// use it to see exactly what waits for what. It does fills and copies, and only notes launches.

#include "tests/support/harness.hpp"

#include <ingot/driver.hpp>

namespace ingot::test {

struct ManualState {
    /// The last submission to a context, a letter an operation: Launch, Indirect, Batch, Fill, Copy, and | a barrier.
    std::string operations;
    /// How many other queues it waited for, not counting service queues.
    std::size_t waits = 0;
    std::size_t allocations = 0;
    /// Makes every queue call fail.
    bool broken = false;
};

std::unique_ptr<driver::Driver> make_manual_driver(std::shared_ptr<ManualState> state);

/// A device on that backend, with a second context.
struct Manual : Gpu {
    explicit Manual(const DeviceDesc& desc = {}) : Manual(std::make_shared<ManualState>(), desc) {}

    bool is_done(TimelineValue value) const { return device.wait(value, Timeout::zero()).ok(); }

    std::shared_ptr<ManualState> state;
    Context other;

private:
    Manual(const std::shared_ptr<ManualState>& shared, const DeviceDesc& desc);
};

}  // namespace ingot::test
