#pragma once

/// How a graph's operations become the nodes and edges of a CUDA graph. It makes no native call.
///
/// A launch tests its own condition, so skipping it costs about as much as running a small kernel. Long stretches that
/// may be skipped therefore also go into *branches*, which are conditional nodes. A branch costs several microseconds
/// whether it is taken or not, so each holds a few times as much work as has run before it:
///
///     round 0, round 1, if (round 2 runs) { rounds 2 to 9, if (round 10 runs) { rounds 10 to 49, ... } }

#include <ingot/driver.hpp>

#include <optional>

namespace ingot::cuda {

struct NodeShape {
    /// Whether it is a kernel that may start before its predecessors end, and let its successors do the same. A
    /// large kernel may not, because its waiting groups would take the room of running ones.
    bool can_chain = false;
    std::uint64_t groups = 0;
};

/// Its vertices are the operations, and after them two for each branch: a kernel that tests the branch's condition, and
/// the conditional node.
struct GraphLayout {
    static constexpr std::uint32_t no_branch = UINT32_MAX;
    static constexpr std::size_t deepest_nesting = 6;

    /// It has these operations, and the condition of the first.
    struct Branch {
        std::uint32_t first = 0;
        std::uint32_t end = 0;
    };
    struct Vertex {
        /// The innermost branch that it is in.
        std::uint32_t branch = no_branch;
        /// Whether it is at either end of an early edge.
        bool is_chained = false;
        bool starts_early = false;
        /// Whether the last write of its condition is complete before it can start.
        bool is_condition_settled = false;
    };
    /// Both ends are directly in the same branch, or in none.
    struct Edge {
        std::uint32_t from = 0;
        std::uint32_t to = 0;
        bool is_early = false;
    };

    GraphLayout() = default;
    /// `shapes` has one for each operation, and `test` is that of a branch's kernel. With no `test` there are no
    /// branches.
    GraphLayout(const driver::GraphDesc& desc, std::span<const NodeShape> shapes, std::optional<NodeShape> test);

    std::uint32_t test_of(std::uint32_t branch) const { return operation_count + (2 * branch); }
    std::uint32_t node_of(std::uint32_t branch) const { return test_of(branch) + 1; }

    std::uint32_t operation_count = 0;
    /// In the order of their first operations, which differ.
    std::vector<Branch> branches;
    std::vector<Vertex> vertices;
    std::vector<Edge> edges;
};

}  // namespace ingot::cuda
