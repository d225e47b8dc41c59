#include "tests/support/texels.hpp"

#include "support/basics.hpp"
#include "support/texture_format.hpp"
#include "tests/support/blocks.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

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

Texel to_linear(TextureFormat format, Texel texel) {
    for (float& value : std::span(texel).first(info_of(format).type == ChannelType::srgb ? 3 : 0)) {
        value = value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
    }
    return texel;
}

std::uint64_t random_channel(const FormatInfo& format, std::uint32_t bits, std::mt19937& random) {
    if (format.type != ChannelType::real) {
        return bits < 32 ? random() : (random() % 4'000'000) - (format.type == ChannelType::sint ? 2'000'000 : 0);
    }
    const double value = static_cast<double>(random() % 1024) / 1024;
    return detail::encode_number(value, bits == 32 ? ScalarType::f32 : ScalarType::f16).value() >>
           (bits < 16 ? 15 - bits : 0);
}

/// The directions of each face's centre and of its two coordinates.
constexpr std::array<std::array<std::array<float, 3>, 3>, 6> cube_faces{{{{{1, 0, 0}, {0, 0, -1}, {0, -1, 0}}},
                                                                         {{{-1, 0, 0}, {0, 0, 1}, {0, -1, 0}}},
                                                                         {{{0, 1, 0}, {1, 0, 0}, {0, 0, 1}}},
                                                                         {{{0, -1, 0}, {1, 0, 0}, {0, 0, -1}}},
                                                                         {{{0, 0, 1}, {1, 0, 0}, {0, -1, 0}}},
                                                                         {{{0, 0, -1}, {-1, 0, 0}, {0, -1, 0}}}}};

struct Weighted {
    Texel texel{};
    float weight = 1;
};

/// The texel at coordinates that may lie outside the face. There is none past a corner.
std::optional<Texel> cube_texel(const ModelTexture& model, std::uint32_t mip, std::array<int, 3> at, int first_layer) {
    const auto size = static_cast<int>(model.desc.mip_extent(mip).width);
    if ((at[0] < 0 || at[0] >= size) && (at[1] < 0 || at[1] >= size)) {
        return std::nullopt;
    }
    const auto& [centre, across, down] = cube_faces.at(static_cast<std::size_t>(at[2]));
    const auto spread = [&](int texel) { return (static_cast<float>((2 * texel) + 1) / static_cast<float>(size)) - 1; };
    std::array<float, 3> direction{};
    for (std::size_t i = 0; i < 3; ++i) {
        direction.at(i) = centre.at(i) + (spread(at[0]) * across.at(i)) + (spread(at[1]) * down.at(i));
    }
    const auto [x, y, face] = on_cube(direction);
    return model.load(mip, {static_cast<int>(x * static_cast<float>(size)),
                            static_cast<int>(y * static_cast<float>(size)), first_layer + static_cast<int>(face)});
}

/// The texels that a filter takes in one level, with x as the lowest bit of their order.
std::vector<Weighted> footprint(const ModelTexture& model, const Sampler& sampler, const Lookup& lookup,
                                std::uint32_t mip) {
    const TextureDesc& desc = model.desc;
    const bool linear = sampler.filter == Filter::linear;
    const std::uint32_t channels = channel_count(desc.format);
    Texel border{0, 0, 0, sampler.border != BorderColor::transparent_black || channels < 4 ? 1.0F : 0.0F};
    std::fill_n(border.begin(), sampler.border == BorderColor::opaque_white ? channels : 0, 1.0F);
    const Extent extent = desc.mip_extent(mip);
    const std::array size{extent.width, extent.height, extent.depth};
    const int faces = desc.cube ? 6 : 1;
    const int layer =
        faces * std::clamp(static_cast<int>(std::rint(lookup.layer)), 0, (static_cast<int>(extent.depth) / faces) - 1);
    const std::array<float, 3> at = desc.cube ? on_cube(lookup.at) : lookup.at;
    std::vector<Weighted> all(linear ? 1U << desc.dimensions : 1U);
    Weighted* missing = nullptr;
    for (std::size_t corner = 0; corner < all.size(); ++corner) {
        std::array<int, 3> texel{0, 0, desc.cube ? static_cast<int>(at[2]) : layer};
        for (std::size_t axis = 0; axis < desc.dimensions; ++axis) {
            const float position = (at.at(axis) * static_cast<float>(size.at(axis))) - (linear ? 0.5F : 0);
            const float centre = std::floor(position) + static_cast<float>(corner >> axis & 1);
            all[corner].weight *= linear ? 1 - std::abs(position - centre) : 1;
            texel.at(axis) = desc.cube ? static_cast<int>(centre)
                                       : wrapped(static_cast<int>(centre) + lookup.offset.at(axis),
                                                 static_cast<int>(size.at(axis)), sampler.wrap.at(axis));
        }
        const std::optional<Texel> value = desc.cube                     ? cube_texel(model, mip, texel, layer)
                                           : std::ranges::min(texel) < 0 ? border
                                                                         : model.load(mip, texel);
        all[corner].texel = value.value_or(Texel{});
        missing = value ? missing : &all[corner];
    }
    for (std::size_t i = 0; missing != nullptr && i < 4; ++i) {
        missing->texel.at(i) = (all[0].texel.at(i) + all[1].texel.at(i) + all[2].texel.at(i) + all[3].texel.at(i)) / 3;
    }
    for (Weighted& each : all) {
        if (const std::optional<float> reference = lookup.reference) {
            const float depth = each.texel[0];
            const std::array passes{false,
                                    *reference < depth,
                                    *reference == depth,
                                    *reference <= depth,
                                    *reference > depth,
                                    *reference != depth,
                                    *reference >= depth,
                                    true};
            each.texel[0] = passes.at(static_cast<std::size_t>(sampler.compare)) ? 1 : 0;
        }
    }
    return all;
}

}  // namespace

