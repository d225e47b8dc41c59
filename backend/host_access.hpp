#pragma once

/// The host's reads and writes of buffers. Call these without the device's lock.

#include "backend/device_core.hpp"

namespace ingot {

void write_buffer(DeviceCore& device, const HostWrite& write);
void read_buffer(DeviceCore& device, BufferHandle handle, std::uint64_t offset, std::span<std::byte> data);
std::span<std::byte> map_buffer(DeviceCore& device, BufferHandle handle);

}  // namespace ingot
