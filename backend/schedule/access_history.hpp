#pragma once

#include "backend/schedule/memory_access.hpp"

#include <functional>
#include <map>
#include <vector>

namespace ingot {

/// Finds what an access must follow: two accesses conflict when their regions overlap and one of them writes.
///
/// For each position it keeps the last writer and the readers since, by a label whose meaning is the caller's: a
/// ticket, a node, or a count of barriers. Past its limits it merges what it knows, which can add an ordering but never
/// loses one.
class AccessHistory {
public:
    using Labels = std::vector<std::uint64_t>;

    struct Rules {
        /// Replaces labels with fewer, so that whatever follows the new ones also follows the old.
        std::function<void(Labels&)> shorten;
        /// A position's writers or readers are shortened when there are more than this.
        std::size_t most_labels = 0;
        /// When an access spans more ranges with a history of their own than this, they become one.
        std::size_t most_ranges = 0;
    };

    explicit AccessHistory(Rules rules) : rules_(std::move(rules)) {}

    /// Appends the labels of the accesses that conflict with this one, perhaps with repeats.
    void find_conflicts(const MemoryAccess& access, Labels& conflicts);
    /// Whatever has `label` must follow the access's conflicts.
    void record(const MemoryAccess& access, std::uint64_t label);
    /// Adds all that is known of one region to all of another.
    void copy(const MemoryRegion& source, const MemoryRegion& destination);

    /// Shortens every list of labels, and joins the neighbouring ranges that are then alike.
    void compact();
    std::size_t range_count() const { return ranges_.size(); }

private:
    struct LastAccesses {
        Labels writers;
        Labels readers;

        friend bool operator==(const LastAccesses&, const LastAccesses&) = default;
    };
    /// By where each range starts; it ends where the next one does.
    using Ranges = std::map<MemoryPosition, LastAccesses>;

    Ranges::iterator holder_of(MemoryPosition position) { return std::prev(ranges_.upper_bound(position)); }
    /// Makes the region a whole number of ranges, and returns the first and the one past the last.
    std::pair<Ranges::iterator, Ranges::iterator> isolate(const MemoryRegion& region);
    /// Makes the region one range, with all that its ranges knew.
    void merge(const MemoryRegion& region);
    LastAccesses summary_of(const MemoryRegion& region);
    void bound(Labels& labels) const;

    Rules rules_;
    Ranges ranges_{{MemoryPosition{}, LastAccesses{}}};
};

}  // namespace ingot
