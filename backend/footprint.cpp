#include "backend/footprint.hpp"

#include <algorithm>

namespace ingot {

void Footprint::reset(bool is_host) {
    buffers_.clear();
    sets_.clear();
    undeclared_ = false;
    opaque_ = false;
    for_host_ = false;
    is_host_ = is_host;
}

void Footprint::touch(Storage& storage, ByteRange range, bool writes) {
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
    if (other.undeclared_) {
        touch_undeclared(other.opaque_);
    }
}

void Footprint::find_conflicts(const DeviceHazards& device, std::vector<Ticket>& tickets) const {
    for (const Touch& touch : buffers_) {
        touch.storage->hazards.find_conflicts(touch.range, touch.writes, tickets);
        if (is_host_ && touch.storage->reachable) {
            device.undeclared.find_conflicts({}, true, tickets);
        }
    }
    for (const auto& [set, writes] : sets_) {
        set->hazards.find_conflicts(writes, tickets);
    }
    if (for_host_) {
        device.undeclared.find_conflicts({}, true, tickets);
    }
    if (undeclared_) {
        device.host.find_conflicts({}, true, tickets);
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
    if (undeclared_) {
        device.undeclared.record({ticket, track.id, {}, true}, timeline);
        ++device.undeclared_count;
    }
    if (is_host_ || for_host_) {
        device.host.record({ticket, track.id, {}, true}, timeline);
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
