#include "tests/support/texels.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ingot::test {
namespace {

/// Negative for the border.
int wrapped(int at, int size, Wrap wrap) {
    const auto modulo = [](int a, int b) { return ((a % b) + b) % b; };
    switch (wrap) {
        case Wrap::repeat: return modulo(at, size);
        case Wrap::mirror: {
            const int away = modulo(at, 2 * size) - size;
            return size - 1 - (away >= 0 ? away : -(1 + away));
        }
        case Wrap::clamp: return std::clamp(at, 0, size - 1);
        default: return at < size ? at : -1;
    }
}

}  // namespace

ModelTexture::ModelTexture(const TextureDesc& own_desc, std::mt19937& random) : desc(own_desc) {
    const std::uint32_t size = texel_bytes(desc.format) / channel_count(desc.format);
    for (std::uint32_t mip = 0; mip < desc.mip_levels; ++mip) {
        const auto [width, height, depth] = mip_extent(desc.size, mip);
        Bytes& bytes = levels.emplace_back(std::size_t{width} * height * depth * texel_bytes(desc.format));
        for (std::size_t at = 0; at < bytes.size(); at += size) {
            const double value = static_cast<double>(random() % 1024) / 1024;
            const std::uint64_t bits =
                size == 1 ? random()
                          : detail::encode_number(value, size == 2 ? ScalarType::f16 : ScalarType::f32).value();
            std::memcpy(&bytes[at], &bits, size);
        }
    }
}

Texture ModelTexture::upload(const Device& device) const {
    Texture texture = ok(device.create_texture(desc));
    for (std::uint32_t mip = 0; mip < desc.mip_levels; ++mip) {
        ok(texture.write(std::span(levels[mip]), {{mip}}));
    }
    return texture;
}

Texel decode(TextureFormat format, const std::byte* bytes) {
    const std::uint32_t size = texel_bytes(format) / channel_count(format);
    Texel texel{0, 0, 0, 1};
    for (std::size_t i = 0; i < channel_count(format); ++i) {
        std::uint32_t bits = 0;
        std::memcpy(&bits, bytes + (i * size), size);
        float& value = texel.at(format == TextureFormat::bgra8_unorm && i < 3 ? 2 - i : i);
        if (size == 4) {
            std::memcpy(&value, &bits, size);
        } else if (size == 2) {
            const int exponent = static_cast<int>(bits >> 10 & 31);
            value =
                std::ldexp(static_cast<float>((bits & 1023) + (exponent != 0 ? 1024 : 0)), std::max(exponent, 1) - 25) *
                (bits >> 15 != 0 ? -1.0F : 1.0F);
        } else {
            value = static_cast<float>(bits) / 255;
        }
        if (format == TextureFormat::rgba8_srgb && i < 3) {
            value = value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
        }
    }
    return texel;
}

Texel ModelTexture::load(std::uint32_t mip, std::array<int, 3> at) const {
    const Extent size = mip_extent(desc.size, mip);
    const auto [x, y, z] =
        std::array{static_cast<std::size_t>(at[0]), static_cast<std::size_t>(at[1]), static_cast<std::size_t>(at[2])};
    return decode(desc.format, &levels[mip][((((z * size.height) + y) * size.width) + x) * texel_bytes(desc.format)]);
}

Texel ModelTexture::sample(const Sampler& sampler, Texel at) const {
    float level = std::clamp(at[3], 0.0F, static_cast<float>(desc.mip_levels - 1));
    level = sampler.mip_filter == Filter::linear ? level : std::ceil(level + 0.5F) - 1;
    const bool linear = sampler.filter == Filter::linear;
    Texel border{0, 0, 0,
                 sampler.border != BorderColor::transparent_black || channel_count(desc.format) < 4 ? 1.0F : 0.0F};
    std::fill_n(border.begin(), sampler.border == BorderColor::opaque_white ? channel_count(desc.format) : 0, 1.0F);
    Texel sum{};
    for (std::uint32_t mip = 0; mip < desc.mip_levels; ++mip) {
        const Extent extent = mip_extent(desc.size, mip);
        const std::array size{extent.width, extent.height, extent.depth};
        for (unsigned corner = 0; corner < (linear ? 1U << desc.dimensions : 1U); ++corner) {
            float weight = std::max(0.0F, 1 - std::abs(level - static_cast<float>(mip)));
            std::array<int, 3> texel{};
            for (std::size_t axis = 0; axis < desc.dimensions; ++axis) {
                const float position = (at.at(axis) * static_cast<float>(size.at(axis))) - (linear ? 0.5F : 0);
                const float centre = std::floor(position) + static_cast<float>(corner >> axis & 1);
                weight *= linear ? 1 - std::abs(position - centre) : 1;
                texel.at(axis) =
                    wrapped(static_cast<int>(centre), static_cast<int>(size.at(axis)), sampler.wrap.at(axis));
            }
            const Texel value = std::ranges::min(texel) < 0 ? border : load(mip, texel);
            std::ranges::transform(sum, value, sum.begin(), [&](float a, float b) { return a + (weight * b); });
        }
    }
    return sum;
}

float distance(const Texel& a, const Texel& b) {
    float largest = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        largest = std::isnan(a.at(i) - b.at(i)) ? INFINITY : std::max(largest, std::abs(a.at(i) - b.at(i)));
    }
    return largest;
}

}  // namespace ingot::test
