#include "backend/graph/node_accesses.hpp"
#include "support/narrow_graph.hpp"
#include "tests/backend/random_accesses.hpp"

#include <doctest/doctest.h>

#include <bitset>
#include <random>

namespace ingot::test::order_unit {
namespace {

constexpr std::size_t most_nodes = 600;
using Graph = std::vector<std::vector<MemoryAccess>>;
/// For each node, the nodes that it follows by any path.
using Ancestors = std::vector<std::bitset<most_nodes>>;

NodeOrder order_of(const Graph& graph) {
    return {graph.size(), [&](std::uint32_t node) { return std::span<const MemoryAccess>(graph[node]); }};
}

Graph random_graph(RandomAccesses& random, std::size_t count) {
    Graph graph(count);
    std::ranges::generate(graph, [&] { return random.of_a_node(); });
    return graph;
}

Ancestors ancestors_by_conflicts(const Graph& graph) {
    Ancestors all(graph.size());
    for (std::size_t node = 0; node < graph.size(); ++node) {
        for (std::size_t earlier = 0; earlier < node; ++earlier) {
            if (conflict(graph[earlier], graph[node])) {
                (all[node] |= all[earlier]).set(earlier);
            }
        }
    }
    return all;
}

Ancestors ancestors_by_edges(const GraphEdges& edges) {
    Ancestors of_nodes;
    Ancestors with_itself;
    auto join = edges.joins.begin();
    for (const std::vector<std::uint32_t>& predecessors : edges.predecessors) {
        std::bitset<most_nodes> own;
        std::ranges::for_each(predecessors, [&](std::uint32_t earlier) { own |= with_itself.at(earlier); });
        if (join != edges.joins.end() && *join == of_nodes.size()) {
            ++join;
        } else {
            of_nodes.push_back(own);
            own.set(of_nodes.size() - 1);
        }
        with_itself.push_back(own);
    }
    return of_nodes;
}

bool includes(const Ancestors& more, const Ancestors& fewer) {
    return std::ranges::equal(more, fewer, [](const auto& a, const auto& b) { return (a | b) == a; });
}

TEST_CASE("a narrowed graph keeps every ordering, and has no more width or edges than its chains allow") {
    std::mt19937 random(1);
    for (const std::uint32_t chains : {1U, 2U, 7U, 64U}) {
        GraphEdges wide{.predecessors = Predecessors(most_nodes)};
        for (std::uint32_t node = 200; node < most_nodes; ++node) {
            for (std::uint32_t earlier = 0; earlier < node; ++earlier) {
                if (node == 300 || (node > 300 && earlier == 300) || random() % 200 == 0) {
                    wide.predecessors[node].push_back(earlier);
                }
            }
        }
        const GraphEdges narrow{.predecessors = narrowed(wide.predecessors, chains)};
        CHECK(widest_level(wide.predecessors) >= 200);
        CHECK(widest_level(narrow.predecessors) == chains);
        CHECK(includes(ancestors_by_edges(narrow), ancestors_by_edges(wide)));
        std::vector<std::uint32_t> successors(most_nodes);
        for (const std::vector<std::uint32_t>& before : narrow.predecessors) {
            CHECK(before.size() <= chains);
            std::ranges::for_each(before, [&](std::uint32_t earlier) { ++successors[earlier]; });
        }
        CHECK(std::ranges::max(successors) <= chains);
    }
}

TEST_CASE("a small graph has exactly the orderings of its conflicts, and no edge that others imply") {
    for (std::uint32_t seed = 0; seed < 100; ++seed) {
        RandomAccesses random(seed, 24, 3);
        const Graph graph = random_graph(random, 60);
        const NodeOrder order = order_of(graph);
        const GraphEdges edges = order.edges();
        const Ancestors expected = ancestors_by_conflicts(graph);
        REQUIRE(edges.joins.empty());
        CHECK(ancestors_by_edges(edges) == expected);
        int mistakes = 0;
        for (std::uint32_t node = 0; node < graph.size(); ++node) {
            for (std::uint32_t earlier = 0; earlier < node; ++earlier) {
                mistakes += order.all_precede({&earlier, 1}, node) != expected[node][earlier] ? 1 : 0;
            }
            for (const std::uint32_t one : edges.predecessors[node]) {
                mistakes += std::ranges::any_of(edges.predecessors[node],
                                                [&](std::uint32_t other) { return expected[other][one]; })
                                ? 1
                                : 0;
            }
        }
        CHECK(mistakes == 0);
    }
}

TEST_CASE("joins lose no ordering, and the order claims none that its edges lack") {
    std::size_t joins = 0;
    for (std::uint32_t seed = 0; seed < 12; ++seed) {
        RandomAccesses random(seed, seed % 2 == 0 ? 1000 : 2, seed % 2 == 0 ? 2 : 200);
        const Graph graph = random_graph(random, most_nodes);
        const NodeOrder order = order_of(graph);
        const GraphEdges edges = order.edges();
        const Ancestors recorded = ancestors_by_edges(edges);
        joins += edges.joins.size();
        CHECK(includes(recorded, ancestors_by_conflicts(graph)));
        int false_claims = 0;
        for (int i = 0; i < 2000; ++i) {
            const auto earlier = static_cast<std::uint32_t>(random.below(most_nodes));
            const auto node = static_cast<std::uint32_t>(random.below(most_nodes));
            false_claims += order.all_precede({&earlier, 1}, node) && !recorded[node][earlier] ? 1 : 0;
        }
        CHECK(false_claims == 0);
    }
    CHECK(joins > 0);
}

TEST_CASE("many writers and many readers of their bytes take an edge each") {
    constexpr std::size_t count = most_nodes / 2;
    for (const bool writers_first : {true, false}) {
        Graph graph;
        for (std::uint64_t i = 0; i < 2 * count; ++i) {
            const bool writes = (i < count) == writers_first;
            graph.push_back(
                {{writes ? MemoryRegion::in(0, i % count, 1) : MemoryRegion::in(0, 0, count), nullptr, writes}});
        }
        const GraphEdges edges = order_of(graph).edges();
        CHECK(ancestors_by_edges(edges) == ancestors_by_conflicts(graph));
        std::size_t edge_count = 0;
        std::ranges::for_each(edges.predecessors, [&](const auto& each) { edge_count += each.size(); });
        CHECK(edge_count <= count * (writers_first ? 2 : NodeOrder::most_ranges));
    }
}

TEST_CASE("changed accesses keep the recorded order exactly when it has all that they need") {
    int kept = 0;
    int lost = 0;
    for (std::uint32_t seed = 0; seed < 100; ++seed) {
        RandomAccesses random(seed, 12, 3);
        Graph graph = random_graph(random, 30);
        NodeAccesses accesses;
        std::ranges::for_each(graph, [&](const auto& each) { accesses.add(each); });
        NodeOrder order = accesses.order();
        for (int round = 0; round < 20; ++round) {
            for (std::uint64_t changes = 1 + random.below(2); changes > 0; --changes) {
                const auto node = static_cast<std::uint32_t>(random.below(graph.size()));
                accesses.replace(node, graph[node] = random.of_a_node());
            }
            const bool suits = includes(ancestors_by_edges(order.edges()), ancestors_by_conflicts(graph));
            CHECK(accesses.settle(order) == suits);
            CHECK(order.implies(accesses.order()) == suits);
            ++(suits ? kept : lost);
            order = suits ? order : accesses.order();
        }
    }
    CHECK(kept > 100);
    CHECK(lost > 100);
}

}  // namespace
}  // namespace ingot::test::order_unit
