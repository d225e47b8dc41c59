#include "backend/node_order.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <unordered_set>

namespace ingot {
namespace {

using Nodes = NodeOrder::Nodes;

constexpr std::size_t search_budget = 2048;

/// The last writer of each of a resource's bytes, and the readers since.
class History {
public:
    void add(ByteRange range, bool writes, std::uint32_t node, Nodes& conflicts) {
        const auto first = split(range.begin);
        const auto last = split(range.end);
        for (auto each = first; each != last; ++each) {
            Segment& segment = each->second;
            if (segment.writer) {
                conflicts.push_back(*segment.writer);
            }
            if (writes) {
                conflicts.insert(conflicts.end(), segment.readers.begin(), segment.readers.end());
            } else {
                segment.readers.push_back(node);
            }
        }
        if (writes && first != last) {
            first->second = {node, {}};
            segments_.erase(std::next(first), last);
        }
    }

private:
    struct Segment {
        std::optional<std::uint32_t> writer;
        Nodes readers;
    };
    using Segments = std::map<std::uint64_t, Segment>;

    Segments::iterator split(std::uint64_t at) {
        const auto holder = std::prev(segments_.upper_bound(at));
        return holder->first == at ? holder : segments_.emplace_hint(std::next(holder), at, holder->second);
    }

    /// By where each starts; it ends where the next does.
    Segments segments_{{0, {}}};
};

/// For each set that a node declares: the storages that other nodes touch by name, and the declared sets that share
/// members with it. With the set itself, those stand for all of it that matters inside the graph.
std::unordered_map<const SetHazards*, std::vector<const void*>> stand_ins(std::span<const Footprint> nodes) {
    std::unordered_map<const SetHazards*, std::vector<const void*>> parts;
    for (const Footprint& node : nodes) {
        for (const auto& [set, writes] : node.sets()) {
            parts.try_emplace(&set->hazards, std::vector<const void*>{&set->hazards});
        }
    }
    for (auto& [set, list] : parts) {
        for (const auto& [other, count] : set->overlaps) {
            if (parts.contains(other)) {
                // One name for the pair, so that a third set that overlaps only one of them stays apart.
                list.push_back(std::less<>()(set, other) ? &count : &other->overlaps.at(const_cast<SetHazards*>(set)));
            }
        }
    }
    std::unordered_set<const Storage*> seen;
    for (const Footprint& node : parts.empty() ? nodes.first(0) : nodes) {
        for (const Footprint::Touch& touch : node.buffers()) {
            if (!seen.insert(touch.storage).second) {
                continue;
            }
            for (const auto& [set, count] : touch.storage->hazards.sets()) {
                if (const auto declared = parts.find(set); declared != parts.end()) {
                    declared->second.push_back(touch.storage);
                }
            }
        }
    }
    return parts;
}

}  // namespace

NodeOrder::NodeOrder(std::span<const Footprint> nodes) : conflicts_(nodes.size()), visited_(nodes.size()) {
    const auto parts = stand_ins(nodes);
    std::unordered_map<const void*, History> histories;
    History everything;
    History shared;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        Nodes& conflicts = conflicts_[node];
        has_undeclared_ = has_undeclared_ || nodes[node].is_undeclared();
        everything.add({}, nodes[node].is_undeclared(), node, conflicts);
        nodes[node].for_each_shared([&](ByteRange range, bool writes) { shared.add(range, writes, node, conflicts); });
        for (const Footprint::Touch& touch : nodes[node].buffers()) {
            histories[touch.storage].add(touch.range, touch.writes, node, conflicts);
        }
        for (const auto& [set, writes] : nodes[node].sets()) {
            for (const void* part : parts.at(&set->hazards)) {
                histories[part].add({}, writes, node, conflicts);
            }
        }
        std::erase(conflicts, node);
        std::ranges::sort(conflicts, std::greater());
        conflicts.erase(std::ranges::unique(conflicts).begin(), conflicts.end());
    }
}

template <class Found>
void NodeOrder::search(std::uint32_t start, std::uint32_t lowest, std::size_t& wanted, std::size_t& budget,
                       const Found& found) const {
    Nodes queue{start};
    for (std::size_t next = 0; next < queue.size() && wanted != 0 && budget != 0; ++next, --budget) {
        for (const std::uint32_t node : conflicts_[queue[next]]) {
            if (node < lowest) {
                break;
            }
            if (visited_[node] != searches_) {
                visited_[node] = searches_;
                wanted -= found(node) ? 1U : 0U;
                queue.push_back(node);
            }
        }
    }
}

Nodes NodeOrder::predecessors(std::uint32_t node) const {
    const Nodes& conflicts = conflicts_[node];
    ++searches_;
    std::size_t unreached = conflicts.size();
    std::size_t budget = search_budget + conflicts.size();
    const auto is_conflict = [&](std::uint32_t other) {
        return std::ranges::binary_search(conflicts, other, std::greater());
    };
    Nodes kept;
    for (const std::uint32_t other : conflicts) {
        if (visited_[other] != searches_) {
            kept.push_back(other);
            search(other, conflicts.back(), --unreached, budget, is_conflict);
        }
    }
    return kept;
}

bool NodeOrder::precedes(std::uint32_t earlier, std::uint32_t later) const {
    if (std::ranges::binary_search(conflicts_[later], earlier, std::greater())) {
        return true;
    }
    ++searches_;
    std::size_t wanted = 1;
    std::size_t budget = search_budget;
    search(later, earlier, wanted, budget, [&](std::uint32_t node) { return node == earlier; });
    return wanted == 0;
}

}  // namespace ingot
