#pragma once

/// Drivers that count their objects, and fail when they are told to.

#include "tests/doubles/faults.hpp"
#include "tests/support/harness.hpp"

namespace ingot::test {

using Opener = std::function<Result<Device>()>;

/// Runs `body` on the real driver, through shims.
void on_faulty_vulkan(void (*body)(const Opener&, Faults&));
/// Runs `body` in a process of its own, on tests/doubles/cuda_driver.cpp.
void on_cuda_double(void (*body)(const Opener&, Faults&));

}  // namespace ingot::test
