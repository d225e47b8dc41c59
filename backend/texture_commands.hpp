#pragma once

/// The resolver's part for textures. Every command becomes copies, so that the bytes are the same on every backend.
/// The device's lock must be held.

#include "backend/device_core.hpp"
#include "commands/recording.hpp"

namespace ingot {

/// A checked region. Its level counts from the texture's first, not the view's.
struct TexelBox {
    const Storage* storage = nullptr;
    TexelPosition origin;
    Extent size;
    std::uint32_t texel_bytes = 0;

    std::uint64_t row_bytes() const { return std::uint64_t{size.width} * texel_bytes; }
    std::uint64_t bytes() const { return row_bytes() * size.height * size.depth; }
    /// Calls `visit` with the start, relative to the box, and the size of parts that have at most `most_bytes` or one
    /// row.
    void for_each_band(std::uint64_t most_bytes, const std::function<void(TexelPosition, Extent)>& visit) const;
};

/// Throws unless the region lies in the texture.
TexelBox box_of(const TextureRecord& texture, const TextureRegion& region);
/// The layout with its pitches filled in. Throws unless the box's texels then lie in the `available` bytes of `where`.
TexelLayout complete_layout(const TexelBox& box, TexelLayout layout, std::uint64_t available, std::string_view where);
/// The same for host data. With no layout there must be no more than the texels either, which would be of another type.
TexelLayout layout_of_data(const TexelBox& box, const TexelLayout& layout, std::uint64_t size);

/// Sets every texel of a box, with no regard for hazards.
void fill_texels(const TexelBox& box, const Color& color, Work& work);

void resolve(const DeviceCore& device, const command::TextureClear& clear, Job& job);
void resolve(const DeviceCore& device, const command::TextureWrite& write, std::span<const std::byte> data, Job& job);
void resolve(const DeviceCore& device, const command::TextureCopy& copy, Job& job);
void resolve(const DeviceCore& device, const command::TexelCopy& copy, Job& job);

}  // namespace ingot
