#include "backend/slot_table.hpp"

#include "support/failure.hpp"

#include <algorithm>

namespace ingot {

BindlessIndex SlotTable::acquire(ResourceRecord& resource) {
    // Letting freed slots rest keeps a stale index recognizable for longer than its 12 bits of generation would.
    constexpr std::size_t resting_slots = 1024;
    auto slot = static_cast<std::uint32_t>(slots_.size());
    if (free_.size() > resting_slots || slot > limit_) {
        slot = free_.front();
        free_.pop_front();
    } else {
        slots_.emplace_back();
    }
    slots_[slot].resource = &resource;
    return {slot | (slots_[slot].generation << BindlessIndex::slot_bits)};
}

void SlotTable::retire(BindlessIndex index) {
    Slot& slot = slots_[index.slot()];
    slot = {nullptr, (slot.generation + 1) % (1U << (32 - BindlessIndex::slot_bits))};
    ++retiring_;
}

void SlotTable::release(BindlessIndex index) {
    free_.push_back(index.slot());
    --retiring_;
}

const BufferRecord& SlotTable::buffer(BindlessIndex index) const {
    return static_cast<const BufferRecord&>(get(index, false));
}

const TextureRecord& SlotTable::texture(BindlessIndex index) const {
    return static_cast<const TextureRecord&>(get(index, true));
}

const ResourceRecord* SlotTable::find(BindlessIndex index) const {
    const Slot slot = index.slot() < slots_.size() ? slots_[index.slot()] : Slot{};
    return slot.resource != nullptr && slot.generation == index.generation() && slot.resource->exposed_at
               ? slot.resource
               : nullptr;
}

const ResourceRecord& SlotTable::get(BindlessIndex index, bool is_texture) const {
    if (!index) {
        fail(ErrorCode::null_handle, "the bindless index is null");
    }
    const char* noun = is_texture ? "texture" : "buffer";
    const ResourceRecord* resource = find(index);
    if (resource == nullptr) {
        fail(ErrorCode::stale_handle, "bindless index {:#x} names no live {} of this device", index.bits, noun);
    }
    if ((resource->storage->texels != nullptr) != is_texture) {
        fail(ErrorCode::type_mismatch, "it takes a {}, but bindless index {:#x} names {}", noun, index.bits,
             resource->describe());
    }
    return *resource;
}

void SlotTable::write_staged(Work& work) {
    write(staged_, work);
    staged_.clear();
}

void SlotTable::write(Changes& changes, Work& work) const {
    std::ranges::stable_sort(changes, {}, &Changes::value_type::first);
    std::vector<Entry> run;
    for (std::size_t i = 0; i < changes.size(); ++i) {
        const std::uint32_t slot = changes[i].first;
        const std::uint32_t next = i + 1 < changes.size() ? changes[i + 1].first : UINT32_MAX;
        if (next == slot) {
            continue;
        }
        run.push_back(changes[i].second);
        if (const auto [resource, generation] = slots_[slot]; resource != nullptr) {
            run.back().size |= std::uint64_t{slot_tag(resource->storage->texels != nullptr, generation)}
                               << Entry::size_bits;
        }
        if (next != slot + 1) {
            work.write(memory_->location() + ((slot + 1 - run.size()) * sizeof(Entry)), std::as_bytes(std::span(run)));
            run.clear();
        }
    }
}

SlotTable::Entry entry_of(const ResourceRecord& buffer, std::uint64_t address, std::uint64_t size) {
    if (!buffer.is_view) {
        return {address, size};
    }
    return buffer.offset + buffer.view_size <= size ? SlotTable::Entry{address + buffer.offset, buffer.view_size}
                                                    : SlotTable::Entry{};
}

}  // namespace ingot
