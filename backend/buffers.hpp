#pragma once

/// The lives of buffers and their views. Call these without the device's lock.

#include "backend/device_core.hpp"

namespace ingot {

BufferHandle create_buffer(DeviceCore& device, const BufferDesc& desc);
/// A buffer that lacks its memory, for working out the order of commands that will never run.
BufferHandle create_stand_in(DeviceCore& device, const BufferDesc& desc);
/// A buffer in someone else's memory, which it holds until submitted work is done with it. `imported` is null if the
/// memory came by its address.
BufferHandle borrow_buffer(DeviceCore& device, const BufferDesc& desc, const std::shared_ptr<driver::Memory>& memory,
                           std::uint64_t offset, const SharedMemory* imported = nullptr);
BufferHandle create_view(DeviceCore& device, BufferHandle parent, const ViewDesc& desc);
void destroy_buffer(DeviceCore& device, BufferHandle handle);

/// Whether `size` bytes at an offset in one buffer or view share any with those in another.
bool overlap(DeviceCore& device, std::pair<BufferHandle, std::uint64_t> first,
             std::pair<BufferHandle, std::uint64_t> second, std::uint64_t size);

/// The buffer's native memory, from now on known outside.
NativeBuffer give_out_buffer(DeviceCore& device, BufferHandle handle);

/// Gives out the buffer's bindless index, and puts the buffer in the slot table the first time.
BindlessIndex expose_buffer(DeviceCore& device, BufferHandle handle);
void ensure_slot_table(DeviceCore& device);

/// The size of a shareable buffer's memory, which the exporter and the importer must agree on.
std::uint64_t shared_size(std::uint64_t capacity);
/// Keeps `owner` until the memory is gone.
std::shared_ptr<driver::Memory> with_owner(std::unique_ptr<driver::Memory> memory, Held owner);

/// Throws if the device cannot have a buffer this large.
void check_buffer_size(const DeviceCore& device, std::uint64_t size);
MemoryPool& pool_for(DeviceCore& device, BufferKind kind, BufferFlags flags);

}  // namespace ingot
