#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ingot {

/// For each node of a graph, the earlier nodes that it must follow.
using Predecessors = std::vector<std::vector<std::uint32_t>>;

/// The most nodes that are equally far from the start of the graph.
std::size_t widest_level(std::span<const std::vector<std::uint32_t>> graph);

/// Threads the nodes onto at most `chains` chains. The result orders all that `graph` orders, and a node of it has at
/// most one edge from each chain and one edge to each chain.
Predecessors narrowed(std::span<const std::vector<std::uint32_t>> graph, std::uint32_t chains);

}  // namespace ingot
