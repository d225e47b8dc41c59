#pragma once

/// Changes of a buffer's size. Each counts as a write of the whole buffer: it follows earlier work that may reach the
/// buffer and precedes later work, and its new slot table entries land in between. Call these without the device's
/// lock.

#include "backend/device_core.hpp"

namespace ingot {

void set_buffer_size(DeviceCore& device, BufferHandle handle, std::uint64_t size);
void resize_buffer(DeviceCore& device, BufferHandle handle, std::uint64_t size, const ResizeOptions& options);
/// For a tensor's view, which everything that the tensor is bound to shares.
void fix_size(DeviceCore& device, BufferHandle view);

}  // namespace ingot
