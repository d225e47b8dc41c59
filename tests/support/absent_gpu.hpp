#pragma once

#include "tests/support/harness.hpp"

namespace ingot::test {

/// A device on the GPU that `RADV_FORCE_FAMILY` makes RADV pretend to have. It compiles pipelines, and runs nothing.
Device open_absent_gpu();

}  // namespace ingot::test
