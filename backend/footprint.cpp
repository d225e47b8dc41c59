#include "backend/footprint.hpp"

#include <algorithm>

namespace ingot {

void Footprint::reset(bool is_host) {
    buffers_.clear();
    sets_.clear();
    undeclared_ = false;
    is_host_ = is_host;
    touched_twin_ = false;
}

void Footprint::touch(Storage& storage, ByteRange range, bool writes) {
    touched_twin_ = touched_twin_ || storage.may_have_twin;
    std::size_t& position = storage.touch_positions[static_cast<std::size_t>(writes)];
    if (position < buffers_.size() && buffers_[position].storage == &storage && buffers_[position].writes == writes) {
        buffers_[position].range.include(range);
        return;
    }
    position = buffers_.size();
    buffers_.push_back({&storage, range, writes});
}

void Footprint::touch(SetRecord& set, bool writes) {
    if (const std::pair use(&set, writes); std::ranges::find(sets_, use) == sets_.end()) {
        sets_.push_back(use);
    }
}

void Footprint::add(const Footprint& other) {
    for (const Touch& each : other.buffers_) {
        touch(*each.storage, each.range, each.writes);
    }
    for (const auto& [set, writes] : other.sets_) {
        touch(*set, writes);
    }
    undeclared_ = undeclared_ || other.undeclared_;
}

bool Footprint::may_reach(const Storage& storage) const {
    const auto holds_it = [&](const auto& use) {
        return std::ranges::any_of(storage.hazards.sets(),
                                   [&](const auto& each) { return each.first == &use.first->hazards; });
    };
    return (undeclared_ && storage.reachable) || std::ranges::count(buffers_, &storage, &Touch::storage) != 0 ||
           std::ranges::any_of(sets_, holds_it);
}

void Footprint::find_conflicts(const DeviceHazards& device, const Timeline& timeline,
                               std::vector<Ticket>& tickets) const {
    bool follows_undeclared = !is_host_ && (!buffers_.empty() || !sets_.empty());
    for (const Touch& touch : buffers_) {
        touch.storage->hazards.find_conflicts(touch.range, touch.writes, tickets);
        follows_undeclared = follows_undeclared || touch.storage->reachable;
    }
    for (const auto& [set, writes] : sets_) {
        set->hazards.find_conflicts(writes, tickets);
    }
    for_each_shared([&](ByteRange range, bool writes) { device.shared.find_conflicts(range, writes, tickets); });
    if (follows_undeclared) {
        device.undeclared.find_conflicts({}, true, tickets);
    }
    if (undeclared_) {
        for (const auto& track : timeline.busy_tracks()) {
            tickets.push_back(track->in_flight.back());
        }
    }
}

void Footprint::record(DeviceHazards& device, Ticket ticket, const Track& track, const Timeline& timeline) const {
    for (const Touch& touch : buffers_) {
        touch.storage->hazards.record({ticket, track.id, touch.range, touch.writes}, timeline);
    }
    for (const auto& [set, writes] : sets_) {
        set->hazards.uses.record({ticket, track.id, {}, writes}, timeline);
        set->hazards.write_count += writes ? 1 : 0;
    }
    for_each_shared(
        [&](ByteRange range, bool writes) { device.shared.record({ticket, track.id, range, writes}, timeline); });
    if (undeclared_) {
        device.undeclared.record({ticket, track.id, {}, true}, timeline);
        ++device.undeclared_count;
    }
}

Suspects Footprint::suspects(const DeviceHazards& device, const Timeline& timeline, TimelineValue own) const {
    const TimelineValue cleared = timeline.cleared_value();
    std::vector<const Suspects*> parts;
    const auto add = [&](const Suspects& part) {
        if (part.last() > cleared && (parts.empty() || parts.back()->values().data() != part.values().data())) {
            parts.push_back(&part);
        }
    };
    bool sees_unseen = false;
    for (const Touch& touch : buffers_) {
        add(touch.storage->suspects);
        sees_unseen = sees_unseen || touch.storage->reachable || !touch.storage->shared_places.empty();
    }
    if (const bool sees_all = undeclared_ || !sets_.empty(); sees_all || sees_unseen) {
        add(sees_all ? device.behind_any : device.behind_unseen);
    }
    return Suspects::join(std::move(parts), timeline, own);
}

void Footprint::pass_on_suspects(DeviceHazards& device, const Timeline& timeline, TimelineValue own) const {
    if (own == 0 && device.behind_any.last() <= timeline.cleared_value()) {
        return;
    }
    const Suspects behind = suspects(device, timeline, own);
    bool writes_unseen = undeclared_ || std::ranges::any_of(sets_, [](const auto& use) { return use.second; });
    for (const Touch& touch : buffers_) {
        if (touch.writes) {
            touch.storage->suspects = behind;
            writes_unseen = writes_unseen || !touch.storage->shared_places.empty();
        }
    }
    if (writes_unseen) {
        device.behind_unseen = Suspects::join({&device.behind_unseen, &behind}, timeline);
    }
    if (own != 0) {
        device.behind_any = Suspects::join({&device.behind_any}, timeline, own);
    }
}

void Footprint::count_writes() const {
    for (const Touch& touch : buffers_) {
        if (touch.writes) {
            touch.storage->hazards.count_write();
        }
    }
}

void Footprint::hold_memory(std::vector<Held>& held) const {
    for (const Touch& touch : buffers_) {
        if (const auto& memory = touch.storage->allocation->memory(); held.empty() || held.back() != memory) {
            held.push_back(memory);
        }
        if (touch.storage->texels) {
            held.push_back(touch.storage->texels);
        }
    }
}

}  // namespace ingot
