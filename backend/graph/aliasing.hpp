#pragma once

/// Decides which transients share memory. Sharing never adds an ordering: it needs every node of one transient to
/// precede every node of the other already.

#include "backend/graph/logical_graph.hpp"
#include "backend/graph/node_order.hpp"

namespace ingot {

struct Aliasing {
    /// For each transient, the number of the piece of memory that it gets.
    std::vector<std::size_t> pieces;
    std::vector<std::uint64_t> piece_sizes;
};

/// What fusion adds to a transient's life.
struct TransientUse {
    /// The node that launches the last fused kernel which has the transient in memory.
    std::uint32_t last_launch = 0;
    /// Whether it is to be kept in registers. It then shares only with its like, so that their memory can go.
    bool may_vanish = false;
};

/// For each transient, the nodes that use it, in rising order.
std::vector<NodeOrder::Nodes> users_of(const LogicalGraph& graph);

/// The order that the nodes' operands and sets give them while each transient is by itself. An operand that names
/// nothing is left for resolving to refuse.
NodeOrder order_logical_nodes(const LogicalGraph& graph, const Resources& resources);

Aliasing share_memory(const LogicalGraph& graph, const NodeOrder& order, std::span<const TransientUse> uses);
Aliasing keep_apart(const LogicalGraph& graph);

}  // namespace ingot
