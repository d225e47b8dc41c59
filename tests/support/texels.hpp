#pragma once

/// Textures on the CPU, after the rules of the Vulkan specification.

#include "tests/support/harness.hpp"

#include <array>
#include <optional>
#include <random>

namespace ingot::test {

using Texel = std::array<float, 4>;
using Bytes = std::vector<std::byte>;

/// What a shader asks of a texture.
struct Lookup {
    /// The coordinates, or for a cube the direction.
    std::array<float, 3> at{};
    float level = 0;
    float layer = 0;
    std::array<int, 3> offset{};
    /// If set, each texel's red channel is compared with it before it is filtered.
    std::optional<float> reference{};
};

struct ModelTexture {
    /// Random texels, whose floats are finite and whose integers a float can hold.
    ModelTexture(const TextureDesc& own_desc, std::mt19937& random);

    Texture upload(const Device& device) const;
    /// The last coordinate is the layer, if there are layers.
    Texel load(std::uint32_t mip, std::array<int, 3> at) const;
    Texel sample(const Sampler& sampler, const Lookup& lookup) const;
    Texel gather(const Sampler& sampler, const Lookup& lookup, std::size_t channel) const;

    TextureDesc desc;
    std::vector<Bytes> levels;
};

/// Where a direction meets a cube: two coordinates from 0 to 1, and the face.
std::array<float, 3> on_cube(std::array<float, 3> direction);

/// Not for a compressed format.
Texel decode(TextureFormat format, const std::byte* bytes);
/// The largest difference of a channel.
float distance(const Texel& a, const Texel& b);

}  // namespace ingot::test
