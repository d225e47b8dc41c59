#pragma once

/// The lives of textures and their views, and the host's access to them. Call these without the device's lock.

#include "backend/device_core.hpp"
#include "commands/recording.hpp"

namespace ingot {

/// `owner` is that of a wrapped image.
TextureHandle create_texture(DeviceCore& device, driver::ImageDesc desc, const Held& owner = {});
TextureHandle create_texture_view(DeviceCore& device, TextureHandle parent, const TextureViewDesc& desc);
void destroy_texture(DeviceCore& device, TextureHandle handle);
BindlessIndex expose_texture(DeviceCore& device, TextureHandle handle);

void write_texture(DeviceCore& device, const command::TextureWrite& write, std::span<const std::byte> data);
/// With no gaps.
std::uint64_t region_bytes(DeviceCore& device, TextureHandle handle, const TextureRegion& region);
TextureData read_texture(DeviceCore& device, TextureHandle handle, const TextureRegion& region);

}  // namespace ingot
