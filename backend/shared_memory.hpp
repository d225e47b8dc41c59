#pragma once

/// Memory that is known outside its storage: to an engine, to another device, or to another storage of this device.
/// Work on two storages of the same memory is ordered by their `shared_places`. All of these need the device's lock.

#include "backend/device_core.hpp"

namespace ingot {

/// For a buffer whose address or a texture whose native image comes from outside, or is given out.
void note_native(DeviceCore& device, Storage& storage);
/// For one that is imported from this memory, or exported as it.
void note_file(DeviceCore& device, Storage& storage, const SharedMemory& memory);

/// For a new storage that is shareable or imported.
void add_shared_storage(DeviceCore& device, const std::shared_ptr<Storage>& storage);
/// For any new storage whose first operations were just added to the setup lane's work.
void add_first_use(DeviceCore& device, const Storage& storage);
/// Adds those that the job's footprint may reach to its `shared_objects`.
void add_shared_objects(DeviceCore& device, Job& job);

}  // namespace ingot
