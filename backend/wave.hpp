#pragma once

#include "backend/hazards.hpp"

#include <algorithm>
#include <vector>

namespace ingot {

/// The device addresses that the operations since the last barrier read and write.
class Wave {
public:
    bool conflicts(ByteRange range, bool writes) const {
        return overlaps(writes_, range) || (writes && overlaps(reads_, range));
    }

    void add(ByteRange range, bool writes) {
        std::vector<ByteRange>& ranges = writes ? writes_ : reads_;
        const auto first = std::ranges::lower_bound(ranges, range.begin, {}, &ByteRange::end);
        const auto last = std::ranges::upper_bound(first, ranges.end(), range.end, {}, &ByteRange::begin);
        if (first == last) {
            ranges.insert(first, range);
            return;
        }
        first->include(range);
        first->include(*(last - 1));
        ranges.erase(first + 1, last);
    }

    void clear() {
        reads_.clear();
        writes_.clear();
    }

private:
    static bool overlaps(const std::vector<ByteRange>& ranges, ByteRange range) {
        const auto candidate = std::ranges::upper_bound(ranges, range.begin, {}, &ByteRange::end);
        return candidate != ranges.end() && candidate->overlaps(range);
    }

    /// Sorted, and apart from each other.
    std::vector<ByteRange> reads_;
    std::vector<ByteRange> writes_;
};

}  // namespace ingot
