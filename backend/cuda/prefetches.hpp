#pragma once

/// What a kernel that starts early brings into the L2 cache while it waits, so that memory stays busy across a chain of
/// small kernels. Only buffers that nothing in the graph writes are fetched, such as a model's weights.

#include "backend/cuda/pipeline.hpp"

namespace ingot::cuda {

/// The largest such buffers of the operation, which is what `call` launches. The unused entries come last.
Prefetches prefetches_of(const driver::GraphDesc& desc, std::uint32_t operation, const LaunchCall& call,
                         std::uint64_t cache_bytes);
/// Whether what was chosen for a launch is still of its buffers and for its groups, after a patch.
bool still_suit(const Prefetches& prefetches, const driver::GraphDesc& desc, std::uint32_t operation);

}  // namespace ingot::cuda
