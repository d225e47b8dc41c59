#include "backend/schedule/use_tracker.hpp"

#include <algorithm>

namespace ingot {

UseTracker::UseTracker(const Timeline& timeline)
    : timeline_(timeline),
      history_({.shorten = [this](std::vector<Ticket>& tickets) { shorten(tickets); },
                .most_labels = 8,
                .most_ranges = 256}) {}

void UseTracker::shorten(std::vector<Ticket>& tickets) const {
    std::erase_if(tickets, [&](Ticket ticket) { return timeline_.is_complete(ticket); });
    const auto lane_of = [&](Ticket ticket) { return timeline_.track_of(ticket).get(); };
    std::ranges::sort(tickets, std::greater(), [&](Ticket ticket) { return std::pair(lane_of(ticket), ticket); });
    tickets.erase(std::ranges::unique(tickets, {}, lane_of).begin(), tickets.end());
}

void UseTracker::find_conflicts(const Footprint& footprint, User user, std::vector<Ticket>& tickets) {
    catch_up();
    bool follows_undeclared = false;
    for (const MemoryAccess& access : footprint.accesses()) {
        history_.find_conflicts(access, tickets);
        follows_undeclared =
            follows_undeclared || user == User::gpu || access.owner->reachable || access.owner->is_known_outside;
    }
    if (follows_undeclared && last_undeclared_ != 0) {
        tickets.push_back(last_undeclared_);
    }
    if (footprint.slots() == Footprint::Slots::cleared) {
        tickets.insert(tickets.end(), stale_entry_users_.begin(), stale_entry_users_.end());
    } else if (footprint.slots() == Footprint::Slots::read && last_clearing_ != 0) {
        tickets.push_back(last_clearing_);
    }
    if (footprint.reaches_anything()) {
        for (const auto& track : timeline_.busy_tracks()) {
            tickets.push_back(track->in_flight.back());
        }
    }
}

void UseTracker::record(const Footprint& footprint, User user, Ticket ticket, TimelineValue fallible) {
    catch_up();
    if (ticket != 0 && footprint.is_large()) {
        late_accesses_.assign(footprint.accesses().begin(), footprint.accesses().end());
        late_ticket_ = ticket;
    }
    for (const MemoryAccess& access : footprint.accesses()) {
        if (access.writes) {
            ++access.owner->write_count;
        }
        if (ticket != 0 && late_accesses_.empty()) {
            history_.record(access, ticket);
        }
        if (ticket != 0 && user == User::host) {
            shorten(access.owner->host_tickets);
            access.owner->host_tickets.push_back(ticket);
        }
    }
    if (footprint.reaches_anything()) {
        last_undeclared_ = ticket;
        ++undeclared_count_;
    }
    if (footprint.slots() == Footprint::Slots::read) {
        last_slot_reader_ = ticket;
    } else if (footprint.slots() == Footprint::Slots::cleared) {
        stale_entry_users_.clear();
        last_clearing_ = ticket;
    }
    if (fallible != 0 || behind_any_.last() > timeline_.cleared_value()) {
        pass_on_suspects(footprint, fallible);
    }
    compact_if_due();
}

void UseTracker::add_stale_entry_users(std::span<const Ticket> tickets) {
    stale_entry_users_.insert(stale_entry_users_.end(), tickets.begin(), tickets.end());
    shorten(stale_entry_users_);
}

void UseTracker::catch_up() {
    if (late_accesses_.empty()) {
        return;
    }
    for (const MemoryAccess& access : late_accesses_) {
        history_.record(access, late_ticket_);
    }
    late_accesses_.clear();
    compact_if_due();
}

void UseTracker::compact_if_due() {
    if (history_.range_count() >= next_compaction_) {
        history_.compact();
        next_compaction_ = (2 * history_.range_count()) + 128;
    }
}

Suspects UseTracker::suspects(const Footprint& footprint, TimelineValue own) const {
    const TimelineValue cleared = timeline_.cleared_value();
    std::vector<const Suspects*> parts;
    const auto add = [&](const Suspects& part) {
        if (part.last() > cleared && (parts.empty() || parts.back()->values().data() != part.values().data())) {
            parts.push_back(&part);
        }
    };
    bool sees_all = footprint.reaches_anything();
    bool sees_unseen = false;
    for (const MemoryAccess& access : footprint.accesses()) {
        const TrackedMemory& owner = *access.owner;
        add(owner.suspects);
        sees_all = sees_all || owner.is_group;
        sees_unseen = sees_unseen || owner.reachable || owner.is_known_outside;
    }
    if (sees_all || sees_unseen) {
        add(sees_all ? behind_any_ : behind_unseen_);
    }
    return Suspects::join(std::move(parts), timeline_, own);
}

void UseTracker::pass_on_suspects(const Footprint& footprint, TimelineValue own) {
    const Suspects behind = suspects(footprint, own);
    bool writes_unseen = footprint.reaches_anything();
    for (const MemoryAccess& access : footprint.accesses()) {
        if (access.writes) {
            access.owner->suspects = behind;
            writes_unseen = writes_unseen || access.owner->is_group || access.owner->is_known_outside;
        }
    }
    if (writes_unseen) {
        behind_unseen_ = Suspects::join({&behind_unseen_, &behind}, timeline_);
    }
    if (own != 0) {
        behind_any_ = Suspects::join({&behind_any_}, timeline_, own);
    }
}

}  // namespace ingot
