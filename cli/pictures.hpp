#pragma once

#include "cli/files.hpp"

#include <ingot/texture_desc.hpp>

#include <memory>

namespace ingot::cli {

/// Texels of four channels, with no gaps.
struct Picture {
    TextureFormat format = TextureFormat::rgba8_unorm;
    Extent size{};
    std::shared_ptr<std::byte> texels{};

    std::span<std::byte> bytes() const {
        return {texels.get(), std::size_t{texel_bytes(format)} * size.width * size.height};
    }
};

/// A PNG, JPEG or Radiance file, whatever its name says. Channels of 8 bits stay so, and deeper ones become floats.
/// A picture with a side past `longest` is refused before it is decoded. Failures name the file.
Picture read_picture(const std::filesystem::path& path, std::uint32_t longest, bool is_srgb);

/// Takes four bytes a pixel.
Bytes encode_png(std::span<const std::uint8_t> pixels, Extent size);

}  // namespace ingot::cli
