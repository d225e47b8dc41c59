#include "backend/buffers.hpp"

#include "backend/resources.hpp"
#include "backend/shared_memory.hpp"
#include "backend/submission.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <utility>

namespace ingot {
namespace {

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

/// It has an allocation to itself, since that is what is exported.
std::shared_ptr<Allocation> allocate_shareable(DeviceCore& device, const BufferRecord& buffer) {
    if (&pool_for(device, buffer.storage->kind, buffer.storage->flags) != &device.device_memory) {
        fail(ErrorCode::invalid_argument, "{} cannot be both shareable and in host memory", buffer.describe());
    }
    check_can_share(device, buffer);
    const std::uint64_t size = shared_size(buffer.storage->capacity);
    std::shared_ptr<driver::Memory> memory;
    with_memory(device, size, buffer.describe(), [&] {
        const Held charge = device.device_memory.charge(size);
        memory = with_owner(unwrap(device.native->allocate({.size = size, .shareable = true})), charge);
    });
    return device.device_memory.borrow(memory);
}

}  // namespace

std::uint64_t shared_size(std::uint64_t capacity) {
    return align_up(std::max<std::uint64_t>(capacity, 1), MemoryPool::alignment);
}

std::shared_ptr<driver::Memory> with_owner(std::unique_ptr<driver::Memory> memory, Held owner) {
    const auto both =
        std::make_shared<std::pair<Held, std::unique_ptr<driver::Memory>>>(std::move(owner), std::move(memory));
    return {both, both->second.get()};
}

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

BufferHandle borrow_buffer(DeviceCore& device, const BufferDesc& desc, const std::shared_ptr<driver::Memory>& memory,
                           std::uint64_t offset, const SharedMemory* imported) {
    std::unique_ptr<BufferRecord> record = describe_buffer(device, desc);
    record->storage->allocation = device.device_memory.borrow(memory, offset);
    record->storage->is_fixed = true;
    return add_record(device, std::move(record), [&](BufferRecord& buffer) {
        if (imported == nullptr) {
            note_native(device, *buffer.storage);
        } else {
            note_file(device, *buffer.storage, *imported);
            add_shared_storage(device, buffer.storage);
        }
    });
}

BufferHandle create_buffer(DeviceCore& device, const BufferDesc& desc) {
    std::unique_ptr<BufferRecord> record = describe_buffer(device, desc);
    Storage& storage = *record->storage;
    storage.is_fixed = has_flag(desc.flags, BufferFlags::shareable);
    storage.allocation = storage.is_fixed ? allocate_shareable(device, *record)
                                          : allocate(device, pool_for(device, desc.kind, desc.flags), storage.capacity,
                                                     record->describe());
    const BufferHandle handle = add_record(device, std::move(record), [&](BufferRecord& buffer) {
        if (storage.is_fixed) {
            add_shared_storage(device, buffer.storage);
        }
        if (!has_flag(desc.flags, BufferFlags::uninitialized)) {
            zero_new_memory(device, *storage.allocation, storage.capacity);
            add_first_use(device, storage);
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
    if (const std::unique_ptr<BufferRecord> record = device.buffers.take(handle)) {
        retire_record(device, *record);
    }
}

bool overlap(DeviceCore& device, std::pair<BufferHandle, std::uint64_t> first,
             std::pair<BufferHandle, std::uint64_t> second, std::uint64_t size) {
    const DeviceLock lock(device);
    const BufferSpan a = span_of(*device.buffers.get(first.first), first.second, size);
    const BufferSpan b = span_of(*device.buffers.get(second.first), second.second, size);
    return a.storage == b.storage && a.range().overlaps(b.range());
}

NativeBuffer give_out_buffer(DeviceCore& device, BufferHandle handle) {
    const std::shared_ptr<Storage> storage = locked(device, [&] { return device.buffers.get(handle)->storage; });
    const std::scoped_lock turn(storage->resize_mutex);
    unwrap(storage->allocation->memory()->open_to_peers());
    const DeviceLock lock(device);
    const BufferSpan span = span_of(*device.buffers.get(handle), 0, to_end);
    note_native(device, *storage);
    return driver::Range{span.location(), span.size}.native();
}

void ensure_slot_table(DeviceCore& device) {
    if (locked(device, [&] { return device.slots.memory() != nullptr; })) {
        return;
    }
    // Mesa 26's lavapipe runs a loop's body once more when every thread has left it, and still does the loads that they
    // share. So that a walk along handles survives its end, the null handle there leads to zeros behind the table.
    const std::uint64_t null_bytes = device.adapter.type == AdapterType::cpu ? 65536 : 0;
    const std::uint64_t bytes = SlotTable::bytes + null_bytes;
    const auto memory = allocate(device, device.scratch_memory, bytes, "the slot table");
    const DeviceLock lock(device);
    if (device.slots.memory() == nullptr) {
        zero_new_memory(device, *memory, bytes);
        device.slots.set_memory(memory);
        if (null_bytes != 0) {
            device.slots.stage(BindlessIndex{}, {.address = memory->address() + SlotTable::bytes});
        }
    }
}

BindlessIndex expose_buffer(DeviceCore& device, BufferHandle handle) {
    ensure_slot_table(device);
    const BindlessIndex index = locked(device, [&] {
        BufferRecord& buffer = *device.buffers.get(handle);
        if (!buffer.index) {
            fail(ErrorCode::type_mismatch, "{} is for readback, so it has no bindless index", buffer.describe());
        }
        expose_record(device, buffer, entry_of(buffer, buffer.storage->allocation->address(), buffer.storage->size));
        return buffer.index;
    });
    flush_large_setup(device);
    return index;
}

}  // namespace ingot
