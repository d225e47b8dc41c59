#include "backend/hazards.hpp"

#include <algorithm>

namespace ingot {

void UseTracker::find_conflicts(ByteRange range, bool writes, std::vector<Ticket>& tickets) const {
    for (const Use& use : uses_) {
        if ((writes || use.writes) && use.range.overlaps(range)) {
            tickets.push_back(use.ticket);
        }
    }
}

void UseTracker::record(Use use, const Timeline& timeline) {
    // Past this many, a track's uses merge. That can add an ordering, but never lose one.
    constexpr std::size_t separate_uses = 16;
    const bool crowded = uses_.size() >= separate_uses;
    std::erase_if(uses_, [&](const Use& old) {
        if (timeline.is_complete(old.ticket)) {
            return true;
        }
        if (old.track != use.track) {
            return false;
        }
        if (crowded && old.writes == use.writes) {
            use.range.include(old.range);
            use.ticket = std::max(use.ticket, old.ticket);
        }
        return old.ticket <= use.ticket && use.range.contains(old.range) && (use.writes || !old.writes);
    });
    uses_.push_back(use);
}

void UseTracker::inherit(const UseTracker& other, const Timeline& timeline, ByteRange range) {
    for (const Use& use : other.uses_) {
        if (!timeline.is_complete(use.ticket)) {
            record({use.ticket, use.track, range, use.writes}, timeline);
        }
    }
}

bool UseTracker::is_idle(const Timeline& timeline) const {
    return std::ranges::all_of(uses_, [&](const Use& use) { return timeline.is_complete(use.ticket); });
}

void BufferHazards::find_conflicts(ByteRange range, bool writes, std::vector<Ticket>& tickets) const {
    uses_.find_conflicts(range, writes, tickets);
    for (const auto& [set, count] : sets_) {
        set->uses.find_conflicts({}, writes, tickets);
    }
}

void BufferHazards::record(const UseTracker::Use& use, const Timeline& timeline) {
    uses_.record(use, timeline);
    writes_ += use.writes ? 1 : 0;
    for (const auto& [set, count] : sets_) {
        set->member_uses.record({use.ticket, use.track, {}, use.writes}, timeline);
    }
}

void BufferHazards::share(UseTracker& shared, ByteRange range, const Timeline& timeline) const {
    shared.inherit(uses_, timeline, range);
    for (const auto& [set, count] : sets_) {
        shared.inherit(set->uses, timeline, range);
        set->has_had_shared_member = true;
    }
}

std::uint64_t BufferHazards::writes() const {
    std::uint64_t all = writes_;
    for (const auto& [set, count] : sets_) {
        all += set->write_count;
    }
    return all;
}

void BufferHazards::join(SetHazards& set, const Timeline& timeline) {
    const auto membership = std::ranges::find(sets_, &set, [](const auto& each) { return each.first; });
    if (membership != sets_.end()) {
        ++membership->second;
        return;
    }
    set.member_uses.inherit(uses_, timeline);
    for (const auto& [other, count] : sets_) {
        ++set.overlaps[other];
        ++other->overlaps[&set];
    }
    sets_.emplace_back(&set, 1);
}

void BufferHazards::leave(SetHazards& set, const Timeline& timeline) {
    const auto membership = std::ranges::find(sets_, &set, [](const auto& each) { return each.first; });
    if (--membership->second != 0) {
        return;
    }
    sets_.erase(membership);
    writes_ += set.write_count;
    uses_.inherit(set.uses, timeline);
    for (const auto& [other, count] : sets_) {
        other->member_uses.inherit(set.uses, timeline);
        --other->overlaps[&set];
        if (--set.overlaps[other] == 0) {
            set.overlaps.erase(other);
            other->overlaps.erase(&set);
        }
    }
}

void SetHazards::find_conflicts(bool writes, std::vector<Ticket>& tickets) const {
    uses.find_conflicts({}, writes, tickets);
    member_uses.find_conflicts({}, writes, tickets);
    for (const auto& [other, count] : overlaps) {
        other->uses.find_conflicts({}, writes, tickets);
    }
}

}  // namespace ingot
