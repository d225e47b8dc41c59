#include "backend/resources/slot_table.hpp"

#include "support/failure.hpp"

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

void SlotTable::retire(BindlessIndex index, std::uint64_t deferral) {
    Slot& slot = slots_[index.slot()];
    slot = {nullptr, (slot.generation + 1) % (1U << (32 - BindlessIndex::slot_bits))};
    if (deferral == 0) {
        free_.push_back(index.slot());
    } else {
        retiring_.emplace_back(deferral, index.slot());
    }
}

void SlotTable::reclaim(std::uint64_t collected) {
    for (; !retiring_.empty() && retiring_.front().first <= collected; retiring_.pop_front()) {
        free_.push_back(retiring_.front().second);
    }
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

void SlotTable::write_entry(Work& work, const ResourceRecord& resource, SlotEntry entry) const {
    const std::uint64_t tag = slot_tag(resource.storage->texels != nullptr, resource.index.generation());
    work.write_record(entry_location(resource.index), {entry.address, entry.size | (tag << SlotEntry::size_bits)});
}

SlotEntry entry_of(const ResourceRecord& buffer, std::uint64_t address, std::uint64_t size) {
    if (!buffer.is_view) {
        return {address, size};
    }
    return buffer.offset + buffer.view_size <= size ? SlotEntry{address + buffer.offset, buffer.view_size}
                                                    : SlotEntry{};
}

}  // namespace ingot
