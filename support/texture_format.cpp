#include "support/texture_format.hpp"

#include "support/failure.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace ingot {
namespace {

constexpr auto format_infos = [] {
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

std::uint64_t encode_float(double value, ScalarType type) {
    const double infinity = std::copysign(std::numeric_limits<double>::infinity(), value);
    return detail::encode_number(value, type).value_or(detail::encode_number(infinity, type).value_or(0));
}

std::uint64_t encode_channel(const FormatInfo& info, std::uint32_t channel, double value) {
    const std::uint32_t bits = info.bits_of(channel);
    const bool has_sign = info.type == ChannelType::snorm || info.type == ChannelType::sint;
    const double most = std::ldexp(1, static_cast<int>(has_sign ? bits - 1 : bits)) - 1;
    if (info.type == ChannelType::real) {
        // A float of 10 or 11 bits is the top of a half, less its sign.
        constexpr double largest_half = 65504;
        return bits < 16 ? (encode_float(value <= 0          ? 0
                                         : std::isinf(value) ? value
                                                             : std::min(value, largest_half),
                                         ScalarType::f16) &
                            0x7fff) >>
                               (15 - bits)
                         : encode_float(value, bits == 16 ? ScalarType::f16 : ScalarType::f32);
    }
    if (!info.is_integer()) {
        value = std::isnan(value) ? 0 : std::clamp(value, has_sign ? -1.0 : 0.0, 1.0);
        if (info.type == ChannelType::srgb && channel != 3) {
            value = value <= 0.0031308 ? 12.92 * value : (1.055 * std::pow(value, 1 / 2.4)) - 0.055;
        }
        value = std::round(value * most);
    } else if (value != std::floor(value) || value > most || value < (has_sign ? -most - 1 : 0)) {
        fail(ErrorCode::invalid_argument, "{} cannot hold {}", info.name, value);
    }
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) & ((std::uint64_t{1} << bits) - 1);
}

}  // namespace

std::uint32_t FormatInfo::bits_of(std::uint32_t channel) const {
    switch (packing) {
        case Packing::rgb10a2: return channel == 3 ? 2 : 10;
        case Packing::rg11b10: return channel == 2 ? 10 : 11;
        default: return 8 * bytes / channels;
    }
}

const FormatInfo& info_of(TextureFormat format) {
    return format_infos.at(std::min(static_cast<std::size_t>(format), all_texture_formats.size()));
}

std::string_view to_string(TextureFormat format) { return info_of(format).name; }

std::uint32_t texel_bytes(TextureFormat format) { return info_of(format).bytes; }

std::uint32_t block_length(TextureFormat format) { return info_of(format).packing == Packing::blocks ? 4 : 1; }

std::uint32_t channel_count(TextureFormat format) { return info_of(format).channels; }

Extent mip_extent(Extent size, std::uint32_t mip) {
    const auto halve = [&](std::uint32_t length) { return mip < 32 ? std::max(length >> mip, 1U) : 1U; };
    return {halve(size.width), halve(size.height), halve(size.depth)};
}

Extent level_extent(const TextureDesc& desc, std::uint32_t mip) {
    Extent size = mip_extent(desc.size, mip);
    size.depth = desc.dimensions == 3 ? size.depth : desc.size.depth;
    return size;
}

std::array<std::byte, 16> encode_texel(TextureFormat format, const Color& color) {
    const FormatInfo& info = info_of(format);
    if (info.packing == Packing::blocks) {
        fail(ErrorCode::unsupported, "{} is compressed, so it cannot be cleared to a colour; write its blocks",
             info.name);
    }
    std::array<std::uint64_t, 2> words{};
    for (std::uint32_t i = 0, bit = 0; i < info.channels; bit += info.bits_of(i++)) {
        const std::uint32_t channel = info.packing == Packing::bgra && i < 3 ? 2 - i : i;
        words.at(bit / 64) |= encode_channel(info, channel, color.at(channel)) << (bit % 64);
    }
    return std::bit_cast<std::array<std::byte, 16>>(words);
}

std::string describe_shape(std::uint32_t dimensions, bool layered, bool cube) {
    return (layered ? "layered " : "") + (cube ? "cube" : fmt::format("{}D", dimensions));
}

}  // namespace ingot
