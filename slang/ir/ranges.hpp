#pragma once

/// The analysis of what values an integer can have.

#include "slang/ir/module.hpp"

namespace ingot::ir {

/// Bounds on the bits of a 32-bit integer, taken as unsigned. Both are included.
struct Range {
    std::uint64_t lowest = 0;
    std::uint64_t highest = UINT32_MAX;
};

/// Follows the last few operations that lead to the value. It says nothing of an integer of another width.
Range range_of(Value value);

}  // namespace ingot::ir
