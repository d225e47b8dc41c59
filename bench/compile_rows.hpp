#pragma once

#include "bench/row.hpp"

#include <string_view>

namespace ingot::bench {

/// Makes the program print `time_first_pipeline` of the option's value, in microseconds.
inline constexpr const char* first_pipeline_option = "--first-pipeline";

/// One sample of `compile.cached`, for a process that has compiled nothing. `side` is "ingot" or "baseline".
Microseconds time_first_pipeline(std::string_view side);

}  // namespace ingot::bench
