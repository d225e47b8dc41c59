#include "support/texture_format.hpp"

#include "support/failure.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace ingot {
namespace {

struct FormatInfo {
    std::string_view name;
    std::uint32_t channels;
    std::uint32_t channel_bytes;
};

FormatInfo info_of(TextureFormat format) {
    constexpr std::array<FormatInfo, all_texture_formats.size()> infos{{{"r8_unorm", 1, 1},
                                                                        {"rg8_unorm", 2, 1},
                                                                        {"rgba8_unorm", 4, 1},
                                                                        {"rgba8_srgb", 4, 1},
                                                                        {"bgra8_unorm", 4, 1},
                                                                        {"r16_float", 1, 2},
                                                                        {"rgba16_float", 4, 2},
                                                                        {"r32_float", 1, 4},
                                                                        {"r32_uint", 1, 4},
                                                                        {"rgba32_float", 4, 4}}};
    const auto index = static_cast<std::size_t>(format);
    return index < infos.size() ? infos.at(index) : FormatInfo{"an unknown format", 0, 0};
}

std::uint64_t encode_channel(TextureFormat format, double value, bool is_alpha) {
    const std::uint32_t bytes = info_of(format).channel_bytes;
    if (format == TextureFormat::r32_uint) {
        if (const auto bits = detail::encode_number(value, ScalarType::u32)) {
            return *bits;
        }
        fail(ErrorCode::invalid_argument, "r32_uint cannot hold {}", value);
    }
    if (bytes == 1) {
        value = value > 0 ? std::min(value, 1.0) : 0;
        if (format == TextureFormat::rgba8_srgb && !is_alpha) {
            value = value <= 0.0031308 ? 12.92 * value : (1.055 * std::pow(value, 1 / 2.4)) - 0.055;
        }
        return static_cast<std::uint64_t>(std::lround(value * 255));
    }
    const ScalarType type = bytes == 2 ? ScalarType::f16 : ScalarType::f32;
    const double infinity = std::copysign(std::numeric_limits<double>::infinity(), value);
    return detail::encode_number(value, type).value_or(detail::encode_number(infinity, type).value_or(0));
}

}  // namespace

std::string_view to_string(TextureFormat format) { return info_of(format).name; }

std::uint32_t texel_bytes(TextureFormat format) { return info_of(format).channels * info_of(format).channel_bytes; }

std::uint32_t channel_count(TextureFormat format) { return info_of(format).channels; }

Extent mip_extent(Extent size, std::uint32_t mip) {
    const auto halve = [&](std::uint32_t length) { return mip < 32 ? std::max(length >> mip, 1U) : 1U; };
    return {halve(size.width), halve(size.height), halve(size.depth)};
}

std::array<std::byte, 16> encode_texel(TextureFormat format, const Color& color) {
    const FormatInfo info = info_of(format);
    std::array<std::byte, 16> texel{};
    for (std::size_t i = 0; i < info.channels; ++i) {
        const std::size_t channel = format == TextureFormat::bgra8_unorm && i < 3 ? 2 - i : i;
        const std::uint64_t bits = encode_channel(format, color.at(channel), channel == 3);
        std::memcpy(&texel.at(i * info.channel_bytes), &bits, info.channel_bytes);
    }
    return texel;
}

}  // namespace ingot
