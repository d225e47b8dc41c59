#pragma once

/// Bindless slots, and the entries that shaders find them by. It changes under both locks, and can be read under
/// either.

#include "backend/resources/records.hpp"
#include "slang/ir/shared_records.hpp"

#include <deque>
#include <memory>
#include <vector>

namespace ingot {

class SlotTable {
public:
    /// Every index that a handle can hold has an entry, whatever the limit.
    static constexpr std::uint64_t bytes = sizeof(SlotEntry) << BindlessIndex::slot_bits;

    explicit SlotTable(std::uint32_t limit) : limit_(limit) {}

    SlotCounts counts() const {
        return {limit_, limit_ - static_cast<std::uint32_t>(slots_.size() - 1 - free_.size())};
    }
    /// Whether some slot will be free once submitted work retires.
    bool has_retiring() const { return !retiring_.empty(); }

    /// There must be a free slot.
    BindlessIndex acquire(ResourceRecord& resource);
    /// Kills the index. The slot is free once the scheduler has collected this deferral, or at once if it is zero.
    void retire(BindlessIndex index, std::uint64_t deferral);
    void reclaim(std::uint64_t collected);
    /// Throws unless the index is a live buffer's, or a live texture's.
    const BufferRecord& buffer(BindlessIndex index) const;
    const TextureRecord& texture(BindlessIndex index) const;
    /// Null unless it is either.
    const ResourceRecord* find(BindlessIndex index) const;

    /// The table on the device. It is made on first need, and never moves.
    const Allocation* memory() const { return memory_.get(); }
    void set_memory(std::shared_ptr<Allocation> memory) { memory_ = std::move(memory); }
    driver::Location entry_location(BindlessIndex index) const {
        return memory_->location() + (index.slot() * sizeof(SlotEntry));
    }
    void write_entry(Work& work, const ResourceRecord& resource, SlotEntry entry) const;

private:
    struct Slot {
        ResourceRecord* resource = nullptr;
        std::uint32_t generation = 0;
    };

    const ResourceRecord& get(BindlessIndex index, bool is_texture) const;

    std::uint32_t limit_;
    /// Slot 0 is the null handle's.
    std::vector<Slot> slots_{1};
    std::deque<std::uint32_t> free_;
    std::deque<std::pair<std::uint64_t, std::uint32_t>> retiring_;
    std::shared_ptr<Allocation> memory_;
};

/// The buffer's entry if its storage were at `address` with `size` bytes. A view that does not fit is empty.
SlotEntry entry_of(const ResourceRecord& buffer, std::uint64_t address, std::uint64_t size);

}  // namespace ingot
