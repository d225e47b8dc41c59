#pragma once

#include <ingot/texture_desc.hpp>

#include <array>

namespace ingot {

inline constexpr std::array all_texture_formats{
    TextureFormat::r8_unorm,    TextureFormat::rg8_unorm,   TextureFormat::rgba8_unorm,  TextureFormat::rgba8_srgb,
    TextureFormat::bgra8_unorm, TextureFormat::r16_float,   TextureFormat::rgba16_float, TextureFormat::r32_float,
    TextureFormat::r32_uint,    TextureFormat::rgba32_float};

/// The colour as one texel, in the first `texel_bytes`. Throws if an integer format cannot hold it.
std::array<std::byte, 16> encode_texel(TextureFormat format, const Color& color);

}  // namespace ingot
