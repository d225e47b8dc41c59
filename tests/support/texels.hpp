#pragma once

/// Textures on the CPU, after the rules of the Vulkan specification.

#include "tests/support/harness.hpp"

#include <array>
#include <random>

namespace ingot::test {

using Texel = std::array<float, 4>;
using Bytes = std::vector<std::byte>;

struct ModelTexture {
    /// Random texels, whose floats are finite.
    ModelTexture(const TextureDesc& own_desc, std::mt19937& random);

    Texture upload(const Device& device) const;
    Texel load(std::uint32_t mip, std::array<int, 3> at) const;
    /// The last of `at` is the level.
    Texel sample(const Sampler& sampler, Texel at) const;

    TextureDesc desc;
    std::vector<Bytes> levels;
};

Texel decode(TextureFormat format, const std::byte* bytes);
/// The largest difference of a channel.
float distance(const Texel& a, const Texel& b);

}  // namespace ingot::test
