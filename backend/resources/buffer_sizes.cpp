// The part of `Buffers` that changes their sizes.
#include "backend/resources/buffers.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Makes the work follow and precede all other work on the storage, which will have `extent` bytes at `address`.
void claim_storage(Storage& storage, std::uint64_t address, std::uint64_t extent, Work& work) {
    work.access(&storage, storage.address(), storage.extent(), true);
    work.footprint.start_anew();
    work.access(&storage, address, std::max<std::uint64_t>(extent, 1), true);
    work.changes_a_buffer = true;
    hold_memory(work.footprint.accesses(), work.held);
}

void write_entries(const SlotTable& slots, const Storage& storage, std::uint64_t address, std::uint64_t size,
                   Work& work) {
    for (const ResourceRecord* buffer : storage.exposed) {
        slots.write_entry(work, *buffer, entry_of(*buffer, address, size));
    }
}

void check_new_size(const BufferRecord& buffer, std::uint64_t size) {
    if (buffer.has_fixed_size && size != buffer.size()) {
        fail(ErrorCode::out_of_range, "{} has a fixed size, as a tensor's does, so it has {} bytes and cannot have {}",
             buffer.describe(), buffer.size(), size);
    }
    if (size > buffer.capacity()) {
        fail(ErrorCode::out_of_range, "a size of {} bytes is past the capacity of {}, which is {}", size,
             buffer.describe(), buffer.capacity());
    }
    if (buffer.is_view && buffer.offset + size > buffer.storage->size) {
        fail(ErrorCode::out_of_range, "{} would end at byte {}, but its buffer now has only {}", buffer.describe(),
             buffer.offset + size, buffer.storage->size);
    }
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

}  // namespace

void Buffers::set_size(BufferHandle handle, std::uint64_t size) {
    submitter_.run_for_host([&](Work& work, const Submitter::Commit& commit) {
        const WriteLock lock = resources_.write();
        BufferRecord& buffer = resources_.edit(lock, handle);
        Storage& storage = *buffer.storage;
        check_new_size(buffer, size);
        // Bindings carry their sizes with them, so only the slot table needs ordering.
        if (!buffer.is_view) {
            write_entries(resources_.slots(lock), storage, storage.address(), size, work);
        } else if (buffer.exposed_at) {
            resources_.slots(lock).write_entry(work, buffer, {buffer.address(), size});
        }
        if (work.record_count() != 0) {
            claim_storage(storage, storage.address(), storage.extent(), work);
        }
        if (commit()) {
            (buffer.is_view ? buffer.view_size : storage.size) = size;
            resources_.note_resize(lock, storage, buffer.is_view ? &buffer : nullptr);
        }
    });
}

std::shared_ptr<Allocation> Buffers::make_room(Storage& storage, std::uint64_t capacity, const std::string& name) {
    Allocation& old = *storage.allocation;
    if (old.reserved() != 0 && capacity <= old.reserved()) {
        if (capacity > old.size()) {
            memory_.with_memory(capacity - old.size(), name, [&] { old.commit(capacity); });
        }
        return storage.allocation;
    }
    const bool fits_well = capacity <= old.size() && 2 * std::max(capacity, MemoryPool::alignment) > old.size();
    if (fits_well) {
        return storage.allocation;
    }
    // A buffer that grows in small steps gets room to spare where there is some, so that it is seldom copied.
    const Pool pool = pool_for(storage);
    const std::uint64_t roomy =
        std::min(old.size() + (old.size() / 4), resources_.device().adapter.limits.max_buffer_bytes);
    if (capacity > old.size() && roomy > capacity) {
        scheduler_.poll_for_releases();
        if (auto spacious = guarded([&] { return memory_.pool(pool).allocate(roomy); })) {
            return std::move(spacious).value();
        }
    }
    return memory_.allocate(pool, capacity, name);
}

void Buffers::resize(BufferHandle handle, std::uint64_t size, const ResizeOptions& options) {
    std::string name;
    std::shared_ptr<Storage> shared;
    {
        const ReadLock lock = resources_.read();
        const BufferRecord& buffer = resources_.get(lock, handle);
        name = buffer.describe();
        if (buffer.is_view) {
            fail(ErrorCode::type_mismatch, "{} cannot be resized; resize its buffer", name);
        }
        if (buffer.storage->is_fixed) {
            fail(ErrorCode::type_mismatch, "{} cannot be resized, because it is shareable, imported or wrapped", name);
        }
        shared = buffer.storage;
    }
    check_size(size);
    Storage& storage = *shared;
    std::unique_lock turn(storage.resize_mutex);
    ++storage.resizes;
    const std::uint64_t capacity = std::max(size, storage.least_capacity);
    const std::shared_ptr<Allocation> target = make_room(storage, capacity, name);

    submitter_.run_for_host([&](Work& work, const Submitter::Commit& commit) {
        const WriteLock lock = resources_.write();
        resources_.get(lock, handle);
        const std::uint64_t kept = options.keep_contents ? std::min(storage.size, size) : 0;
        claim_storage(storage, target->address(), capacity, work);
        work.held.push_back(target->memory());
        work.copy({storage.allocation->location()}, {target->location()}, kept);
        work.fill({target->location() + kept}, options.zeroed ? capacity - kept : 0, 0);
        write_entries(resources_.slots(lock), storage, target->address(), size, work);
        if (commit()) {
            if (target != storage.allocation) {
                scheduler_.defer(lock.lock_scheduler(), std::exchange(storage.allocation, target));
                storage.allocation_number = Storage::next_allocation_number();
            }
            storage.size = size;
            storage.capacity = capacity;
            resources_.note_resize(lock, storage);
        }
    });

    // Collected host operations may still touch the bytes that are to go.
    if (target->reserved() != 0 && target->size() > capacity && guarded([&] { submitter_.flush_setup(); })) {
        auto decommit = std::make_shared<Decommit>(shared);
        turn.unlock();
        scheduler_.defer(SchedulerLock(scheduler_), std::move(decommit));
    }
}

}  // namespace ingot
