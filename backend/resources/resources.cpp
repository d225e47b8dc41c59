#include "backend/resources/resources.hpp"

#include <bit>

namespace ingot {
namespace {

void add_shared_object(const Storage& storage, Work& work) {
    if (storage.texels) {
        add_once(work.shared_objects.images, storage.texels->image.get());
    } else {
        add_once(work.shared_objects.memories, storage.allocation->memory().get());
    }
    work.held.insert(work.held.end(), {storage.allocation->memory(), storage.texels});
}

}  // namespace

Resources::Resources(const DeviceInfo& device, Scheduler& scheduler)
    : device_(device),
      scheduler_(scheduler),
      mutex_(scheduler),
      slots_(device.desc.max_bindless_slots),
      buffers_(device.handle, "buffer"),
      textures_(device.handle, "texture"),
      sets_(device.handle, "resource set"),
      shaders_(device.handle, "shader"),
      pipelines_(device.handle, "pipeline") {}

// Buffers, textures and their views

template <class Record, class Map>
auto Resources::add_record(std::unique_ptr<Record> record, Map& map, const Finish& finish) {
    const bool needs_slot = record->storage->kind != BufferKind::readback;
    for (;;) {
        std::vector<Ticket> blockers;
        {
            const WriteLock lock = write();
            const SchedulerLock scheduling = lock.lock_scheduler();
            scheduler_.check_alive(scheduling);
            if (needs_slot && slots_.counts().free == 0) {
                scheduler_.poll(scheduling);
            }
            reclaim_slots(scheduling);
            if (!needs_slot || slots_.counts().free != 0) {
                finish(lock, scheduling);
                record->index = needs_slot ? slots_.acquire(*record) : BindlessIndex{};
                Record& added = *record;
                added.handle = map.insert(std::move(record));
                return added.handle;
            }
            if (!slots_.has_retiring()) {
                scheduler_.signal(
                    scheduling, SignalKind::out_of_slots,
                    {ErrorCode::out_of_slots,
                     fmt::format("no slot for {}: all {} bindless slots hold live buffers, textures and views",
                                 record->describe(), slots_.counts().limit)});
            }
            blockers = scheduler_.last_tickets(scheduling);
        }
        scheduler_.wait(blockers);
    }
}

BufferHandle Resources::add(std::unique_ptr<BufferRecord> record, const Finish& finish) {
    return add_record(std::move(record), buffers_, finish);
}

TextureHandle Resources::add(std::unique_ptr<TextureRecord> record, const Finish& finish) {
    return add_record(std::move(record), textures_, finish);
}

void Resources::destroy(BufferHandle handle) {
    std::unique_ptr<BufferRecord> record;  // It outlasts the lock.
    const WriteLock lock = write();
    record = buffers_.take(handle);
    if (record) {
        retire(lock, *record);
    }
}

void Resources::destroy(TextureHandle handle) {
    std::unique_ptr<TextureRecord> record;  // It outlasts the lock.
    const WriteLock lock = write();
    record = textures_.take(handle);
    if (record) {
        retire(lock, *record);
    }
}

void Resources::retire(const WriteLock& lock, ResourceRecord& record) {
    const SchedulerLock scheduling = lock.lock_scheduler();
    changes_.add(record);
    Storage& storage = *record.storage;
    while (!record.sets.empty()) {
        change_membership(scheduling, **record.sets.begin(), record, false);
    }
    if (const auto position = record.exposed_at) {
        storage.exposed[*position] = storage.exposed.back();
        storage.exposed[*position]->exposed_at = position;
        storage.exposed.pop_back();
        scheduler_.uses(scheduling).add_stale_entry_users(last_uses(scheduling, storage));
        slots_.retire(record.index,
                      scheduler_.defer(scheduling, std::move(record.storage), slots_.entry_location(record.index)));
        return;
    }
    // No shader knows this slot, so only the memory may have to wait.
    if (record.index) {
        slots_.retire(record.index, 0);
    }
    const auto is_complete = [&](Ticket ticket) { return scheduler_.timeline(scheduling).is_complete(ticket); };
    if (!std::ranges::all_of(last_uses(scheduling, storage), is_complete)) {
        scheduler_.defer(scheduling, std::move(record.storage));
    }
}

std::span<const Ticket> Resources::last_uses(const SchedulerLock& lock, Storage& storage) {
    whole_storage_.clear();
    whole_storage_.add(&storage, storage.address(), storage.extent(), true);
    last_uses_.clear();
    scheduler_.uses(lock).find_conflicts(whole_storage_, UseTracker::User::host, last_uses_);
    return last_uses_;
}

void Resources::expose(const WriteLock& /*lock*/, const SchedulerLock& scheduling, ResourceRecord& record,
                       SlotEntry entry) {
    if (record.exposed_at) {
        return;
    }
    Storage& storage = *record.storage;
    record.exposed_at = storage.exposed.size();
    storage.exposed.push_back(&record);
    slots_.write_entry(scheduler_.setup(scheduling).extend(), record, entry);
    // An indirect dispatch copies counts that it may reach, and a checked one lists the slots that it may reach.
    if (!std::exchange(storage.reachable, true) || device_.desc.checked) {
        changes_.add(storage);
    }
    if (device_.desc.checked && storage.group != nullptr) {
        changes_.add(*storage.group);
    }
}

void Resources::note_resize(const WriteLock& /*lock*/, Storage& storage, const ResourceRecord* view) {
    ++storage.version;
    changes_.add(view != nullptr ? static_cast<const Watchable&>(*view) : storage);
}

SlotCounts Resources::count_slots() {
    const WriteLock lock = write();
    const SchedulerLock scheduling = lock.lock_scheduler();
    scheduler_.poll(scheduling);
    reclaim_slots(scheduling);
    return slots_.counts();
}

void Resources::reclaim_slots(const SchedulerLock& lock) { slots_.reclaim(scheduler_.collected(lock)); }

// Memory that is known outside its storage

void Resources::add_alias(const WriteLock& /*lock*/, const SchedulerLock& scheduling, Storage& storage,
                          MemoryPosition start) {
    if (std::ranges::count(storage.aliases, start.space, &TrackedMemory::Alias::space) != 0) {
        return;
    }
    const MemoryRegion shared = MemoryRegion::in(start.space, start.offset, storage.extent());
    for_each_access(&storage, storage.address(), storage.extent(), true,
                    [&](const MemoryAccess& own) { scheduler_.uses(scheduling).copy_uses(own.region, shared); });
    storage.aliases.push_back({start.space, start.offset - storage.address()});
    storage.is_known_outside = true;
    changes_.add(storage);
    groups_.note_known_outside(storage);
}

void Resources::add_shared(const WriteLock& /*lock*/, const std::shared_ptr<Storage>& storage) {
    if (std::has_single_bit(shared_.size())) {
        std::erase_if(shared_, [](const auto& each) { return each.expired(); });
    }
    shared_.push_back(storage);
    storage->is_shared = true;
}

void Resources::add_shared_objects(const ResourceLock& lock, Work& work) const {
    if (shared_.empty()) {
        return;
    }
    std::unordered_set<const TrackedMemory*> groups;
    for (const MemoryAccess& access : work.footprint.accesses()) {
        if (const Storage* storage = storage_of(access); storage == nullptr) {
            groups.insert(access.owner);
        } else if (storage->is_shared) {
            add_shared_object(*storage, work);
        }
    }
    const bool reaches_anything = work.footprint.reaches_anything();
    for (const auto& each : std::span(shared_).first(reaches_anything || !groups.empty() ? shared_.size() : 0)) {
        if (std::shared_ptr<Storage> storage = each.lock()) {
            if ((reaches_anything && storage->reachable) || groups.contains(storage->group)) {
                add_shared_object(*storage, work);
            }
            lock.release(std::move(storage));
        }
    }
}

// Resource sets

ResourceSetHandle Resources::create_set() {
    auto set = std::make_unique<SetRecord>();
    const WriteLock lock = write();
    groups_.add_set(*set);
    return sets_.insert(std::move(set));
}

void Resources::destroy(ResourceSetHandle handle) {
    const WriteLock lock = write();
    if (const std::unique_ptr<SetRecord> set = sets_.take(handle)) {
        const SchedulerLock scheduling = lock.lock_scheduler();
        changes_.add(*set);
        while (!set->members.empty()) {
            change_membership(scheduling, *set, **set->members.begin(), false);
        }
        groups_.remove_set(*set);
    }
}

template <class HandleType>
void Resources::change_members(ResourceSetHandle handle, std::span<const HandleType> members, bool add,
                               const char* noun) {
    const WriteLock lock = write();
    SetRecord& set = edit(lock, handle);
    for (std::size_t i = 0; i < members.size(); ++i) {
        explained([&] { get(lock, members[i]); }, [&] { return fmt::format("{} {} of {}", noun, i, members.size()); });
    }
    const SchedulerLock scheduling = lock.lock_scheduler();
    for (const HandleType member : members) {
        change_membership(scheduling, set, edit(lock, member), add);
    }
}

void Resources::change_set(ResourceSetHandle handle, std::span<const BufferHandle> members, bool add) {
    change_members(handle, members, add, "buffer");
}

void Resources::change_set(ResourceSetHandle handle, std::span<const TextureHandle> members, bool add) {
    change_members(handle, members, add, "texture");
}

void Resources::change_membership(const SchedulerLock& lock, SetRecord& set, ResourceRecord& member, bool add) {
    if (set.members.contains(&member) == add) {
        return;
    }
    if (add) {
        set.members.insert(&member);
        member.sets.insert(&set);
        groups_.join(*member.storage, set, scheduler_.uses(lock));
    } else {
        set.members.erase(&member);
        member.sets.erase(&set);
        groups_.leave(*member.storage, set, scheduler_.uses(lock));
    }
    if (device_.desc.checked) {
        changes_.add(set);
    }
}

// Shaders and pipelines

ShaderHandle Resources::add(std::shared_ptr<const ShaderDesc> shader) {
    const WriteLock lock = write();
    return shaders_.insert(std::move(shader));
}

void Resources::destroy(ShaderHandle handle) {
    const WriteLock lock = write();
    lock.release(shaders_.take(handle));
}

PipelineHandle Resources::add(std::shared_ptr<const PipelineRecord> pipeline) {
    const WriteLock lock = write();
    return pipelines_.insert(std::move(pipeline));
}

void Resources::replace(PipelineHandle handle, std::shared_ptr<const PipelineRecord> pipeline) {
    const WriteLock lock = write();
    if (pipelines_.contains(handle)) {
        changes_.add(get(lock, handle));
        scheduler_.defer(lock.lock_scheduler(), pipelines_.replace(handle, std::move(pipeline)));
    }
}

void Resources::destroy(PipelineHandle handle) {
    const WriteLock lock = write();
    if (pipelines_.contains(handle)) {
        changes_.add(get(lock, handle));
        scheduler_.defer(lock.lock_scheduler(), pipelines_.take(handle));
    }
}

}  // namespace ingot
