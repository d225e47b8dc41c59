#pragma once

#include <ingot/reflection.hpp>
#include <ingot/texture_desc.hpp>

#include <algorithm>
#include <array>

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

/// `real`, `uint` or `sint`.
constexpr ChannelType channel_type_of(ScalarType scalar) {
    switch (scalar) {
        case ScalarType::f16:
        case ScalarType::f32:
        case ScalarType::f64: return ChannelType::real;
        case ScalarType::i8:
        case ScalarType::i16:
        case ScalarType::i32:
        case ScalarType::i64: return ChannelType::sint;
        default: return ChannelType::uint;
    }
}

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
    /// The type of the scalars that a shader gets.
    ChannelType seen_as() const { return is_integer() ? type : ChannelType::real; }
    bool has_even_channels() const { return packing <= Packing::depth; }
    bool can_be_stored() const {
        return type != ChannelType::srgb && packing != Packing::depth && packing != Packing::blocks;
    }
    /// Not for blocks.
    std::uint32_t bits_of(std::uint32_t channel) const {
        switch (packing) {
            case Packing::rgb10a2: return channel == 3 ? 2 : 10;
            case Packing::rg11b10: return channel == 2 ? 10 : 11;
            default: return 8 * bytes / channels;
        }
    }
};

inline constexpr auto format_infos = [] {
    using enum ChannelType;
    using enum Packing;
    return std::array<FormatInfo, all_texture_formats.size() + 1>{{
        {"r8_unorm", 1, 1, unorm, rgba},
        {"rg8_unorm", 2, 2, unorm, rgba},
        {"rgba8_unorm", 4, 4, unorm, rgba},
        {"rgba8_srgb", 4, 4, srgb, rgba},
        {"bgra8_unorm", 4, 4, unorm, bgra},
        {"r16_float", 1, 2, real, rgba},
        {"rgba16_float", 4, 8, real, rgba},
        {"r32_float", 1, 4, real, rgba},
        {"r32_uint", 1, 4, uint, rgba},
        {"rgba32_float", 4, 16, real, rgba},
        {"r8_snorm", 1, 1, snorm, rgba},
        {"r8_uint", 1, 1, uint, rgba},
        {"r8_sint", 1, 1, sint, rgba},
        {"rg8_snorm", 2, 2, snorm, rgba},
        {"rg8_uint", 2, 2, uint, rgba},
        {"rg8_sint", 2, 2, sint, rgba},
        {"rgba8_snorm", 4, 4, snorm, rgba},
        {"rgba8_uint", 4, 4, uint, rgba},
        {"rgba8_sint", 4, 4, sint, rgba},
        {"bgra8_srgb", 4, 4, srgb, bgra},
        {"r16_unorm", 1, 2, unorm, rgba},
        {"r16_snorm", 1, 2, snorm, rgba},
        {"r16_uint", 1, 2, uint, rgba},
        {"r16_sint", 1, 2, sint, rgba},
        {"rg16_unorm", 2, 4, unorm, rgba},
        {"rg16_snorm", 2, 4, snorm, rgba},
        {"rg16_uint", 2, 4, uint, rgba},
        {"rg16_sint", 2, 4, sint, rgba},
        {"rg16_float", 2, 4, real, rgba},
        {"rgba16_unorm", 4, 8, unorm, rgba},
        {"rgba16_snorm", 4, 8, snorm, rgba},
        {"rgba16_uint", 4, 8, uint, rgba},
        {"rgba16_sint", 4, 8, sint, rgba},
        {"r32_sint", 1, 4, sint, rgba},
        {"rg32_uint", 2, 8, uint, rgba},
        {"rg32_sint", 2, 8, sint, rgba},
        {"rg32_float", 2, 8, real, rgba},
        {"rgba32_uint", 4, 16, uint, rgba},
        {"rgba32_sint", 4, 16, sint, rgba},
        {"rgb10a2_unorm", 4, 4, unorm, rgb10a2},
        {"rgb10a2_uint", 4, 4, uint, rgb10a2},
        {"rg11b10_float", 3, 4, real, rg11b10},
        {"d16_unorm", 1, 2, unorm, depth},
        {"d32_float", 1, 4, real, depth},
        {"bc1_unorm", 4, 8, unorm, blocks},
        {"bc1_srgb", 4, 8, srgb, blocks},
        {"bc2_unorm", 4, 16, unorm, blocks},
        {"bc2_srgb", 4, 16, srgb, blocks},
        {"bc3_unorm", 4, 16, unorm, blocks},
        {"bc3_srgb", 4, 16, srgb, blocks},
        {"bc4_unorm", 1, 8, unorm, blocks},
        {"bc4_snorm", 1, 8, snorm, blocks},
        {"bc5_unorm", 2, 16, unorm, blocks},
        {"bc5_snorm", 2, 16, snorm, blocks},
        {"bc6h_ufloat", 3, 16, real, blocks},
        {"bc6h_sfloat", 3, 16, real, blocks},
        {"bc7_unorm", 4, 16, unorm, blocks},
        {"bc7_srgb", 4, 16, srgb, blocks},
        {"an unknown format"},
    }};
}();

inline const FormatInfo& info_of(TextureFormat format) {
    return format_infos.at(std::min(static_cast<std::size_t>(format), all_texture_formats.size()));
}

/// The colour as one texel, in the first `texel_bytes`. Throws if the format cannot hold it, or is compressed.
std::array<std::byte, 16> encode_texel(TextureFormat format, const Color& color);

/// Whether a storage image that declares this SPIR-V image format needs the capability of extended formats.
constexpr bool needs_extended_formats(std::uint32_t spirv_format) {
    return (spirv_format >= 6 && spirv_format <= 20) || (spirv_format >= 25 && spirv_format <= 29) ||
           spirv_format >= 34;
}

/// "2D", "layered cube" and so on, for errors.
inline std::string describe_shape(std::uint32_t dimensions, bool layered, bool cube) {
    return (layered ? "layered " : "") + (cube ? "cube" : std::to_string(dimensions) + "D");
}
inline std::string describe_shape(const TextureDesc& desc) {
    return describe_shape(desc.dimensions, desc.layered, desc.cube);
}

}  // namespace ingot
