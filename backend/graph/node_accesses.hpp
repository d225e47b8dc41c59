#pragma once

#include "backend/graph/node_order.hpp"
#include "backend/schedule/footprint.hpp"

#include <map>
#include <set>
#include <tuple>

namespace ingot {

/// What each node of a resolved graph reads and writes. Changing a node's accesses, and finding out whether the graph's
/// order still suits them, costs in proportion to the change. It never looks at an access's owner.
class NodeAccesses {
public:
    void add(std::span<const MemoryAccess> accesses);
    /// `settle` must follow before anything else is asked.
    void replace(std::uint32_t node, std::span<const MemoryAccess> accesses);
    /// Says whether `order`, which suited the accesses before they were replaced, is known to suit them still.
    bool settle(const NodeOrder& order);

    std::span<const MemoryAccess> of(std::uint32_t node) const { return nodes_[node]; }
    NodeOrder order() const;
    const Footprint& footprint() const;
    /// Whether the node uses memory from this address on, and it is known that no node writes that memory, or that no
    /// other node uses it.
    bool finds_unchanged(std::uint32_t node, std::uint64_t address) const;
    bool reaches_anything() const { return !totals_.empty() && std::get<0>(totals_.begin()->first) == nullptr; }

private:
    using Accesses = std::vector<MemoryAccess>;
    /// The accesses that a footprint treats as one.
    using Kind = std::tuple<TrackedMemory*, std::uint64_t, bool>;
    struct Total {
        std::size_t count = 0;
        MemoryRegion region;
    };
    /// An access, sorted so that those which can overlap a region lie close together.
    struct Indexed {
        bool writes = false;
        /// Its region has at most 2 to this power bytes. Past 64, it spans several spaces.
        std::uint8_t size_class = 0;
        MemoryPosition begin;
        MemoryPosition end;
        std::uint32_t node = 0;

        friend auto operator<=>(const Indexed&, const Indexed&) = default;
    };

    static Indexed indexed(const MemoryAccess& access, std::uint32_t node);
    void count(std::uint32_t node, bool up);
    /// Whether the node is ordered with every other that conflicts with this access of its own.
    bool is_ordered(std::uint32_t node, const MemoryAccess& access, const NodeOrder& order, std::size_t& budget) const;

    /// Each is sorted.
    std::vector<Accesses> nodes_;
    std::map<Kind, Total> totals_;
    /// The totals, kept for as long as they stay the same.
    mutable std::optional<Footprint> footprint_;
    /// How many of the writes are in other spaces than that of addresses.
    std::size_t writes_elsewhere_ = 0;
    /// It is made at the first change.
    std::optional<std::set<Indexed>> index_;
    /// The nodes that have been replaced, and are in neither of the two above, with the accesses that they had.
    std::map<std::uint32_t, Accesses> replaced_;
};

}  // namespace ingot
