#include "tests/support/blocks.hpp"

#include "support/texture_format.hpp"

#include <cmath>

namespace ingot::test {
namespace {

/// 1 to 7.
int family_of(TextureFormat format) { return to_string(format)[2] - '0'; }

float fraction_at(const std::byte* bytes, unsigned first, unsigned count) {
    return static_cast<float>(bits_at(bytes, first, count)) / static_cast<float>((1U << count) - 1);
}

Texel decode_colours(const std::byte* block, unsigned texel) {
    const unsigned end = 16 * bits_at(block, 32 + (2 * texel), 2);
    return {fraction_at(block, end + 11, 5), fraction_at(block, end + 5, 6), fraction_at(block, end, 5), 1};
}

float decode_channel(const std::byte* block, unsigned texel, bool has_sign) {
    const unsigned end = 8 * bits_at(block, 16 + (3 * texel), 3);
    return has_sign ? std::max(static_cast<float>(static_cast<std::int8_t>(bits_at(block, end, 8))) / 127, -1.0F)
                    : fraction_at(block, end, 8);
}

/// The last 63 bits are the indices, of which the first has three bits.
unsigned end_of(const std::byte* block, unsigned texel) { return texel == 0 ? 0 : bits_at(block, 64 + (4 * texel), 1); }

}  // namespace

std::uint32_t bits_at(const std::byte* bytes, unsigned first, unsigned count) {
    std::uint32_t value = 0;
    for (unsigned i = 0; i < count; ++i) {
        value |= (std::to_integer<std::uint32_t>(bytes[(first + i) / 8]) >> ((first + i) % 8) & 1) << i;
    }
    return value;
}

void set_bits(std::byte* bytes, unsigned first, unsigned count, std::uint64_t value) {
    for (unsigned i = 0; i < count; ++i) {
        const std::byte bit = std::byte{1} << ((first + i) % 8);
        std::byte& byte = bytes[(first + i) / 8];
        byte = (value >> i & 1) != 0 ? byte | bit : byte & ~bit;
    }
}

float from_half(std::uint32_t bits) {
    const int exponent = static_cast<int>(bits >> 10 & 31);
    return std::ldexp(static_cast<float>((bits & 1023) + (exponent != 0 ? 1024 : 0)), std::max(exponent, 1) - 25) *
           (bits >> 15 != 0 ? -1.0F : 1.0F);
}

void randomize_block(TextureFormat format, std::byte* block, std::mt19937& random) {
    const unsigned bits = 8 * texel_bytes(format);
    for (unsigned first = 0; first < bits; first += 32) {
        set_bits(block, first, 32, random());
    }
    const int family = family_of(format);
    const auto choose_ends = [&](unsigned first, unsigned width, unsigned second_end) {
        for (unsigned texel = 0; texel < 16; ++texel) {
            set_bits(block, first + (width * texel), width, random() % 2 * second_end);
        }
    };
    if (family <= 3) {
        choose_ends(bits - 32, 2, 1);
    }
    for (unsigned first = 0; family >= 3 && family <= 5 && first < (family == 5 ? 128 : 64); first += 64) {
        choose_ends(first + 16, 3, 1);
    }
    if (family >= 6) {
        // These are the modes with one subset and with end points that are stored whole.
        set_bits(block, 0, family == 6 ? 5 : 7, family == 6 ? 3 : 64);
        choose_ends(64, 4, 15);
        set_bits(block, 64, 4, 0);
    }
    for (unsigned end = 0; family == 6 && end < 6; ++end) {
        set_bits(block, 5 + (10 * end), 10, 1 + (random() % (format == TextureFormat::bc6h_sfloat ? 240 : 480)));
    }
}

Texel decode_block(TextureFormat format, const std::byte* block, unsigned texel) {
    const bool has_sign = info_of(format).type == ChannelType::snorm;
    const int family = family_of(format);
    Texel result = family <= 3 ? decode_colours(block + (family == 1 ? 0 : 8), texel) : Texel{0, 0, 0, 1};
    if (family == 2 || family == 3) {
        result[3] = family == 2 ? fraction_at(block, 4 * texel, 4) : decode_channel(block, texel, false);
    }
    for (unsigned i = 0; family >= 4 && i < channel_count(format); ++i) {
        const unsigned end = end_of(block, family >= 6 ? texel : 0);
        if (family == 7) {
            result.at(i) =
                static_cast<float>((2 * bits_at(block, 7 + (14 * i) + (7 * end), 7)) + bits_at(block, 63 + end, 1)) /
                255;
        } else if (family == 6) {
            const std::uint32_t stored = bits_at(block, 5 + (30 * end) + (10 * i), 10);
            result.at(i) = from_half(((stored * 64) + 32) * 31 >> (format == TextureFormat::bc6h_sfloat ? 5 : 6));
        } else {
            result.at(i) = decode_channel(block + (std::size_t{8} * i), texel, has_sign);
        }
    }
    return result;
}

}  // namespace ingot::test
