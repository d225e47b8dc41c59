#include "backend/cuda/graph_layout.hpp"

#include <algorithm>
#include <utility>

namespace ingot::cuda {
namespace {

using Branch = GraphLayout::Branch;

// Costs are in the time that it takes to skip a small kernel, which is a little under a microsecond.
constexpr std::uint64_t groups_for_each_cost = 1024;
/// A branch takes about this long, so less is not worth one.
constexpr std::uint64_t branch_cost = 6;
/// The cost between two tests is at most `growth` times the cost before them, within the two bounds.
constexpr std::uint64_t growth = 4;
constexpr std::uint64_t least_untested_cost = 2;
constexpr std::uint64_t most_untested_cost = 160;

/// For each operation, the cost of those before it.
std::vector<std::uint64_t> costs_before(std::span<const NodeShape> shapes) {
    std::vector<std::uint64_t> costs{0};
    for (const NodeShape& shape : shapes) {
        costs.push_back(costs.back() + 1 + (shape.groups / groups_for_each_cost));
    }
    return costs;
}

/// The first of each row of launches that have one condition and one stretch.
std::vector<driver::Conditional> candidates_of(const driver::GraphDesc& desc) {
    std::vector<driver::Conditional> candidates;
    std::ranges::unique_copy(desc.conditionals, std::back_inserter(candidates), [&](const auto& a, const auto& b) {
        return a.end == b.end &&
               condition_of(desc.operations[a.operation]) == condition_of(desc.operations[b.operation]);
    });
    return candidates;
}

std::vector<Branch> choose_branches(const driver::GraphDesc& desc, std::span<const NodeShape> shapes) {
    /// The rounds of one group.
    struct Stretch {
        std::uint32_t first = 0;
        std::uint32_t last_tested = 0;
        std::uint32_t end = 0;
    };
    const std::vector<std::uint64_t> costs = costs_before(shapes);
    const std::vector<driver::Conditional> candidates = candidates_of(desc);
    std::vector<Branch> branches;
    std::vector<Stretch> stretches;
    std::vector<std::size_t> open;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
        const std::uint32_t first = candidates[i].operation;
        const std::uint32_t end = candidates[i].end;
        std::erase_if(open, [&](std::size_t branch) { return branches[branch].end <= first; });
        while (!stretches.empty() && stretches.back().end <= first) {
            stretches.pop_back();
        }
        if (stretches.empty() || stretches.back().end != end) {
            stretches.push_back({first, first, end});
        }
        Stretch& stretch = stretches.back();
        const std::uint32_t next = i + 1 < candidates.size() ? std::min(candidates[i + 1].operation, end) : end;
        const std::uint64_t allowed = std::clamp(growth * (costs[stretch.last_tested] - costs[stretch.first]),
                                                 least_untested_cost, most_untested_cost);
        const auto is_known = [&](std::size_t branch) {
            return condition_of(desc.operations[branches[branch].first]) == condition_of(desc.operations[first]);
        };
        if (costs[next] - costs[stretch.last_tested] <= allowed || costs[end] - costs[first] < branch_cost ||
            std::ranges::any_of(open, is_known)) {
            continue;
        }
        if (open.size() == GraphLayout::deepest_nesting) {
            branches[open.back()].end = first;
            open.pop_back();
        }
        branches.push_back({first, open.empty() ? end : std::min(end, branches[open.back()].end)});
        open.push_back(branches.size() - 1);
        stretch.last_tested = first;
    }
    return branches;
}

/// An edge that leaves a branch starts at its conditional node, and an edge that enters a branch ends at its test.
void add_edges(GraphLayout& layout, std::span<const std::vector<std::uint32_t>> dependencies) {
    const auto lacks = [&](std::uint32_t vertex, std::uint32_t operation) {
        const std::uint32_t branch = layout.vertices[vertex].branch;
        return branch != GraphLayout::no_branch &&
               (operation < layout.branches[branch].first || operation >= layout.branches[branch].end);
    };
    for (std::uint32_t later = 0; later < dependencies.size(); ++later) {
        for (const std::uint32_t earlier : dependencies[later]) {
            GraphLayout::Edge& edge = layout.edges.emplace_back(GraphLayout::Edge{earlier, later});
            while (lacks(edge.from, later)) {
                edge.from = layout.node_of(layout.vertices[edge.from].branch);
            }
            while (lacks(edge.to, earlier)) {
                edge.to = layout.test_of(layout.vertices[edge.to].branch);
            }
        }
    }
    for (std::uint32_t branch = 0; branch < layout.branches.size(); ++branch) {
        layout.edges.push_back({layout.test_of(branch), layout.node_of(branch)});
    }
    if (!layout.branches.empty()) {
        const auto ends = [](const GraphLayout::Edge& edge) { return std::pair(edge.to, edge.from); };
        std::ranges::sort(layout.edges, {}, ends);
        layout.edges.erase(std::ranges::unique(layout.edges, {}, ends).begin(), layout.edges.end());
    }
}

/// Starting a kernel early hides its launch. A kernel with several predecessors gains most from an early edge from
/// each, but only if they lead nowhere else; otherwise that is slower than no early edge, and only its latest gets one.
void choose_early_edges(GraphLayout& layout, const std::function<bool(std::uint32_t)>& can_chain) {
    using Edge = GraphLayout::Edge;
    std::vector<std::uint32_t> successors(layout.vertices.size());
    for (const Edge& edge : layout.edges) {
        ++successors[edge.from];
    }
    for (auto first = layout.edges.begin(); first != layout.edges.end();) {
        const auto end =
            std::find_if(first, layout.edges.end(), [&](const Edge& edge) { return edge.to != first->to; });
        const std::span incoming(std::exchange(first, end), end);
        const std::uint32_t latest = std::ranges::max(incoming, {}, &Edge::from).from;
        const bool takes_all = std::ranges::all_of(
            incoming, [&](const Edge& edge) { return successors[edge.from] == 1 && can_chain(edge.from); });
        for (auto& [from, to, is_early] : incoming) {
            is_early = (takes_all || from == latest) && can_chain(from) && can_chain(to);
            if (is_early) {
                layout.vertices[from].is_chained = layout.vertices[to].is_chained = true;
                layout.vertices[to].starts_early = true;
            }
        }
    }
}

}  // namespace

GraphLayout::GraphLayout(const driver::GraphDesc& desc, std::span<const NodeShape> shapes,
                         std::optional<NodeShape> test)
    : operation_count(static_cast<std::uint32_t>(shapes.size())),
      branches(test && !desc.conditionals.empty() ? choose_branches(desc, shapes) : std::vector<Branch>()),
      vertices(shapes.size() + (2 * branches.size())) {
    for (std::uint32_t branch = 0; branch < branches.size(); ++branch) {
        const auto [first, end] = branches[branch];
        vertices[test_of(branch)].branch = vertices[node_of(branch)].branch = vertices[first].branch;
        std::fill(vertices.begin() + first, vertices.begin() + end, Vertex{branch});
    }
    for (const auto& [operation, decided_by, end] : desc.conditionals) {
        const std::uint32_t branch = vertices[operation].branch;
        vertices[operation].is_condition_settled = branch != no_branch && decided_by < branches[branch].first;
    }
    add_edges(*this, desc.dependencies);
    choose_early_edges(*this, [&](std::uint32_t vertex) {
        return vertex < operation_count ? shapes[vertex].can_chain
                                        : (vertex - operation_count) % 2 == 0 && test.value_or(NodeShape()).can_chain;
    });
}

}  // namespace ingot::cuda
