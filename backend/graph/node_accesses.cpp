#include "backend/graph/node_accesses.hpp"

#include <algorithm>
#include <bit>

namespace ingot {
namespace {

constexpr std::uint8_t several_spaces = 65;

MemoryPosition begin_of(const MemoryAccess& access) { return access.region.begin; }

/// Leaves out the node's own scratch memory.
std::vector<MemoryAccess> sorted_accesses(std::span<const MemoryAccess> accesses) {
    std::vector<MemoryAccess> sorted(accesses.begin(), accesses.end());
    std::erase_if(sorted,
                  [](const MemoryAccess& each) { return each.owner == nullptr && !each.region.is_everything(); });
    std::ranges::sort(sorted, {}, [](const MemoryAccess& each) {
        return std::tuple(each.region.begin, each.region.end, each.writes, each.owner);
    });
    sorted.erase(std::ranges::unique(sorted).begin(), sorted.end());
    return sorted;
}

/// Whether one of the sorted accesses starts where this one does, and conflicts with all that this one does.
bool is_covered(const MemoryAccess& access, std::span<const MemoryAccess> sorted) {
    return std::ranges::any_of(std::ranges::equal_range(sorted, access.region.begin, {}, begin_of),
                               [&](const MemoryAccess& other) {
                                   return other.region.contains(access.region) && (other.writes || !access.writes);
                               });
}

}  // namespace

void NodeAccesses::add(std::span<const MemoryAccess> accesses) {
    nodes_.push_back(sorted_accesses(accesses));
    count(static_cast<std::uint32_t>(nodes_.size() - 1), true);
}

void NodeAccesses::replace(std::uint32_t node, std::span<const MemoryAccess> accesses) {
    Accesses sorted = sorted_accesses(accesses);
    if (sorted == nodes_[node]) {
        return;
    }
    if (!replaced_.contains(node)) {
        count(node, false);
        replaced_[node] = std::move(nodes_[node]);
    }
    nodes_[node] = std::move(sorted);
}

bool NodeAccesses::settle(const NodeOrder& order) {
    const std::map<std::uint32_t, Accesses> replaced = std::exchange(replaced_, {});
    for (const auto& [node, before] : replaced) {
        count(node, true);
    }
    // Past this much searching, it is cheaper to work the order out again.
    std::size_t budget = (4 * nodes_.size()) + 1024;
    for (const auto& [node, before] : replaced) {
        for (const MemoryAccess& access : nodes_[node]) {
            if (is_covered(access, before)) {
                continue;
            }
            if (!index_) {
                index_.emplace();
                for (std::uint32_t each = 0; each < nodes_.size(); ++each) {
                    std::ranges::for_each(nodes_[each], [&](const auto& own) { index_->insert(indexed(own, each)); });
                }
            }
            if (!is_ordered(node, access, order, budget)) {
                return false;
            }
        }
    }
    return true;
}

NodeAccesses::Indexed NodeAccesses::indexed(const MemoryAccess& access, std::uint32_t node) {
    const auto [begin, end] = access.region;
    const auto size_class = static_cast<std::uint8_t>(std::bit_width(end.offset - begin.offset - 1));
    return {access.writes, begin.space == end.space ? size_class : several_spaces, begin, end, node};
}

void NodeAccesses::count(std::uint32_t node, bool up) {
    footprint_.reset();
    for (const MemoryAccess& access : nodes_[node]) {
        const auto entry =
            totals_.try_emplace({access.owner, access.region.begin.space, access.writes}, Total{0, access.region})
                .first;
        Total& total = entry->second;
        if (up) {
            ++total.count;
            total.region.include(access.region);
        } else if (--total.count == 0) {
            totals_.erase(entry);
        }
        if (access.writes && access.region.begin.space != space::addresses) {
            up ? ++writes_elsewhere_ : --writes_elsewhere_;
        }
        if (index_) {
            up ? void(index_->insert(indexed(access, node))) : void(index_->erase(indexed(access, node)));
        }
    }
}

bool NodeAccesses::is_ordered(std::uint32_t node, const MemoryAccess& access, const NodeOrder& order,
                              std::size_t& budget) const {
    const MemoryRegion& region = access.region;
    NodeOrder::Nodes others;
    // Each round takes the accesses of one kind and one size class.
    for (auto group = index_->lower_bound({!access.writes}); group != index_->end();) {
        const auto [writes, size_class] = std::pair(group->writes, group->size_class);
        const std::uint64_t longest = size_class < 64 ? std::uint64_t{1} << size_class : UINT64_MAX;
        const MemoryPosition lowest{size_class == several_spaces ? 0 : region.begin.space,
                                    region.begin.offset - std::min(region.begin.offset, longest)};
        const auto last = index_->lower_bound({writes, size_class, region.end});
        for (auto each = index_->lower_bound({writes, size_class, lowest}); each != last; ++each) {
            if (budget-- == 0) {
                return false;
            }
            if (each->node != node && region.overlaps({each->begin, each->end})) {
                others.push_back(each->node);
            }
        }
        group = index_->lower_bound({writes, static_cast<std::uint8_t>(size_class + 1)});
    }
    std::ranges::sort(others);
    const auto later = std::ranges::upper_bound(others, node);
    return order.all_precede({others.begin(), later}, node) &&
           std::all_of(later, others.end(), [&](std::uint32_t other) { return order.all_precede({&node, 1}, other); });
}

bool NodeAccesses::finds_unchanged(std::uint32_t node, std::uint64_t address) const {
    const auto own = std::ranges::equal_range(nodes_[node], MemoryPosition{space::addresses, address}, {}, begin_of);
    // A write through a set or another wrapper shows in another space, and under another owner.
    const auto is_unchanged = [&](const MemoryAccess& access) {
        const auto writes = totals_.find({access.owner, space::addresses, true});
        const bool is_alone = access.writes && writes != totals_.end() && writes->second.count == 1 &&
                              !totals_.contains({access.owner, space::addresses, false});
        return (writes == totals_.end() || is_alone || !writes->second.region.overlaps(access.region)) &&
               (writes_elsewhere_ == 0 || std::ranges::all_of(nodes_[node], [&](const MemoryAccess& other) {
                    return other.owner != access.owner || other.region.begin.space == space::addresses;
                }));
    };
    return !own.empty() && !reaches_anything() && std::ranges::all_of(own, is_unchanged);
}

NodeOrder NodeAccesses::order() const {
    return {nodes_.size(), [&](std::uint32_t node) { return std::span<const MemoryAccess>(nodes_[node]); }};
}

const Footprint& NodeAccesses::footprint() const {
    if (!footprint_) {
        Footprint all;
        for (const auto& [kind, total] : totals_) {
            all.add({total.region, std::get<0>(kind), std::get<2>(kind)});
        }
        footprint_ = std::move(all);
    }
    return *footprint_;
}

}  // namespace ingot
