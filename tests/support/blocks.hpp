#pragma once

/// Compressed blocks in which each texel is one of the block's two end points, so that no decoder has to interpolate.

#include "tests/support/texels.hpp"

namespace ingot::test {

void randomize_block(TextureFormat format, std::byte* block, std::mt19937& random);
/// One of the sixteen texels of such a block, before any sRGB decoding.
Texel decode_block(TextureFormat format, const std::byte* block, unsigned texel);

/// `count` bits, from the lowest of the first byte on.
std::uint32_t bits_at(const std::byte* bytes, unsigned first, unsigned count);
void set_bits(std::byte* bytes, unsigned first, unsigned count, std::uint64_t value);
float from_half(std::uint32_t bits);

}  // namespace ingot::test
