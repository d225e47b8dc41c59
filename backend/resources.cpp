#include "backend/resources.hpp"

namespace ingot {
namespace {

void leave_set(DeviceCore& device, ResourceRecord& resource, SetRecord& set) {
    ++set.version;
    std::erase(resource.sets, &set);
    resource.storage->hazards.leave(set.hazards, device.timeline);
}

bool is_idle(const DeviceCore& device, Storage& storage) {
    if (!storage.reachable && storage.shared_places.empty()) {
        return storage.hazards.is_idle(device.timeline);
    }
    Footprint all;
    all.touch(storage, {}, true);
    std::vector<Ticket> users;
    all.find_conflicts(device.hazards, device.timeline, users);
    return std::ranges::all_of(users, [&](Ticket ticket) { return device.timeline.is_complete(ticket); });
}

template <class HandleType>
void change_members(DeviceCore& device, ResourceSetHandle handle, std::span<const HandleType> members, bool add,
                    const char* noun) {
    const DeviceLock lock(device);
    SetRecord& set = *device.sets.get(handle);
    const auto& records = device.map_of(HandleType{});
    ++device.epoch;
    for (std::size_t i = 0; i < members.size(); ++i) {
        explained([&] { records.get(members[i]); },
                  [&] { return fmt::format("{} {} of {}", noun, i, members.size()); });
    }
    for (const HandleType member : members) {
        ResourceRecord& resource = *records.get(member);
        if (add && set.members.insert(&resource).second) {
            ++set.version;
            resource.sets.push_back(&set);
            resource.storage->hazards.join(set.hazards, device.timeline);
            set.hazards.has_had_shared_member |= !resource.storage->shared_places.empty();
        } else if (!add && set.members.erase(&resource) != 0) {
            leave_set(device, resource, set);
        }
    }
}

}  // namespace

void retire_record(DeviceCore& device, ResourceRecord& record) {
    ++device.epoch;
    Storage& storage = *record.storage;
    while (!record.sets.empty()) {
        record.sets.back()->members.erase(&record);
        leave_set(device, record, *record.sets.back());
    }
    if (record.index) {
        device.slots.retire(record.index);
    }
    if (const auto position = record.exposed_at) {
        storage.exposed[*position] = storage.exposed.back();
        storage.exposed[*position]->exposed_at = position;
        storage.exposed.pop_back();
        device.defer(std::move(record.storage), record.index);
        return;
    }
    // No shader knows this slot, so only the memory may have to wait.
    if (record.index) {
        device.slots.release(record.index);
    }
    if (is_idle(device, storage)) {
        device.released.push_back(std::move(record.storage));
    } else {
        device.defer(std::move(record.storage));
    }
}

void expose_record(DeviceCore& device, ResourceRecord& record, SlotTable::Entry entry) {
    if (Storage& storage = *record.storage; !record.exposed_at) {
        record.exposed_at = storage.exposed.size();
        storage.exposed.push_back(&record);
        // A checked graph lists the slots that it may reach.
        storage.version += std::exchange(storage.reachable, true) && !device.desc.checked ? 0U : 1U;
        for (SetRecord* set : device.desc.checked ? std::span(record.sets) : std::span<SetRecord*>()) {
            ++set->version;
        }
        device.slots.stage(record.index, entry);
        ++device.setup.added;
        ++device.epoch;
    }
}

void check_can_share(const DeviceCore& device, const ResourceRecord& record) {
    if (!device.adapter.capabilities.shared_memory) {
        fail(ErrorCode::unsupported, "{} cannot be shared, because {} lacks the capability shared_memory",
             record.describe(), device.adapter.name);
    }
}

void destroy_resource_set(DeviceCore& device, ResourceSetHandle handle) {
    const DeviceLock lock(device);
    if (const std::unique_ptr<SetRecord> set = device.sets.take(handle)) {
        ++device.epoch;
        for (ResourceRecord* member : set->members) {
            leave_set(device, *member, *set);
        }
    }
}

void change_set(DeviceCore& device, ResourceSetHandle handle, std::span<const BufferHandle> members, bool add) {
    change_members(device, handle, members, add, "buffer");
}

void change_set(DeviceCore& device, ResourceSetHandle handle, std::span<const TextureHandle> members, bool add) {
    change_members(device, handle, members, add, "texture");
}

}  // namespace ingot
