#include "backend/resources/texel_box.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"
#include "support/texture_format.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {
namespace {

/// Notes the access too.
driver::ImagePlace place_of(const TexelBox& box, bool writes, Work& work) {
    if (const Texels& texels = *box.storage->texels; !texels.image->can_be_copied()) {
        fail(ErrorCode::unsupported, "texture \"{}\" is an engine's depth image, which only shaders can read",
             texels.desc.name);
    }
    work.access(box.storage, box.storage->address() + box.origin.mip, 1, writes);
    return {box.storage->texels->image.get(), box.origin};
}

}  // namespace

std::string describe_extent(Extent size) { return fmt::format("{} x {} x {}", size.width, size.height, size.depth); }

std::uint64_t TexelBox::reach(const TexelLayout& layout) const {
    return bytes() == 0
               ? 0
               : ((size.depth - 1) * layout.slice_pitch) + ((size.height - 1) * layout.row_pitch) + row_bytes();
}

void TexelBox::for_each_band(std::uint64_t most_bytes, const std::function<void(TexelPosition, Extent)>& visit) const {
    if (bytes() == 0) {
        return;
    }
    const auto rows = static_cast<std::uint32_t>(std::max<std::uint64_t>(most_bytes / row_bytes(), 1));
    const std::uint32_t slices = std::max(rows / size.height, 1U);
    for (std::uint32_t z = 0; z < size.depth; z += slices) {
        for (std::uint32_t y = 0; y < size.height; y += rows) {
            visit({0, 0, y, z}, {size.width, std::min(rows, size.height - y), std::min(slices, size.depth - z)});
        }
    }
}

TexelBox box_of(const TextureRecord& texture, const TextureRegion& region) {
    const auto [mip, x, y, z] = region.origin;
    if (mip >= texture.size()) {
        fail(ErrorCode::out_of_range, "{} has {} mip levels, and so no level {}", texture.describe(), texture.size(),
             mip);
    }
    const Extent whole = texture.extent(mip);
    const auto along = [&](char axis, std::uint32_t start, std::uint32_t length, std::uint32_t limit) {
        if (start > limit || (length != remaining && length > limit - start)) {
            fail(ErrorCode::out_of_range, "the region ends at {} = {}, but level {} of {} is {}", axis,
                 std::uint64_t{start} + (length == remaining ? 0 : length), mip, texture.describe(),
                 describe_extent(whole));
        }
        return std::min(length, limit - start);
    };
    const Extent size{along('x', x, region.size.width, whole.width), along('y', y, region.size.height, whole.height),
                      along('z', z, region.size.depth, whole.depth)};
    const TextureFormat format = texture.texels().desc.format;
    const std::uint32_t block = block_length(format);
    const auto cuts_block = [&](std::uint32_t start, std::uint32_t length, std::uint32_t limit) {
        return start % block != 0 || (length % block != 0 && start + length != limit);
    };
    if (cuts_block(x, size.width, whole.width) || cuts_block(y, size.height, whole.height)) {
        fail(ErrorCode::misaligned,
             "{} texels at ({}, {}) are not whole blocks of {}, which is {} and has blocks of 4 x 4",
             describe_extent(size), x, y, texture.describe(), to_string(format));
    }
    return {texture.storage.get(),
            {texture.levels().first + mip, x / block, y / block, z},
            {divide_up(size.width, block), divide_up(size.height, block), size.depth},
            texel_bytes(format),
            size};
}

