#include "backend/cuda/graph_layout.hpp"

#include <doctest/doctest.h>

#include <random>
#include <set>

namespace ingot::test::layout_unit {
namespace {

using cuda::GraphLayout;

/// Launches in nested groups. A condition is only an offset.
class Launches {
public:
    std::uint32_t add(std::vector<std::uint32_t> earlier, cuda::NodeShape shape = {true, 1}) {
        const auto own = static_cast<std::uint32_t>(operations_.size());
        operations_.emplace_back(driver::Launch{});
        dependencies.push_back(std::move(earlier));
        shapes.push_back(shape);
        if (!rounds_.empty()) {
            std::get<driver::Launch>(operations_.back()).kernel.condition.offset = rounds_.back().word;
            dependencies.back().push_back(rounds_.back().latch);
            rounds_.back().members->push_back(conditionals.size());
            conditionals.push_back({own, rounds_.back().latch});
        }
        return own;
    }

    void add_group(std::uint32_t count, const std::function<void()>& body) {
        const std::uint32_t latch = add({});
        std::vector<std::size_t> members;
        for (std::uint32_t round = 0; round < count; ++round) {
            rounds_.push_back({++words_, latch, &members});
            body();
            rounds_.pop_back();
        }
        std::ranges::for_each(members, [&](std::size_t each) { conditionals[each].end = size(); });
    }

    std::uint32_t size() const { return static_cast<std::uint32_t>(operations_.size()); }
    GraphLayout layout() const {
        return {{.operations = operations_, .dependencies = dependencies, .conditionals = conditionals},
                shapes,
                cuda::NodeShape{true, 1}};
    }

    std::vector<std::vector<std::uint32_t>> dependencies;
    std::vector<cuda::NodeShape> shapes;
    std::vector<driver::Conditional> conditionals;

private:
    struct Round {
        std::uint64_t word;
        std::uint32_t latch;
        std::vector<std::size_t>* members;
    };

    std::vector<driver::Operation> operations_;
    std::vector<Round> rounds_;
    std::uint64_t words_ = 0;
};

void add_random(Launches& launches, std::mt19937& random, int depth) {
    for (auto count = 1 + (random() % 3); count != 0; --count) {
        if (depth < 3 && random() % 3 == 0) {
            launches.add_group(1 + (random() % 8), [&] { add_random(launches, random, depth + 1); });
            continue;
        }
        std::vector<std::uint32_t> earlier(launches.size() != 0 ? random() % 3 : 0);
        std::ranges::generate(earlier, [&] { return static_cast<std::uint32_t>(random() % launches.size()); });
        launches.add(earlier, {random() % 4 != 0, random() % 8 == 0 ? 100000U : 1U});
    }
}

/// The vertex, and the conditional nodes around it.
std::vector<std::uint32_t> path_of(const GraphLayout& layout, std::uint32_t vertex) {
    std::vector<std::uint32_t> path{vertex};
    while (layout.vertices[path.back()].branch != GraphLayout::no_branch) {
        path.push_back(layout.node_of(layout.vertices[path.back()].branch));
    }
    return path;
}

/// Whether an edge leads from `earlier`, or a node around it, to `later`, or to the test of a node around it.
bool keeps_order(const GraphLayout& layout, const std::set<std::pair<std::uint32_t, std::uint32_t>>& edges,
                 std::uint32_t earlier, std::uint32_t later) {
    return std::ranges::any_of(path_of(layout, earlier), [&](std::uint32_t from) {
        return std::ranges::any_of(path_of(layout, later), [&](std::uint32_t to) {
            return to == later ? edges.contains({from, to})
                               : edges.contains({from, to - 1}) && edges.contains({to - 1, to});
        });
    });
}

TEST_CASE("branches hold only what may be skipped, and keep every ordering") {
    std::size_t deepest = 0;
    for (std::uint32_t seed = 0; seed < 150; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        Launches launches;
        add_random(launches, random, 0);
        const GraphLayout layout = launches.layout();
        std::set<std::pair<std::uint32_t, std::uint32_t>> edges;
        const auto can_chain = [&](std::uint32_t vertex) {
            return vertex < launches.size() ? launches.shapes[vertex].can_chain : (vertex - launches.size()) % 2 == 0;
        };
        for (const auto [from, to, is_early] : layout.edges) {
            edges.emplace(from, to);
            REQUIRE(layout.vertices[from].branch == layout.vertices[to].branch);
            REQUIRE((!is_early || (can_chain(from) && can_chain(to) && layout.vertices[to].is_chained)));
        }
        for (std::uint32_t later = 0; later < launches.size(); ++later) {
            deepest = std::max(deepest, path_of(layout, later).size() - 1);
            for (const std::uint32_t earlier : launches.dependencies[later]) {
                REQUIRE(keeps_order(layout, edges, earlier, later));
            }
        }
        for (const auto [first, end] : layout.branches) {
            const auto own = std::ranges::find(launches.conditionals, first, &driver::Conditional::operation);
            REQUIRE((own != launches.conditionals.end() && first < end && end <= own->end));
        }
        for (const auto [operation, decided_by, end] : launches.conditionals) {
            const std::vector<std::uint32_t> around = path_of(layout, decided_by);
            const GraphLayout::Vertex& vertex = layout.vertices[operation];
            REQUIRE((!vertex.is_condition_settled || std::ranges::count(around, layout.node_of(vertex.branch)) == 0));
        }
    }
    CHECK(deepest == GraphLayout::deepest_nesting);
}

TEST_CASE("a long loop of small kernels gets a few branches, and the first skips nearly all of it") {
    Launches launches;
    launches.add_group(200, [&] { launches.add({launches.size() - 1}); });
    const GraphLayout layout = launches.layout();
    REQUIRE(!layout.branches.empty());
    CHECK(layout.branches.size() <= 4);
    CHECK(layout.branches[0].first <= 4);
    CHECK(layout.branches[0].end == launches.size());
    CHECK(layout.vertices[launches.size() - 1].is_condition_settled);
    CHECK(!layout.vertices[1].is_condition_settled);
}

}  // namespace
}  // namespace ingot::test::layout_unit
