#pragma once

#include <ingot/texture_desc.hpp>

#include <array>
#include <span>

namespace ingot {

inline constexpr auto all_texture_formats = [] {
    std::array<TextureFormat, static_cast<std::size_t>(TextureFormat::bc7_srgb) + 1> all{};
    for (std::size_t i = 0; i < all.size(); ++i) {
        all.at(i) = static_cast<TextureFormat>(i);
    }
    return all;
}();

/// What a channel's bits stand for. shaders/cuda/texels.cuh has the same numbers for both of these types.
enum class ChannelType { unorm, srgb, snorm, real, uint, sint };

/// How the channels lie in a texel. In the first three, they are of one size.
enum class Packing { rgba, bgra, depth, rgb10a2, rg11b10, blocks };

struct FormatInfo {
    std::string_view name;
    std::uint32_t channels = 0;
    /// Of a texel, or of a block.
    std::uint32_t bytes = 0;
    ChannelType type{};
    Packing packing{};

    bool is_integer() const { return type >= ChannelType::uint; }
    bool has_even_channels() const { return packing <= Packing::depth; }
    bool can_be_stored() const {
        return type != ChannelType::srgb && packing != Packing::depth && packing != Packing::blocks;
    }
    /// Not for blocks.
    std::uint32_t bits_of(std::uint32_t channel) const;
};

const FormatInfo& info_of(TextureFormat format);

/// The colour as one texel, in the first `texel_bytes`. Throws if the format cannot hold it, or is compressed.
std::array<std::byte, 16> encode_texel(TextureFormat format, const Color& color);

/// Whether a storage image that declares this SPIR-V image format needs the capability of extended formats.
constexpr bool needs_extended_formats(std::uint32_t spirv_format) {
    return (spirv_format >= 6 && spirv_format <= 20) || (spirv_format >= 25 && spirv_format <= 29) ||
           spirv_format >= 34;
}

/// "2D", "layered cube" and so on, for errors.
std::string describe_shape(std::uint32_t dimensions, bool layered, bool cube);
inline std::string describe_shape(const TextureDesc& desc) {
    return describe_shape(desc.dimensions, desc.layered, desc.cube);
}

}  // namespace ingot
