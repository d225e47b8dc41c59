#include "backend/graph/conditionals.hpp"

#include <algorithm>

namespace ingot {

std::vector<driver::Conditional> find_conditionals(const LogicalGraph& graph, const std::vector<bool>& is_idle,
                                                   bool is_timed) {
    std::vector<driver::Conditional> found;
    // Nodes after a group may read a transient that the group was the first to name, so a zero fill always runs.
    auto next_fill = static_cast<std::uint32_t>(graph.nodes.size());
    for (std::uint32_t index = graph.conditions.empty() ? 0 : next_fill; index-- != 0;) {
        const LogicalNode& node = graph.nodes[index];
        if (is_idle[index]) {
            continue;
        }
        if (node.is_zero_fill()) {
            next_fill = index;
        } else if (node.condition != no_condition) {
            const auto [decided_by, end] = graph.conditions[node.condition];
            found.push_back({index, decided_by, is_timed ? index + 1 : std::min(end, next_fill)});
        }
    }
    std::ranges::reverse(found);
    return found;
}

}  // namespace ingot
