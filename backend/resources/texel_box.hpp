#pragma once

/// Regions of textures, and the operations that move their texels.

#include "backend/resources/records.hpp"

#include <functional>

namespace ingot {

/// A checked region. Its level counts from the texture's first, not the view's. For a compressed format, each block
/// counts as one texel in all but `true_size`.
struct TexelBox {
    Storage* storage = nullptr;
    TexelPosition origin;
    Extent size;
    std::uint32_t texel_bytes = 0;
    Extent true_size{};

    std::uint64_t row_bytes() const { return std::uint64_t{size.width} * texel_bytes; }
    std::uint64_t bytes() const { return row_bytes() * size.height * size.depth; }
    /// Its rows and slices with no gaps.
    TexelLayout packed() const { return {0, row_bytes(), row_bytes() * size.height}; }
    /// The bytes from the first texel to the end of the last.
    std::uint64_t reach(const TexelLayout& layout) const;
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

/// With no colour, it writes zero bytes.
void fill_texels(const TexelBox& box, const std::optional<Color>& color, Work& work);
/// Between the box and memory that has its texels as `layout` says, from `start` on. The box is not empty.
void copy_texels(const TexelBox& box, OwnedLocation start, const TexelLayout& layout, bool to_texture, Work& work);
void copy_texels(const TexelBox& source, const TexelBox& destination, Work& work);

std::string describe_extent(Extent size);

}  // namespace ingot
