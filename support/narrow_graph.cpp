#include "support/narrow_graph.hpp"

#include <algorithm>

namespace ingot {

std::size_t widest_level(std::span<const std::vector<std::uint32_t>> graph) {
    std::vector<std::uint32_t> levels(graph.size());
    std::vector<std::size_t> widths(graph.size() + 1);
    for (std::size_t node = 0; node < graph.size(); ++node) {
        for (const std::uint32_t earlier : graph[node]) {
            levels[node] = std::max(levels[node], levels[earlier] + 1);
        }
        ++widths[levels[node]];
    }
    return std::ranges::max(widths);
}

Predecessors narrowed(std::span<const std::vector<std::uint32_t>> graph, std::uint32_t chains) {
    // Nodes are counted from 1 in these tables, so that 0 stands for none.
    std::vector<std::uint32_t> tails(chains);
    std::vector<std::vector<std::uint32_t>> followed(chains, tails);
    std::vector<std::uint32_t> chain_of(graph.size());
    Predecessors result(graph.size());
    for (std::uint32_t node = 0; node < graph.size(); ++node) {
        std::vector<std::uint32_t> before = graph[node];
        std::ranges::sort(before, std::greater{});
        // A node continues the chain of a node that it follows anyway, or else the chain that has rested longest.
        const auto tail = std::ranges::find_if(
            before, [&](std::uint32_t earlier) { return tails[chain_of[earlier]] == earlier + 1; });
        const auto chain = tail != before.end()
                               ? chain_of[*tail]
                               : static_cast<std::uint32_t>(std::ranges::min_element(tails) - tails.begin());
        if (tails[chain] != 0) {
            result[node].push_back(tails[chain] - 1);
        }
        for (const std::uint32_t earlier : before) {
            if (std::uint32_t& latest = followed[chain][chain_of[earlier]]; latest <= earlier) {
                latest = earlier + 1;
                result[node].push_back(earlier);
            }
        }
        chain_of[node] = chain;
        tails[chain] = followed[chain][chain] = node + 1;
    }
    return result;
}

}  // namespace ingot
