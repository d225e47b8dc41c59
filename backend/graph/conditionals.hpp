#pragma once

/// The pass that finds how much of a graph can be skipped along with each node that has a condition.

#include "backend/graph/logical_graph.hpp"

namespace ingot {

/// The result counts nodes, not operations, and leaves out the idle nodes. In a timed graph a stretch has only its own
/// node, since every timestamp must be stored.
std::vector<driver::Conditional> find_conditionals(const LogicalGraph& graph, const std::vector<bool>& is_idle,
                                                   bool is_timed);

}  // namespace ingot
