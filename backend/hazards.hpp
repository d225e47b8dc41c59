#pragma once

/// Which submitted work a new access must follow. Two accesses conflict when their bytes overlap and one writes.
/// The device's lock guards all of it.

#include "commands/timeline.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

namespace ingot {

struct ByteRange {
    std::uint64_t begin = 0;
    std::uint64_t end = std::numeric_limits<std::uint64_t>::max();

    bool overlaps(ByteRange other) const { return begin < other.end && other.begin < end; }
    bool contains(ByteRange other) const { return begin <= other.begin && other.end <= end; }
    void include(ByteRange other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
};

/// The unfinished accesses to one thing.
class UseTracker {
public:
    struct Use {
        Ticket ticket = 0;
        std::uint64_t track = 0;
        ByteRange range;
        bool writes = false;
    };

    void find_conflicts(ByteRange range, bool writes, std::vector<Ticket>& tickets) const;
    void record(Use use, const Timeline& timeline);
    /// Records all of `other`'s uses, as uses of `range`.
    void inherit(const UseTracker& other, const Timeline& timeline, ByteRange range = {});
    bool is_idle(const Timeline& timeline) const;

private:
    std::vector<Use> uses_;
};

struct SetHazards;

/// One allocation's accesses, which it shares with the resource sets that it is in.
class BufferHazards {
public:
    void find_conflicts(ByteRange range, bool writes, std::vector<Ticket>& tickets) const;
    void record(const UseTracker::Use& use, const Timeline& timeline);
    /// Each set that it is in, with how many of the buffer and its views are members.
    const std::vector<std::pair<SetHazards*, std::size_t>>& sets() const { return sets_; }
    /// Ignores its sets.
    bool is_idle(const Timeline& timeline) const { return uses_.is_idle(timeline); }

    /// Copies its unfinished accesses, its sets' included, to where its bytes are `range`.
    void share(UseTracker& shared, ByteRange range, const Timeline& timeline) const;

    /// For a write that no submission records.
    void count_write() { ++writes_; }
    /// Grows with every write, those through its sets included.
    std::uint64_t writes() const;

    /// A buffer and its views each join by themselves, and the allocation stays in until all have left.
    void join(SetHazards& set, const Timeline& timeline);
    void leave(SetHazards& set, const Timeline& timeline);

private:
    UseTracker uses_;
    std::vector<std::pair<SetHazards*, std::size_t>> sets_;
    std::uint64_t writes_ = 0;
};

/// A resource set's accesses. Using the set costs the same however many members it has.
struct SetHazards {
    void find_conflicts(bool writes, std::vector<Ticket>& tickets) const;

    /// Work that declared the set.
    UseTracker uses;
    /// Work that reached a member in another way.
    UseTracker member_uses;
    /// How many of `uses` have written.
    std::uint64_t write_count = 0;
    /// Whether a member has had `Storage::shared_places`. A use of the set then counts as one of all such memory.
    bool has_had_shared_member = false;
    /// How many allocations it shares with each other set.
    std::unordered_map<SetHazards*, std::size_t> overlaps;
};

}  // namespace ingot
