#pragma once

#include "backend/hazards.hpp"
#include "backend/records.hpp"

#include <utility>
#include <vector>

namespace ingot {

/// The accesses that belong to no one buffer.
struct DeviceHazards {
    /// Work that may reach any memory.
    UseTracker undeclared;
    std::uint64_t undeclared_count = 0;
    /// Accesses to memory that several storages may stand for, by `Storage::shared_places`.
    UseTracker shared;
    /// Behind what was written by another way than its own storage, and behind anything at all.
    Suspects behind_unseen;
    Suspects behind_any;
};

/// All that one submission or host access touches. The device's lock must be held, and what it names must be alive.
class Footprint {
public:
    struct Touch {
        Storage* storage;
        ByteRange range;
        bool writes;
    };

    /// A host access follows undeclared work only if a shader could find its buffer.
    void reset(bool is_host);

    void touch(Storage& storage, ByteRange range, bool writes);
    void touch(const BufferSpan& span, bool writes) {
        if (span.size != 0) {
            touch(*span.storage, span.range(), writes);
        }
    }
    void touch(SetRecord& set, bool writes);
    /// For work that may read and write any memory.
    void touch_undeclared() { undeclared_ = true; }
    void add(const Footprint& other);

    std::span<const Touch> buffers() const { return buffers_; }
    std::span<const std::pair<SetRecord*, bool>> sets() const { return sets_; }
    bool is_undeclared() const { return undeclared_; }
    /// Whether it has touched, since the last call, memory that the device may also have at another address.
    bool take_twin_touch() { return std::exchange(touched_twin_, false); }

    /// Calls `visit(range, writes)` for each access to memory that several storages may stand for.
    template <class Visit>
    void for_each_shared(const Visit& visit) const {
        for (const Touch& touch : buffers_) {
            for (const std::uint64_t place : touch.storage->shared_places) {
                const std::uint64_t end = std::min(touch.range.end, touch.storage->extent());
                visit(ByteRange{place + std::min(touch.range.begin, end), place + end}, touch.writes);
            }
        }
        for (const auto& [set, writes] : sets_) {
            if (set->hazards.has_had_shared_member) {
                visit(ByteRange{}, writes);
            }
        }
    }
    /// Whether the work may reach this storage in any way.
    bool may_reach(const Storage& storage) const;

    /// Adds the tickets that this must follow. Some may be complete.
    void find_conflicts(const DeviceHazards& device, const Timeline& timeline, std::vector<Ticket>& tickets) const;
    void record(DeviceHazards& device, Ticket ticket, const Track& track, const Timeline& timeline) const;
    /// Takes the place of `record` for work that nothing has to follow.
    void count_writes() const;

    /// The submissions whose failure would spoil what this touches, and `own` unless it is zero.
    Suspects suspects(const DeviceHazards& device, const Timeline& timeline, TimelineValue own = 0) const;
    /// Makes them suspects of all that this writes.
    void pass_on_suspects(DeviceHazards& device, const Timeline& timeline, TimelineValue own) const;

    /// Adds the native memory of each buffer, and the image of each texture.
    void hold_memory(std::vector<Held>& held) const;

private:
    std::vector<Touch> buffers_;
    std::vector<std::pair<SetRecord*, bool>> sets_;
    bool undeclared_ = false;
    bool is_host_ = false;
    bool touched_twin_ = false;
};

}  // namespace ingot
