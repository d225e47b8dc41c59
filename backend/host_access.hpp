#pragma once

/// The host's reads and writes of buffers. Call these without the device's lock.

#include "backend/device_core.hpp"

namespace ingot {

void write_buffer(DeviceCore& device, const HostWrite& write);
void read_buffer(DeviceCore& device, BufferHandle handle, std::uint64_t offset, std::span<std::byte> data);
std::span<std::byte> map_buffer(DeviceCore& device, BufferHandle handle);
/// Waits for all submitted work that reads or writes it, and throws the failures that a read would.
void wait_for_buffer(DeviceCore& device, BufferHandle handle);

struct BufferState {
    std::uint64_t address = 0;
    /// Changes with all that Ingot submits or writes that may change the bytes. None if others can change them.
    std::optional<std::uint64_t> version{};
};

BufferState inspect_buffer(DeviceCore& device, BufferHandle handle);

}  // namespace ingot