TexelLayout complete_layout(const TexelBox& box, TexelLayout layout, std::uint64_t available, std::string_view where) {
    constexpr std::uint64_t most_pitch = gib;
    constexpr std::uint64_t most_rows = std::uint64_t{1} << 17;
    layout.row_pitch =
        layout.row_pitch != 0 ? layout.row_pitch : std::max<std::uint64_t>(box.row_bytes(), box.texel_bytes);
    layout.slice_pitch = layout.slice_pitch != 0 ? layout.slice_pitch : layout.row_pitch * box.size.height;
    if (layout.row_pitch > most_pitch || layout.slice_pitch / layout.row_pitch > most_rows) {
        fail(ErrorCode::limit_exceeded, "a row pitch is at most {} bytes, and a slice pitch {} rows", most_pitch,
             most_rows);
    }
    if (layout.offset % box.texel_bytes != 0 || layout.row_pitch % box.texel_bytes != 0 ||
        layout.slice_pitch % layout.row_pitch != 0) {
        fail(ErrorCode::misaligned,
             "the offset ({}) and the row pitch ({}) must be multiples of the texel's {} bytes, and the slice pitch "
             "({}) of the row pitch",
             layout.offset, layout.row_pitch, box.texel_bytes, layout.slice_pitch);
    }
    if (layout.row_pitch < box.row_bytes() || layout.slice_pitch / layout.row_pitch < box.size.height) {
        fail(ErrorCode::invalid_argument,
             "a row pitch of {} and a slice pitch of {} are too small for {} texels of {} bytes", layout.row_pitch,
             layout.slice_pitch, describe_extent(box.size), box.texel_bytes);
    }
    if (layout.offset > available || box.reach(layout) > available - layout.offset) {
        fail(ErrorCode::out_of_range, "{} texels need {} bytes at offset {}, but {} has {}", describe_extent(box.size),
             box.reach(layout), layout.offset, where, available);
    }
    return layout;
}

TexelLayout layout_of_data(const TexelBox& box, const TexelLayout& layout, std::uint64_t size) {
    if (layout.offset == 0 && layout.row_pitch == 0 && layout.slice_pitch == 0 && size > box.bytes()) {
        fail(ErrorCode::out_of_range,
             "{} texels are {} bytes, but the data has {}; it is not converted, and a part of it needs a layout",
             describe_extent(box.size), box.bytes(), size);
    }
    return complete_layout(box, layout, size, "the data");
}

void fill_texels(const TexelBox& box, const std::optional<Color>& color, Work& work) {
    std::array<std::byte, 16> pattern =
        color ? encode_texel(box.storage->texels->desc.format, *color) : std::array<std::byte, 16>{};
    for (std::size_t i = box.texel_bytes; i < pattern.size(); ++i) {
        pattern.at(i) = pattern.at(i - box.texel_bytes);
    }
    const std::uint64_t size = align_up(std::min(box.bytes(), Work::largest_bounce), pattern.size());
    const OwnedLocation band{work.bounce(size)};
    if (std::equal(pattern.begin() + 4, pattern.end(), pattern.begin())) {
        std::uint32_t word = 0;
        std::memcpy(&word, pattern.data(), sizeof word);
        work.fill(band, size, word);
    } else {
        std::vector<std::byte> start(std::min(size, 4 * kib));
        for (std::size_t i = 0; i < start.size(); ++i) {
            start[i] = pattern.at(i % pattern.size());
        }
        work.write(band, start);
        for (std::uint64_t done = start.size(); done < size; done *= 2) {
            work.copy(band, band + done, std::min(done, size - done));
        }
    }
    box.for_each_band(size, [&](TexelPosition at, Extent extent) {
        const TexelBox part{box.storage,
                            {box.origin.mip, box.origin.x, box.origin.y + at.y, box.origin.z + at.z},
                            extent,
                            box.texel_bytes};
        copy_texels(part, band, part.packed(), true, work);
    });
}

void copy_texels(const TexelBox& box, OwnedLocation start, const TexelLayout& layout, bool to_texture, Work& work) {
    const driver::LinearPlace linear{start.at, static_cast<std::uint32_t>(layout.row_pitch),
                                     static_cast<std::uint32_t>(layout.slice_pitch / layout.row_pitch)};
    work.access(start.owner, start.at.address(), box.reach(layout), !to_texture);
    const driver::ImagePlace image = place_of(box, to_texture, work);
    work.add(to_texture ? driver::ImageCopy{linear, image, box.size, box.texel_bytes}
                        : driver::ImageCopy{image, linear, box.size, box.texel_bytes});
}

void copy_texels(const TexelBox& source, const TexelBox& destination, Work& work) {
    if (source.bytes() != 0) {
        work.add(driver::ImageCopy{place_of(source, false, work), place_of(destination, true, work), source.size,
                                   source.texel_bytes});
    }
}

}  // namespace ingot
