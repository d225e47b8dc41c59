#pragma once

#include "backend/hazards.hpp"
#include "backend/records.hpp"

#include <vector>

namespace ingot {

/// The accesses that belong to no one buffer.
struct DeviceHazards {
    /// Dispatches that resolve handles and declare no set.
    UseTracker undeclared;
    std::uint64_t undeclared_count = 0;
    /// Host operations that had to queue behind other work.
    UseTracker host;
};

/// All that one submission or host access touches. The device's lock must be held, and what it names must be alive.
class Footprint {
public:
    struct Touch {
        Storage* storage;
        ByteRange range;
        bool writes;
    };

    /// A host access also follows undeclared work, if a handle could lead to its buffer.
    void reset(bool is_host);

    void touch(Storage& storage, ByteRange range, bool writes);
    void touch(const BufferSpan& span, bool writes) {
        if (span.size != 0) {
            touch(*span.storage, span.range(), writes);
        }
    }
    void touch(SetRecord& set, bool writes);
    /// `opaque` says that not even its parameters' types limit what the work may reach.
    void touch_undeclared(bool opaque) {
        undeclared_ = true;
        opaque_ = opaque_ || opaque;
    }
    /// Makes a submission count as a host access too, for a write that it carries for the host.
    void touch_for_host(const Storage& storage) { for_host_ = for_host_ || storage.reachable; }
    void add(const Footprint& other);

    std::span<const Touch> buffers() const { return buffers_; }
    std::span<const std::pair<SetRecord*, bool>> sets() const { return sets_; }
    bool is_opaque() const { return opaque_; }

    /// Adds the tickets that this must follow. Some may be complete.
    void find_conflicts(const DeviceHazards& device, std::vector<Ticket>& tickets) const;
    void record(DeviceHazards& device, Ticket ticket, const Track& track, const Timeline& timeline) const;
    /// Takes the place of `record` for work that nothing has to follow.
    void count_writes() const;
    /// Adds the native memory of each buffer, and the image of each texture.
    void hold_memory(std::vector<Held>& held) const;

private:
    std::vector<Touch> buffers_;
    std::vector<std::pair<SetRecord*, bool>> sets_;
    bool undeclared_ = false;
    bool opaque_ = false;
    bool is_host_ = false;
    bool for_host_ = false;
};

}  // namespace ingot
