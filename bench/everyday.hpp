#pragma once

/// What the rows of everyday.slang share: each case is one kernel, launched several times in a row.

#include "bench/cuda.hpp"
#include "bench/row.hpp"

namespace ingot::bench::everyday {

inline constexpr Sampling sampling{.warm_ups = 2, .samples = 15};

/// Throws if a kernel's result is wrong.
using Check = std::function<void()>;

/// Dispatches an entry point of everyday.slang. Verifying the side runs it once, and then calls `check`.
std::unique_ptr<Side> ingot_side(const Device& device, const PipelineOptions& options, std::vector<Binding> bindings,
                                 Groups groups, Check check);

/// The same for a baseline, where `launch` puts one kernel on the stream.
std::unique_ptr<Side> cuda_side(const Cuda& cuda, std::function<void()> launch, Check check);

}  // namespace ingot::bench::everyday
