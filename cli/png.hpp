#pragma once

#include "cli/files.hpp"

#include <ingot/texture_desc.hpp>

namespace ingot::cli {

/// As `rgba8_unorm`, whatever the file's channels and depth. Failures name the file.
TextureData read_png(const std::filesystem::path& path);

/// Takes four bytes a pixel.
Bytes encode_png(std::span<const std::uint8_t> pixels, Extent size);

}  // namespace ingot::cli
