#include "cli/textures.hpp"

#include "cli/array_files.hpp"
#include "cli/arrays.hpp"
#include "cli/dtypes.hpp"
#include "cli/failure.hpp"
#include "cli/pictures.hpp"
#include "cli/scalar_text.hpp"
#include "support/text.hpp"
#include "support/texture_format.hpp"

#include <ingot/number.hpp>

#include <algorithm>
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

/// The first `channels` of a texel.
Element texel_element(TextureFormat format, std::size_t channels) {
    return element_of(scalar_of(format), channels, texel_bytes(format));
}

/// For a texture that came from no array: all its channels, in an array's shape.
Contents all_channels(const TextureDesc& desc) {
    const auto [width, height, depth] = desc.size;
    const std::uint32_t channels = channel_count(desc.format);
    Shape shape = desc.dimensions == 3 ? Shape{depth, height, width} : Shape{height, width};
    shape.resize(shape.size() + (channels != 1 ? 1 : 0), channels);
    return {.element = texel_element(desc.format, channels),
            .count = std::uint64_t{width} * height * depth,
            .origin = Origin{unwrap(parse_npy_type(descr_of(scalar_of(desc.format)))), shape}};
}

/// The format with the fewest channels that holds the array's. Of the two that `float64` converts to, it takes the
/// wider.
TextureFormat format_for(const NpyType& dtype, std::uint64_t channels) {
    std::optional<TextureFormat> best;
    for (const TextureFormat format : all_texture_formats) {
        const NpyScalar given = dtype.is_record ? NpyScalar{'V'} : dtype.scalars.front();
        const bool has_type =
            converts(given, scalar_of(format)) && std::min<std::size_t>(given.size, 4) == channel_bytes(format);
        if (has_type && channels != 0 && channel_count(format) >= channels &&
            (!best || channel_count(format) < channel_count(*best))) {
            best = format;
        }
    }
    if (!best) {
        fail("no format has {} channels of {}; formats have up to 4 of uint8 or of floats, or 1 of uint32 or int64",
             channels, dtype.descr);
    }
    return *best;
}

/// Sets the description's size and format, and gives the texels.
Contents take_array(const NpyArray& array, std::string_view path, TextureDesc& desc) {
    Shape shape = array.shape;
    if (shape.size() == desc.dimensions) {
        shape.push_back(1);
    }
    if (shape.size() != desc.dimensions + 1 || std::ranges::max(shape) > UINT32_MAX) {
        fail("a {}D texture cannot have the shape {}", desc.dimensions, format_shape(array.shape));
    }
    const auto length = [&](std::size_t axis) {
        return axis < desc.dimensions ? static_cast<std::uint32_t>(shape[desc.dimensions - 1 - axis]) : 1U;
    };
    desc.size = {length(0), length(1), length(2)};
    desc.format = format_for(array.dtype, shape.back());
    Contents contents{.element = texel_element(desc.format, shape.back())};
    convert_array(contents, array, path);
    if (shape.back() < 4 && channel_count(desc.format) == 4) {
        const ScalarType scalar = scalar_of(desc.format);
        const std::uint64_t opaque =
            scalar == ScalarType::u8 ? UINT8_MAX : detail::encode_number(1.0, scalar).value_or(0);
        for (std::size_t alpha = 3 * size_of(scalar); alpha < contents.bytes.size(); alpha += contents.element.stride) {
            store_bits(contents.bytes, alpha, size_of(scalar), opaque);
        }
    }
    return contents;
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
                     const ParameterPart& part, Contents& contents) {
    TextureDesc desc{.dimensions = dimensions_of(reflection, part), .name = bind.name};
    const DataType& type = reflection.types[part.type];
    Picture picture;
    if (bind.form == ValueForm::npy) {
        contents = take_array(read_array(bind.text), bind.text, desc);
    } else if (bind.form == ValueForm::picture) {
        const Limits limits = device.adapter().limits;
        picture =
            read_picture(bind.text, desc.dimensions == 2 ? limits.max_texture_size_2d : limits.max_texture_size_3d,
                         bind.format.has_value());
        desc.size = {picture.width, picture.height};
        desc.format = picture.type == SampleType::f32 ? TextureFormat::rgba32_float
                      : bind.format                   ? TextureFormat::rgba8_srgb
                                                      : TextureFormat::rgba8_unorm;
        contents = all_channels(desc);
    } else if (bind.form == ValueForm::blank && bind.extents.size() == desc.dimensions) {
        desc.size = {bind.extents[0], bind.extents[1], desc.dimensions == 3 ? bind.extents[2] : 1};
        desc.format = bind.format.value_or(
            format_for(type.kind == TypeKind::handle ? reflection.types[type.element] : type, reflection));
        contents = all_channels(desc);
    } else {
        fail("it is a {}D texture, which takes a picture, a .npy or .npz file or zeros:WxH{}, not {}", desc.dimensions,
             desc.dimensions == 3 ? "xD" : "", bind.text);
    }
    Texture texture = unwrap(device.create_texture(desc));
    if (!picture.bytes.empty()) {
        unwrap(texture.write(picture.bytes));
    } else if (!contents.bytes.empty()) {
        unwrap(texture.write(std::exchange(contents.bytes, {})));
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
        const auto value = static_cast<float>(std::get<double>(number_of(bits, scalar_of(texels.format))));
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
    return unwrap(encode_picture({pixels, texels.size.width, texels.size.height, 4}));
}

}  // namespace ingot::cli
