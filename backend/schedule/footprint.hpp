#pragma once

#include "backend/schedule/memory_access.hpp"

#include <array>
#include <span>
#include <vector>

namespace ingot {

/// All that a submission or a host access touches, as other submissions see it. The reads of one buffer usually become
/// one access that spans them all, and so do its writes. The owners must be alive while it is used.
class Footprint {
public:
    /// What the work does with the slot table. A reader follows the last clearing of stale entries.
    enum class Slots : std::uint8_t { unused, read, cleared };

    void clear() {
        accesses_.clear();
        slots_ = Slots::unused;
        reaches_anything_ = false;
    }

    void add(const MemoryAccess& access) {
        if (access.owner == nullptr) {
            reaches_anything_ = reaches_anything_ || access.region.is_everything();
            return;
        }
        const std::uint64_t key =
            reinterpret_cast<std::uintptr_t>(access.owner) + (2 * access.region.begin.space) + (access.writes ? 1 : 0);
        std::uint32_t& position = recent_[(key * 0x9e3779b97f4a7c15U) >> 58];
        if (position < accesses_.size() && is_alike(accesses_[position], access)) {
            accesses_[position].region.include(access.region);
            return;
        }
        position = static_cast<std::uint32_t>(accesses_.size());
        accesses_.push_back(access);
    }

    void add(TrackedMemory* owner, std::uint64_t address, std::uint64_t size, bool writes) {
        for_each_access(owner, address, size, writes, [&](const MemoryAccess& access) { add(access); });
    }

    void add(const Footprint& other) {
        accesses_.insert(accesses_.end(), other.accesses_.begin(), other.accesses_.end());
        reaches_anything_ = reaches_anything_ || other.reaches_anything_;
        add(other.slots_);
    }

    void add(Slots slots) { slots_ = std::max(slots_, slots); }

    /// Whether tracking it takes long enough to delay the GPU.
    bool is_large() const { return accesses_.size() >= 64; }

    /// Keeps later accesses from being merged with those so far, as is right for two allocations of one owner.
    void start_anew() { recent_.fill(UINT32_MAX); }

    /// Each has an owner.
    std::span<const MemoryAccess> accesses() const { return accesses_; }
    /// Whether the work may also read and write any other memory.
    bool reaches_anything() const { return reaches_anything_; }
    Slots slots() const { return slots_; }

private:
    static bool is_alike(const MemoryAccess& a, const MemoryAccess& b) {
        return a.owner == b.owner && a.writes == b.writes && a.region.begin.space == b.region.begin.space;
    }

    std::vector<MemoryAccess> accesses_;
    /// By a hash, where an access that is alike may be.
    std::array<std::uint32_t, 64> recent_{};
    bool reaches_anything_ = false;
    Slots slots_ = Slots::unused;
};

}  // namespace ingot
