#pragma once

/// Which of a graph's nodes must follow which. Searches give up after a while and say "not known to be ordered", which
/// keeps the cost of a node level however large the graph, and is always the safe answer.

#include "backend/footprint.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace ingot {

class NodeOrder {
public:
    using Nodes = std::vector<std::uint32_t>;

    NodeOrder() = default;
    /// From what each node touches, in the order that they act in. Needs the device's lock.
    explicit NodeOrder(std::span<const Footprint> nodes);

    std::size_t size() const { return conflicts_.size(); }
    /// Whether some node may reach any memory.
    bool has_undeclared() const { return has_undeclared_; }
    /// The latest nodes that conflict with this one, the last first.
    const Nodes& conflicts(std::uint32_t node) const { return conflicts_[node]; }
    /// The same, without those that the others imply.
    Nodes predecessors(std::uint32_t node) const;
    bool precedes(std::uint32_t earlier, std::uint32_t later) const;

private:
    /// Marks what `start` follows, down to `lowest`, until `found` has been true `wanted` times.
    template <class Found>
    void search(std::uint32_t start, std::uint32_t lowest, std::size_t& wanted, std::size_t& budget,
                const Found& found) const;

    std::vector<Nodes> conflicts_;
    bool has_undeclared_ = false;
    mutable std::vector<std::uint64_t> visited_;
    mutable std::uint64_t searches_ = 0;
};

}  // namespace ingot
