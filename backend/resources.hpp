#pragma once

/// What the lives of buffers and textures have in common: slots, and resource sets.

#include "backend/device_core.hpp"

namespace ingot {

/// Gives the record a handle and, unless it is for readback, a slot. `finish` runs under the same lock.
template <class Record, class Finish>
auto add_record(DeviceCore& device, std::unique_ptr<Record> record, const Finish& finish) {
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
                Record& added = *record;
                added.handle = device.map_of(added.handle).insert(std::move(record));
                return added.handle;
            }
            if (device.slots.retiring() == 0) {
                device.signal(
                    SignalKind::out_of_slots,
                    {ErrorCode::out_of_slots,
                     fmt::format("no slot for {}: all {} bindless slots hold live buffers, textures and views",
                                 record->describe(), device.slots.counts().limit)});
            }
            blockers = device.last_tickets();
        }
        device.wait(blockers);
    }
}

/// These two need the device's lock. The first takes a record that has left its map.
void retire_record(DeviceCore& device, ResourceRecord& record);
/// Puts it in the slot table, unless it is there.
void expose_record(DeviceCore& device, ResourceRecord& record, SlotTable::Entry entry);

/// Throws unless the device can export and import memory.
void check_can_share(const DeviceCore& device, const ResourceRecord& record);

void destroy_resource_set(DeviceCore& device, ResourceSetHandle handle);
void change_set(DeviceCore& device, ResourceSetHandle handle, std::span<const BufferHandle> members, bool add);
void change_set(DeviceCore& device, ResourceSetHandle handle, std::span<const TextureHandle> members, bool add);

}  // namespace ingot
