#include "backend/buffers.hpp"

#include "backend/submission.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <utility>

namespace ingot {
namespace {

/// Gives the record a handle and, unless it is for readback, a slot. `finish` runs under the same lock.
template <class Finish>
BufferHandle add_record(DeviceCore& device, std::unique_ptr<BufferRecord> record, const Finish& finish) {
    const bool needs_slot = record->storage->kind != BufferKind::readback;
    for (;;) {
        std::vector<Ticket> blockers;
        {
            const DeviceLock lock(device);
            device.check_alive();
            if (needs_slot && device.slots.counts().free == 0) {
                device.poll();
            }
            if (!needs_slot || device.slots.counts().free != 0) {
                finish(*record);
                record->index = needs_slot ? device.slots.acquire(*record) : BindlessIndex{};
                BufferRecord& added = *record;
                added.handle = device.buffers.insert(std::move(record));
                return added.handle;
            }
            if (device.slots.retiring() == 0) {
                device.signal(SignalKind::out_of_slots,
                              {ErrorCode::out_of_slots,
                               fmt::format("no slot for {}: all {} bindless slots hold live buffers and views",
                                           record->describe(), device.slots.counts().limit)});
            }
            blockers = device.last_tickets();
        }
        device.wait(blockers);
    }
}

/// A buffer's record, with no memory yet.
std::unique_ptr<BufferRecord> describe_buffer(const DeviceCore& device, const BufferDesc& desc) {
    auto record = std::make_unique<BufferRecord>();
    record->name = desc.name;
    record->stride = desc.stride;
    record->storage = std::make_shared<Storage>();
    Storage& storage = *record->storage;
    storage.size = desc.size;
    storage.capacity = std::max(desc.size, desc.capacity);
    storage.least_capacity = desc.capacity;
    storage.kind = desc.kind;
    storage.flags = desc.flags;
    check_buffer_size(device, storage.capacity);
    return record;
}

/// Needs the device's lock.
void zero_new_memory(DeviceCore& device, const Allocation& allocation, std::uint64_t size) {
    device.setup.work.fill(allocation.location(), align_up(size, 4), 0);
    device.setup.job.held.push_back(allocation.memory());
    ++device.setup.added;
}

void leave_set(DeviceCore& device, BufferRecord& buffer, SetRecord& set) {
    ++set.version;
    std::erase(buffer.sets, &set);
    buffer.storage->hazards.leave(set.hazards, device.timeline);
}

}  // namespace

void check_buffer_size(const DeviceCore& device, std::uint64_t size) {
    if (size > device.adapter.limits.max_buffer_bytes) {
        fail(ErrorCode::limit_exceeded, "a buffer of {} bytes is past the device's limit (max_buffer_bytes) of {}",
             size, device.adapter.limits.max_buffer_bytes);
    }
}

MemoryPool& pool_for(DeviceCore& device, BufferKind kind, BufferFlags flags) {
    return kind == BufferKind::readback || has_flag(flags, BufferFlags::host_visible) ? device.host_memory
                                                                                      : device.device_memory;
}

BufferHandle create_stand_in(DeviceCore& device, const BufferDesc& desc) {
    std::unique_ptr<BufferRecord> record = describe_buffer(device, desc);
    record->storage->allocation = allocate(device, device.scratch_memory, 1, record->describe());
    return add_record(device, std::move(record), [](BufferRecord&) {});
}

BufferHandle borrow_buffer(DeviceCore& device, const BufferDesc& desc, const std::shared_ptr<driver::Memory>& memory) {
    std::unique_ptr<BufferRecord> record = describe_buffer(device, desc);
    record->storage->allocation = device.device_memory.borrow(memory);
    return add_record(device, std::move(record), [](BufferRecord&) {});
}

BufferHandle create_buffer(DeviceCore& device, const BufferDesc& desc) {
    std::unique_ptr<BufferRecord> record = describe_buffer(device, desc);
    Storage& storage = *record->storage;
    storage.allocation =
        allocate(device, pool_for(device, desc.kind, desc.flags), storage.capacity, record->describe());
    const BufferHandle handle = add_record(device, std::move(record), [&](BufferRecord&) {
        if (!has_flag(desc.flags, BufferFlags::uninitialized)) {
            zero_new_memory(device, *storage.allocation, storage.capacity);
        }
    });
    flush_large_setup(device);
    return handle;
}

BufferHandle create_view(DeviceCore& device, BufferHandle parent, const ViewDesc& desc) {
    auto record = std::make_unique<BufferRecord>();
    locked(device, [&] {
        const BufferRecord& outer = *device.buffers.get(parent);
        const BufferSpan span = span_of(outer, desc.offset, desc.size);
        record->storage = outer.storage;
        record->name = desc.name.empty() ? outer.name : desc.name;
        record->stride = desc.stride != 0 ? desc.stride : outer.stride;
        record->is_view = true;
        record->offset = span.offset;
        record->view_size = record->view_capacity = span.size;
    });
    return add_record(device, std::move(record), [&](BufferRecord&) { device.buffers.get(parent); });
}

void destroy_buffer(DeviceCore& device, BufferHandle handle) {
    const DeviceLock lock(device);
    const std::unique_ptr<BufferRecord> record = device.buffers.take(handle);
    if (!record) {
        return;
    }
    ++device.epoch;
    Storage& storage = *record->storage;
    while (!record->sets.empty()) {
        record->sets.back()->members.erase(record.get());
        leave_set(device, *record, *record->sets.back());
    }
    if (record->index) {
        device.slots.retire(record->index);
    }
    if (const auto position = record->exposed_at) {
        storage.exposed[*position] = storage.exposed.back();
        storage.exposed[*position]->exposed_at = position;
        storage.exposed.pop_back();
        device.defer(std::move(record->storage), record->index);
        return;
    }
    // No shader knows this slot, so only the memory may have to wait.
    if (record->index) {
        device.slots.release(record->index);
    }
    if (storage.hazards.is_idle(device.timeline)) {
        device.released.push_back(std::move(record->storage));
    } else {
        device.defer(std::move(record->storage));
    }
}

bool overlap(DeviceCore& device, std::pair<BufferHandle, std::uint64_t> first,
             std::pair<BufferHandle, std::uint64_t> second, std::uint64_t size) {
    const DeviceLock lock(device);
    const BufferSpan a = span_of(*device.buffers.get(first.first), first.second, size);
    const BufferSpan b = span_of(*device.buffers.get(second.first), second.second, size);
    return a.storage == b.storage && a.range().overlaps(b.range());
}

void ensure_slot_table(DeviceCore& device) {
    if (locked(device, [&] { return device.slots.memory() != nullptr; })) {
        return;
    }
    const auto memory = allocate(device, device.scratch_memory, SlotTable::bytes, "the slot table");
    const DeviceLock lock(device);
    if (device.slots.memory() == nullptr) {
        zero_new_memory(device, *memory, SlotTable::bytes);
        device.slots.set_memory(memory);
    }
}

BindlessIndex expose_buffer(DeviceCore& device, BufferHandle handle) {
    ensure_slot_table(device);
    const BindlessIndex index = locked(device, [&] {
        BufferRecord& buffer = *device.buffers.get(handle);
        if (!buffer.index) {
            fail(ErrorCode::type_mismatch, "{} is for readback, so it has no bindless index", buffer.describe());
        }
        if (Storage& storage = *buffer.storage; !buffer.exposed_at) {
            buffer.exposed_at = storage.exposed.size();
            storage.exposed.push_back(&buffer);
            storage.version += std::exchange(storage.reachable, true) ? 0U : 1U;
            device.slots.stage(buffer.index, entry_of(buffer, storage.allocation->address(), storage.size));
            ++device.setup.added;
            ++device.epoch;
        }
        return buffer.index;
    });
    flush_large_setup(device);
    return index;
}

void destroy_resource_set(DeviceCore& device, ResourceSetHandle handle) {
    const DeviceLock lock(device);
    if (const std::unique_ptr<SetRecord> set = device.sets.take(handle)) {
        ++device.epoch;
        for (BufferRecord* member : set->members) {
            leave_set(device, *member, *set);
        }
    }
}

void change_set(DeviceCore& device, ResourceSetHandle handle, std::span<const BufferHandle> buffers, bool add) {
    const DeviceLock lock(device);
    SetRecord& set = *device.sets.get(handle);
    ++device.epoch;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
        explained([&] { device.buffers.get(buffers[i]); },
                  [&] { return fmt::format("buffer {} of {}", i, buffers.size()); });
    }
    for (const BufferHandle member : buffers) {
        BufferRecord& buffer = *device.buffers.get(member);
        if (add && set.members.insert(&buffer).second) {
            ++set.version;
            buffer.sets.push_back(&set);
            buffer.storage->hazards.join(set.hazards, device.timeline);
        } else if (!add && set.members.erase(&buffer) != 0) {
            leave_set(device, buffer, set);
        }
    }
}

}  // namespace ingot
