#pragma once

#include "tests/support/random_program.hpp"

namespace ingot::test::random_shader {

/// It runs in `group_count` groups, in unfused mode. Its loops are short, it has no data races, and no result depends
/// on denormals, on the sign of a zero or on the payload of a NaN.
Program generate_program(std::uint64_t seed);

}  // namespace ingot::test::random_shader
