#pragma once

/// Decides which transients share memory. Sharing never adds an ordering: it needs every node of one transient to
/// precede every node of the other already.

#include "backend/node_order.hpp"

#include <cstdint>
#include <vector>

namespace ingot::detail {

struct Lifetime {
    std::uint64_t size = 0;
    /// In rising order.
    NodeOrder::Nodes users;
    bool lasts_to_end = false;
};

struct Aliasing {
    /// For each lifetime.
    std::vector<std::size_t> slots;
    std::vector<std::uint64_t> slot_sizes;
};

/// The lifetimes are in the order that they start.
Aliasing share_memory(const std::vector<Lifetime>& lifetimes, const NodeOrder& order);

}  // namespace ingot::detail
