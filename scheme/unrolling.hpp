#pragma once

#include "backend/graph/retained_graph.hpp"
#include "scheme/unroll.hpp"

#include <unordered_set>

namespace ingot::detail {

/// A scheme as a graph, for one choice of its pairs' current sides. An edit of one node replaces only that node's part
/// of the graph, unless it changes which transients the node uses, names a new view of one, or changes how many logical
/// nodes it takes.
class Unrolling {
public:
    explicit Unrolling(SchemeState& scheme);

    bool starts_from_current_sides() const;
    void invalidate() { is_stale_ = true; }
    void note_edit(const NodeState& node, const ValueEdit* only_value);

    /// Brings the logical graph up to date with the scheme.
    void update();
    /// The same, and then resolves it. It throws the first error.
    void resolve();
    /// The last logical node that stands for a node of the scheme in its first round, after `update`.
    std::optional<std::uint32_t> index_of(const NodeState& node) const;
    RetainedGraph& graph() { return graph_; }
    /// What a resource stands for after the last node.
    AnyHandle handle_at_end(const Resource& resource) { return layout_.handle_of(resource, UINT32_MAX); }
    std::span<const PairState* const> carried_pairs() const { return layout_.carried_pairs; }
    /// After a submission.
    void advance_pairs();

private:
    /// A node whose pipeline has new code counts as edited, since that code may use more parameters, or other types.
    void note_reloads();
    /// Gives the graph the values that it can take as they are. The other nodes count as edited.
    void pass_on_values();
    // These return false if the scheme must be unrolled again.
    bool note_resizes();
    bool replace_edited();
    bool replace(const Origin& origin);

    SchemeState& scheme_;
    UnrolledLayout layout_;
    Emitter emitter_{scheme_, layout_};
    /// They are sorted by node at the first edit.
    std::vector<Origin> origins_;
    bool has_sorted_origins_ = false;
    bool is_stale_ = true;
    std::uint64_t known_reloads_ = 0;
    std::unordered_set<const NodeState*> edited_;
    /// In the order that they were made.
    std::vector<std::pair<const NodeState*, ValueEdit>> value_edits_;
    RetainedGraph graph_;
};

}  // namespace ingot::detail