std::array<float, 3> on_cube(std::array<float, 3> direction) {
    const auto along = [&](const std::array<float, 3>& axis) {
        return std::inner_product(axis.begin(), axis.end(), direction.begin(), 0.0F);
    };
    const auto* const face = std::ranges::max_element(cube_faces, {}, [&](const auto& each) { return along(each[0]); });
    const auto& [centre, across, down] = *face;
    return {(along(across) / along(centre) / 2) + 0.5F, (along(down) / along(centre) / 2) + 0.5F,
            static_cast<float>(face - cube_faces.begin())};
}

ModelTexture::ModelTexture(const TextureDesc& own_desc, std::mt19937& random) : desc(own_desc) {
    const FormatInfo& format = info_of(desc.format);
    const std::uint32_t block = block_length(desc.format);
    for (std::uint32_t mip = 0; mip < desc.mip_levels; ++mip) {
        const auto [width, height, depth] = desc.mip_extent(mip);
        Bytes& bytes =
            levels.emplace_back(std::size_t{divide_up(width, block)} * divide_up(height, block) * depth * format.bytes);
        for (std::size_t at = 0; at < bytes.size(); at += format.bytes) {
            if (block != 1) {
                randomize_block(desc.format, &bytes[at], random);
            }
            for (std::uint32_t i = 0, first = 0; block == 1 && i < format.channels; first += format.bits_of(i++)) {
                set_bits(&bytes[at], first, format.bits_of(i), random_channel(format, format.bits_of(i), random));
            }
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
    const FormatInfo& info = info_of(format);
    Texel texel{0, 0, 0, 1};
    for (std::uint32_t i = 0, first = 0; i < info.channels; first += info.bits_of(i++)) {
        const std::uint32_t count = info.bits_of(i);
        const std::uint32_t bits = bits_at(bytes, first, count);
        const auto with_sign = static_cast<float>(static_cast<std::int32_t>(bits << (32 - count)) >> (32 - count));
        const auto most = static_cast<float>(UINT32_MAX >> (32 - count));
        float& value = texel.at(info.packing == Packing::bgra && i < 3 ? 2 - i : i);
        switch (info.type) {
            case ChannelType::real:
                value = count == 32 ? std::bit_cast<float>(bits) : from_half(bits << (count < 16 ? 15 - count : 0));
                break;
            case ChannelType::uint: value = static_cast<float>(bits); break;
            case ChannelType::sint: value = with_sign; break;
            case ChannelType::snorm: value = std::max(with_sign / std::floor(most / 2), -1.0F); break;
            default: value = static_cast<float>(bits) / most;
        }
    }
    return to_linear(format, texel);
}

Texel ModelTexture::load(std::uint32_t mip, std::array<int, 3> at) const {
    const Extent size = desc.mip_extent(mip);
    const std::uint32_t block = block_length(desc.format);
    const auto [x, y, z] =
        std::array{static_cast<unsigned>(at[0]), static_cast<unsigned>(at[1]), static_cast<unsigned>(at[2])};
    const std::size_t row = (std::size_t{z} * divide_up(size.height, block)) + (y / block);
    const std::byte* bytes =
        &levels.at(mip).at(((row * divide_up(size.width, block)) + (x / block)) * texel_bytes(desc.format));
    return block == 1 ? decode(desc.format, bytes)
                      : to_linear(desc.format, decode_block(desc.format, bytes, (y % 4 * 4) + (x % 4)));
}

Texel ModelTexture::sample(const Sampler& sampler, const Lookup& lookup) const {
    float level = std::clamp(lookup.level, 0.0F, static_cast<float>(desc.mip_levels - 1));
    level = sampler.mip_filter == Filter::linear ? level : std::ceil(level + 0.5F) - 1;
    Texel sum{};
    for (std::uint32_t mip = 0; mip < desc.mip_levels; ++mip) {
        const float share = std::max(0.0F, 1 - std::abs(level - static_cast<float>(mip)));
        for (const Weighted& each : footprint(*this, sampler, lookup, mip)) {
            std::ranges::transform(sum, each.texel, sum.begin(),
                                   [&](float a, float b) { return a + (share * each.weight * b); });
        }
    }
    return sum;
}

Texel ModelTexture::gather(const Sampler& sampler, const Lookup& lookup, std::size_t channel) const {
    Sampler linear = sampler;
    linear.filter = Filter::linear;
    const std::vector<Weighted> four = footprint(*this, linear, lookup, 0);
    return {four[2].texel.at(channel), four[3].texel.at(channel), four[1].texel.at(channel), four[0].texel.at(channel)};
}

float distance(const Texel& a, const Texel& b) {
    float largest = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        largest = std::isnan(a.at(i) - b.at(i)) ? INFINITY : std::max(largest, std::abs(a.at(i) - b.at(i)));
    }
    return largest;
}

}  // namespace ingot::test
