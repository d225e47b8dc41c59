#pragma once

/// Bindless slots, and the entries that shaders find them by. The device's lock guards it.

#include "backend/records.hpp"
#include "backend/work.hpp"
#include "slang/ir/shared_records.hpp"

#include <deque>
#include <memory>
#include <vector>

namespace ingot {

class SlotTable {
public:
    using Entry = SlotEntry;
    /// Every index that a handle can hold has an entry, whatever the limit.
    static constexpr std::uint64_t bytes = sizeof(Entry) << BindlessIndex::slot_bits;

    explicit SlotTable(std::uint32_t limit) : limit_(limit) {}

    SlotCounts counts() const {
        return {limit_, limit_ - static_cast<std::uint32_t>(slots_.size() - 1 - free_.size())};
    }
    /// How many slots will be free once submitted work retires.
    std::uint32_t retiring() const { return retiring_; }

    /// There must be a free slot.
    BindlessIndex acquire(ResourceRecord& resource);
    /// Kills the index. The slot is not free until `release`.
    void retire(BindlessIndex index);
    void release(BindlessIndex index);
    /// Throws unless the index is a live buffer's, or a live texture's.
    const BufferRecord& buffer(BindlessIndex index) const;
    const TextureRecord& texture(BindlessIndex index) const;
    /// Null unless it is either.
    const ResourceRecord* find(BindlessIndex index) const;

    /// The table on the device. It is made on first need, and never moves.
    const Allocation* memory() const { return memory_.get(); }
    void set_memory(std::shared_ptr<Allocation> memory) { memory_ = std::move(memory); }

    /// Notes a change that no submitted work can see, for `write_staged`.
    void stage(BindlessIndex index, Entry entry) { staged_.emplace_back(index.slot(), entry); }
    std::size_t staged() const { return staged_.size(); }
    void write_staged(Work& work);

    /// Slots with their new entries; the last for a slot wins.
    using Changes = std::vector<std::pair<std::uint32_t, Entry>>;
    void write(Changes& changes, Work& work) const;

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
    std::uint32_t retiring_ = 0;
    std::shared_ptr<Allocation> memory_;
    Changes staged_;
};

/// The buffer's entry if its storage were at `address` with `size` bytes. A view that does not fit is empty.
SlotTable::Entry entry_of(const ResourceRecord& buffer, std::uint64_t address, std::uint64_t size);

}  // namespace ingot
