#include "backend/resize.hpp"

#include "backend/buffers.hpp"
#include "backend/submission.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Makes the job order itself against all work on the storage, and write the changed entries.
void change_entries(DeviceCore& device, Storage& storage, SlotTable::Changes changes, Job& job) {
    job.footprint.touch(storage, {}, true);
    if (job.work == &device.setup.work) {
        // Staged entries are written last, and one of them may be an older entry of the same slot.
        for (const auto& [slot, entry] : changes) {
            device.slots.stage({slot}, entry);
        }
    } else if (job.work != nullptr) {
        device.slots.write(changes, *job.work);
    }
}

SlotTable::Changes entries_of(const Storage& storage, std::uint64_t address, std::uint64_t size) {
    SlotTable::Changes changes;
    for (const ResourceRecord* buffer : storage.exposed) {
        changes.emplace_back(buffer->index.slot(), entry_of(*buffer, address, size));
    }
    return changes;
}

/// Gives back the memory past a shrunken buffer's capacity as it is destroyed, unless the buffer was resized again.
class Decommit {
public:
    explicit Decommit(const std::shared_ptr<Storage>& storage)
        : storage_(storage), resizes_(storage->resizes), size_(std::max<std::uint64_t>(storage->capacity, 1)) {}
    Decommit(const Decommit&) = delete;
    Decommit(Decommit&&) = delete;
    Decommit& operator=(const Decommit&) = delete;
    Decommit& operator=(Decommit&&) = delete;

    ~Decommit() {
        const std::shared_ptr<Storage> storage = storage_.lock();
        // A resize that is under way, perhaps on this very thread, makes this one out of date.
        if (storage && storage->resizes == resizes_) {
            const std::shared_lock lock(storage->resize_mutex, std::try_to_lock);
            if (lock && storage->resizes == resizes_) {
                static_cast<void>(
                    guarded([&] { storage->allocation->commit(size_); }));  // Failing only keeps the memory.
            }
        }
    }

private:
    std::weak_ptr<Storage> storage_;
    std::uint64_t resizes_;
    std::uint64_t size_;
};

/// The allocation that will hold `capacity` bytes: the same one where that is possible.
std::shared_ptr<Allocation> make_room(DeviceCore& device, Storage& storage, std::uint64_t capacity,
                                      const std::string& name) {
    Allocation& old = *storage.allocation;
    if (old.reserved() != 0 && capacity <= old.reserved()) {
        if (capacity > old.size()) {
            with_memory(device, capacity - old.size(), name, [&] { old.commit(capacity); });
        }
        return storage.allocation;
    }
    const bool fits_well = capacity <= old.size() && 2 * std::max(capacity, MemoryPool::alignment) > old.size();
    if (fits_well) {
        return storage.allocation;
    }
    // A buffer that grows in small steps gets room to spare where there is some, so that it is seldom copied.
    MemoryPool& pool = pool_for(device, storage.kind, storage.flags);
    const std::uint64_t roomy = std::min(old.size() + (old.size() / 4), device.adapter.limits.max_buffer_bytes);
    if (capacity > old.size() && roomy > capacity) {
        locked(device, [&] { device.poll(); });
        if (auto spacious = guarded([&] { return pool.allocate(roomy); })) {
            return std::move(spacious).value();
        }
    }
    return allocate(device, pool, capacity, name);
}

}  // namespace

void fix_size(DeviceCore& device, BufferHandle view) {
    locked(device, [&] { device.buffers.get(view)->has_fixed_size = true; });
}

void set_buffer_size(DeviceCore& device, BufferHandle handle, std::uint64_t size) {
    const auto checked = [&]() -> BufferRecord& {
        BufferRecord& buffer = *device.buffers.get(handle);
        if (buffer.has_fixed_size && size != buffer.size()) {
            fail(ErrorCode::out_of_range, "{} is a tensor's, so it has {} bytes and cannot have {}", buffer.describe(),
                 buffer.size(), size);
        }
        if (size > buffer.capacity()) {
            fail(ErrorCode::out_of_range, "a size of {} bytes is past the capacity of {}, which is {}", size,
                 buffer.describe(), buffer.capacity());
        }
        if (buffer.is_view && buffer.offset + size > buffer.storage->size) {
            fail(ErrorCode::out_of_range, "{} would end at byte {}, but its buffer now has only {}", buffer.describe(),
                 buffer.offset + size, buffer.storage->size);
        }
        return buffer;
    };
    const auto commit = [&] {
        BufferRecord& buffer = *device.buffers.get(handle);
        (buffer.is_view ? buffer.view_size : buffer.storage->size) = size;
        ++buffer.storage->version;
        ++device.epoch;
    };
    // Bindings carry their sizes with them, so only the slot table needs ordering.
    const bool done = locked(device, [&] {
        const bool unseen = checked().storage->exposed.empty();
        if (unseen) {
            commit();
        }
        return unseen;
    });
    const auto build = [&](Job& job) {
        const BufferRecord& buffer = checked();
        Storage& storage = *buffer.storage;
        SlotTable::Changes changes;
        if (!buffer.is_view) {
            changes = entries_of(storage, storage.allocation->address(), size);
        } else if (buffer.exposed_at) {
            changes.push_back({buffer.index.slot(), {buffer.address(), size}});
        }
        change_entries(device, storage, std::move(changes), job);
    };
    if (!done) {
        run_host_operation(device, {build, commit});
    }
}

void resize_buffer(DeviceCore& device, BufferHandle handle, std::uint64_t size, const ResizeOptions& options) {
    std::string name;
    const std::shared_ptr<Storage> shared = locked(device, [&] {
        const BufferRecord& buffer = *device.buffers.get(handle);
        name = buffer.describe();
        if (buffer.is_view) {
            fail(ErrorCode::type_mismatch, "{} cannot be resized; resize its buffer", name);
        }
        if (buffer.storage->is_fixed) {
            fail(ErrorCode::type_mismatch, "{} cannot be resized, because it is shareable, imported or wrapped", name);
        }
        return buffer.storage;
    });
    check_buffer_size(device, size);
    Storage& storage = *shared;
    std::unique_lock turn(storage.resize_mutex);
    ++storage.resizes;
    const std::uint64_t capacity = std::max(size, storage.least_capacity);
    const std::shared_ptr<Allocation> target = make_room(device, storage, capacity, name);

    const auto build = [&](Job& job) {
        device.buffers.get(handle);
        if (job.work != nullptr) {
            const std::uint64_t kept = options.keep_contents ? std::min(storage.size, size) : 0;
            job.work->copy(storage.allocation->location(), target->location(), kept);
            job.work->fill(target->location() + kept, capacity - kept, 0);
            job.held.push_back(target->memory());
        }
        change_entries(device, storage, entries_of(storage, target->address(), size), job);
    };
    const auto commit = [&] {
        if (target != storage.allocation) {
            device.defer(std::exchange(storage.allocation, target));
        }
        storage.size = size;
        storage.capacity = capacity;
        ++storage.version;
        ++device.epoch;
    };
    run_host_operation(device, {build, commit});

    // Collected host operations may still touch the bytes that are to go.
    if (target->reserved() != 0 && target->size() > capacity && guarded([&] { flush_setup(device); })) {
        auto decommit = std::make_shared<Decommit>(shared);
        turn.unlock();
        locked(device, [&] { device.defer(std::move(decommit)); });
    }
}

}  // namespace ingot
