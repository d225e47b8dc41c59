#include "support/texture_format.hpp"

#include "support/failure.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace ingot {
namespace {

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

std::string_view to_string(TextureFormat format) { return info_of(format).name; }

Result<TextureFormat> texture_format_named(std::string_view name) {
    return guarded([&] {
        std::vector<std::string_view> names;
        for (const TextureFormat format : all_texture_formats) {
            if (names.emplace_back(to_string(format)) == name) {
                return format;
            }
        }
        fail(ErrorCode::invalid_argument, "there is no format \"{}\"; there are: {}", name,
             fmt::to_string(fmt::join(names, ", ")));
    });
}

std::uint32_t texel_bytes(TextureFormat format) { return info_of(format).bytes; }

std::uint32_t block_length(TextureFormat format) { return info_of(format).packing == Packing::blocks ? 4 : 1; }

std::uint32_t channel_count(TextureFormat format) { return info_of(format).channels; }

Extent mip_extent(Extent size, std::uint32_t mip) {
    const auto halve = [&](std::uint32_t length) { return mip < 32 ? std::max(length >> mip, 1U) : 1U; };
    return {halve(size.width), halve(size.height), halve(size.depth)};
}

Extent TextureDesc::mip_extent(std::uint32_t mip) const {
    Extent level = ingot::mip_extent(size, mip);
    level.depth = dimensions == 3 ? level.depth : size.depth;
    return level;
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

}  // namespace ingot
