#include "cli/textures.hpp"

#include "cli/failure.hpp"
#include "cli/png.hpp"
#include "cli/scalar_text.hpp"
#include "support/text.hpp"
#include "support/texture_format.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace ingot::cli {
namespace {

std::uint32_t channel_bytes(TextureFormat format) { return texel_bytes(format) / channel_count(format); }

ScalarType scalar_of(TextureFormat format) {
    if (format == TextureFormat::r32_uint) {
        return ScalarType::u32;
    }
    return channel_bytes(format) == 1 ? ScalarType::u8 : channel_bytes(format) == 2 ? ScalarType::f16 : ScalarType::f32;
}

NpyType dtype_of(TextureFormat format) {
    const bool is_float = detail::is_float(scalar_of(format));
    return unwrap(parse_npy_type(
        fmt::format("'{}{}{}'", channel_bytes(format) == 1 ? '|' : '<', is_float ? 'f' : 'u', channel_bytes(format))));
}

TextureData take_array(NpyArray array, std::uint32_t dimensions) {
    Shape shape = array.shape;
    if (shape.size() == dimensions) {
        shape.push_back(1);
    }
    const auto fits = [&](TextureFormat format) {
        return !array.dtype.is_record && array.dtype.scalars.size() == 1 &&
               array.dtype.scalars[0].name() == dtype_of(format).scalars[0].name() &&
               channel_count(format) == shape.back();
    };
    if (shape.size() != dimensions + 1 || std::ranges::max(shape) > UINT32_MAX) {
        fail("a {}D texture cannot have the shape {}", dimensions, format_shape(array.shape));
    }
    const auto* format = std::ranges::find_if(all_texture_formats, fits);
    if (format == all_texture_formats.end()) {
        fail(
            "no format has {} channels of {}; formats have 1, 2 or 4 of uint8, 1 or 4 of float16 or float32, or 1 of "
            "uint32",
            shape.back(), array.dtype.descr);
    }
    const auto length = [&](std::size_t axis) {
        return axis < dimensions ? static_cast<std::uint32_t>(shape[dimensions - 1 - axis]) : 1U;
    };
    return {.format = *format, .size = {length(0), length(1), length(2)}, .bytes = std::move(array.data)};
}

TextureFormat format_for(const DataType& texel, const Reflection& reflection) {
    if ((texel.kind == TypeKind::sequence ? reflection.types[texel.element] : texel).scalar == ScalarType::u32) {
        return TextureFormat::r32_uint;
    }
    return texel.kind == TypeKind::sequence ? TextureFormat::rgba32_float : TextureFormat::r32_float;
}

}  // namespace

std::uint32_t dimensions_of(const Reflection& reflection, const ParameterPart& part) {
    return std::max(part.parameter->dimensions, reflection.types[part.type].dimensions);
}

Texture load_texture(const Device& device, const BindArgument& bind, const Reflection& reflection,
                     const ParameterPart& part) {
    const std::uint32_t dimensions = dimensions_of(reflection, part);
    const DataType& type = reflection.types[part.type];
    TextureData texels;
    if (bind.form == ValueForm::png) {
        texels = read_png(bind.text);
    } else if (bind.form == ValueForm::npy) {
        texels = take_array(read_npy(bind.text), dimensions);
    } else if (bind.form == ValueForm::blank && bind.extents.size() == dimensions) {
        texels.format = format_for(type.kind == TypeKind::handle ? reflection.types[type.element] : type, reflection);
        texels.size = {bind.extents[0], bind.extents[1], dimensions == 3 ? bind.extents[2] : 1};
    } else {
        fail("it is a {}D texture, which takes a .png file, a .npy file or zeros:WxH{}, not {}", dimensions,
             dimensions == 3 ? "xD" : "", bind.text);
    }
    Texture texture = unwrap(device.create_texture({.size = texels.size,
                                                    .format = bind.format.value_or(texels.format),
                                                    .dimensions = dimensions,
                                                    .name = bind.name}));
    if (!texels.bytes.empty()) {
        unwrap(texture.write(std::span(texels.bytes)));
    }
    return texture;
}

Sampler parse_sampler(const BindArgument& bind) {
    constexpr std::array<std::string_view, 4> wraps{"repeat", "mirror", "clamp", "border"};
    Sampler sampler;
    std::size_t axis = 0;
    for (const std::string_view word : split_list(bind.text)) {
        const auto* wrap = std::ranges::find(wraps, word);
        if (word == "nearest" || word == "linear") {
            sampler.filter = sampler.mip_filter = word == "linear" ? Filter::linear : Filter::nearest;
        } else if (wrap != wraps.end() && axis < 3) {
            std::ranges::fill(std::span(sampler.wrap).subspan(axis++), static_cast<Wrap>(wrap - wraps.begin()));
        } else {
            fail("a sampler takes nearest or linear, and up to three of repeat, mirror, clamp and border, not \"{}\"",
                 word);
        }
    }
    return sampler;
}

Contents contents_of(const TextureData& texels) {
    const auto [width, height, depth] = texels.size;
    const std::uint32_t size = channel_bytes(texels.format);
    Contents contents{.destination = {.quantity = Quantity::bytes},
                      .element = {.size = size, .stride = size, .leaves = {{scalar_of(texels.format), 0, size}}},
                      .count = texels.bytes.size() / size,
                      .bytes = texels.bytes};
    Shape shape = depth != 1 ? Shape{depth, height, width} : Shape{height, width};
    if (channel_count(texels.format) != 1) {
        shape.push_back(channel_count(texels.format));
    }
    contents.origin = {dtype_of(texels.format), shape};
    return contents;
}

Bytes png_of(const TextureData& texels) {
    if (texels.size.depth != 1 || texels.format == TextureFormat::r32_uint) {
        fail("a PNG file cannot hold a 3D or an integer texture; save a .npy file");
    }
    const std::uint32_t channels = channel_count(texels.format);
    const std::uint32_t size = channel_bytes(texels.format);
    const auto byte_at = [&](std::size_t channel) {
        const auto bits = static_cast<std::uint32_t>(load_bits(texels.bytes, channel * size, size));
        if (size == 1) {
            return static_cast<std::uint8_t>(bits);
        }
        // A half's bits, put in a float's places, lack only the difference of the two exponents' biases.
        const float value = size == 4 ? std::bit_cast<float>(bits)
                                      : std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * 0x1p112F;
        return static_cast<std::uint8_t>(value > 0 ? std::lround(std::min(value, 1.0F) * 255) : 0);
    };
    std::vector<std::uint8_t> pixels(std::size_t{4} * texels.size.width * texels.size.height, 255);
    for (std::size_t texel = 0; texel < pixels.size() / 4; ++texel) {
        for (std::size_t i = 0; i < std::max(channels, 3U); ++i) {
            const std::size_t from = channels == 1                                          ? 0
                                     : texels.format == TextureFormat::bgra8_unorm && i < 3 ? 2 - i
                                                                                            : i;
            pixels[(4 * texel) + i] = from < channels ? byte_at((texel * channels) + from) : 0;
        }
    }
    return encode_png(pixels, texels.size);
}

}  // namespace ingot::cli
