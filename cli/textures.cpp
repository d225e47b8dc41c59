#include "cli/textures.hpp"

#include "cli/array_files.hpp"
#include "cli/arrays.hpp"
#include "cli/dtypes.hpp"
#include "cli/failure.hpp"
#include "cli/pictures.hpp"
#include "cli/scalar_text.hpp"
#include "support/basics.hpp"
#include "support/text.hpp"
#include "support/texture_format.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <cmath>

namespace ingot::cli {
namespace {

/// How a texel is stored. A packed texel is one word, and a block is its bytes.
ScalarType scalar_of(TextureFormat format) {
    const FormatInfo& info = info_of(format);
    if (!info.has_even_channels()) {
        return info.packing == Packing::blocks ? ScalarType::u8 : ScalarType::u32;
    }
    const std::uint32_t bits = info.bits_of(0);
    if (info.type == ChannelType::real) {
        return bits == 16 ? ScalarType::f16 : ScalarType::f32;
    }
    if (info.type == ChannelType::snorm || info.type == ChannelType::sint) {
        return bits == 8 ? ScalarType::i8 : bits == 16 ? ScalarType::i16 : ScalarType::i32;
    }
    return bits == 8 ? ScalarType::u8 : bits == 16 ? ScalarType::u16 : ScalarType::u32;
}

std::uint32_t scalars_in(TextureFormat format) { return texel_bytes(format) / size_of(scalar_of(format)); }

/// The stored number that a shader sees as 1.
double one_in(const FormatInfo& format) {
    const int bits = static_cast<int>(format.bits_of(0)) - (format.type == ChannelType::snorm ? 1 : 0);
    return format.type >= ChannelType::real ? 1 : std::ldexp(1, bits) - 1;
}

/// The first `scalars` of a texel.
Element texel_element(TextureFormat format, std::size_t scalars) {
    return element_of(scalar_of(format), scalars, texel_bytes(format));
}

/// The axes that a size or an array has for the texture, from x on. The layers are the last.
std::vector<std::uint32_t Extent::*> axes_of(const TextureDesc& desc) {
    std::vector axes{&Extent::width, &Extent::height, &Extent::depth};
    axes.resize(desc.dimensions);
    axes.resize(axes.size() + (desc.layered || desc.cube ? 1 : 0), &Extent::depth);
    return axes;
}

/// For a texture that came from no array: all its channels, in an array's shape.
Contents all_channels(const TextureDesc& desc) {
    const std::uint32_t block = block_length(desc.format);
    const Extent size{divide_up(desc.size.width, block), divide_up(desc.size.height, block), desc.size.depth};
    const std::uint32_t scalars = scalars_in(desc.format);
    Shape shape;
    for (const auto axis : axes_of(desc)) {
        shape.insert(shape.begin(), size.*axis);
    }
    shape.resize(shape.size() + (scalars != 1 ? 1 : 0), scalars);
    return {.element = texel_element(desc.format, scalars),
            .count = std::uint64_t{size.width} * size.height * size.depth,
            .origin = Origin{unwrap(parse_npy_type(descr_of(scalar_of(desc.format)))), shape}};
}

/// Of the formats that a shader sees as `texel`, the one with the fewest channels that holds the array's. Of those that
/// `float64` and `int64` convert to, it takes the widest.
TextureFormat format_for(const NpyType& dtype, std::uint64_t channels, ScalarType texel) {
    const NpyScalar given = dtype.is_record ? NpyScalar{'V'} : dtype.scalars.front();
    std::optional<TextureFormat> best;
    for (const TextureFormat format : all_texture_formats) {
        const FormatInfo& info = info_of(format);
        const bool has_type =
            converts(given, scalar_of(format)) && std::min<std::size_t>(given.size, 4) == size_of(scalar_of(format));
        if (has_type && info.packing == Packing::rgba && info.seen_as() == channel_type_of(texel) && channels != 0 &&
            info.channels >= channels && (!best || info.channels < channel_count(*best))) {
            best = format;
        }
    }
    if (!best) {
        fail("no format has {} channels of {} that a shader sees as {}; a format has up to 4", channels, dtype.descr,
             to_string(texel));
    }
    return *best;
}

/// Sets the description's size and format, and gives the texels.
Contents take_array(const BindArgument& bind, ScalarType texel, TextureDesc& desc) {
    const NpyArray array = read_array(bind.text);
    const auto axes = axes_of(desc);
    Shape shape = array.shape;
    shape.resize(std::max(shape.size(), shape.size() == axes.size() ? axes.size() + 1 : 0), 1);
    constexpr std::uint32_t longest = UINT32_MAX / 4;
    if (shape.size() != axes.size() + 1 || std::ranges::max(shape) > longest) {
        fail("a {} texture cannot have the shape {}", describe_shape(desc), format_shape(array.shape));
    }
    const std::uint64_t channels = shape.back();
    desc.format = bind.format ? *bind.format : format_for(array.dtype, channels, texel);
    const FormatInfo& info = info_of(desc.format);
    const bool lacks_only_alpha = channels == 3 && info.channels == 4 && info.has_even_channels();
    if (channels != scalars_in(desc.format) && !lacks_only_alpha) {
        fail("{} stores {} of {} for each {}, but the array's shape is {}", info.name, scalars_in(desc.format),
             to_string(scalar_of(desc.format)), info.packing == Packing::blocks ? "block" : "texel",
             format_shape(array.shape));
    }
    for (std::size_t i = 0; i < axes.size(); ++i) {
        desc.size.*axes[i] = static_cast<std::uint32_t>(shape[axes.size() - 1 - i]) *
                             (axes[i] != &Extent::depth ? block_length(desc.format) : 1);
    }
    Contents contents{.element = texel_element(desc.format, channels)};
    convert_array(contents, array, bind.text);
    if (channels != scalars_in(desc.format)) {
        const std::uint32_t size = size_of(scalar_of(desc.format));
        const std::uint64_t opaque = detail::encode_number(one_in(info), scalar_of(desc.format)).value_or(0);
        for (std::size_t alpha = std::size_t{3} * size; alpha < contents.bytes.size();
             alpha += contents.element.stride) {
            store_bits(contents.bytes, alpha, size, opaque);
        }
    }
    return contents;
}

Contents take_picture(const BindArgument& bind, const Limits& limits, TextureDesc& desc) {
    if (bind.format.value_or(TextureFormat::rgba8_srgb) != TextureFormat::rgba8_srgb) {
        fail("a picture has a format of its own, so only :srgb can follow {}", bind.text);
    }
    Picture picture =
        read_picture(bind.text, desc.dimensions == 3 ? limits.max_texture_size_3d : limits.max_texture_size_2d,
                     bind.format.has_value());
    desc.size = {picture.width, picture.height};
    desc.format = picture.type == SampleType::f32 ? TextureFormat::rgba32_float
                                                  : bind.format.value_or(TextureFormat::rgba8_unorm);
    Contents contents = all_channels(desc);
    contents.bytes = std::move(picture.bytes);
    return contents;
}

/// For zeros, a list or raw bytes, which come with their size.
Contents take_sized(const BindArgument& bind, const DataType& texel, ScalarType scalar, TextureDesc& desc) {
    const auto axes = axes_of(desc);
    std::vector<std::uint32_t> extents = bind.extents;
    if (extents.empty() && bind.form == ValueForm::zeros && bind.count <= UINT32_MAX) {
        extents = {static_cast<std::uint32_t>(bind.count)};
    }
    if (extents.size() != axes.size()) {
        const char* size = axes.size() == 1       ? "W"
                           : axes.size() == 2     ? (desc.layered ? "WxLAYERS" : "WxH")
                           : desc.dimensions == 3 ? "WxHxD"
                                                  : "WxHxLAYERS";
        fail(
            "it is a {} texture, which takes a picture, a .npy or .npz file, zeros:{} or a list with that size, not {}",
            describe_shape(desc), size, bind.text);
    }
    for (std::size_t i = 0; i < axes.size(); ++i) {
        desc.size.*axes[i] = extents[i];
    }
    const bool is_vector = texel.kind == TypeKind::sequence;
    const ChannelType type = channel_type_of(scalar);
    desc.format = bind.format.value_or(
        type == ChannelType::uint   ? (is_vector ? TextureFormat::rgba32_uint : TextureFormat::r32_uint)
        : type == ChannelType::sint ? (is_vector ? TextureFormat::rgba32_sint : TextureFormat::r32_sint)
                                    : (is_vector ? TextureFormat::rgba32_float : TextureFormat::r32_float));
    Contents contents = all_channels(desc);
    const std::uint64_t size = contents.size();
    if (bind.form == ValueForm::list) {
        load_list(contents, bind.text);
    } else if (bind.form == ValueForm::bin) {
        contents.bytes = read_file(bind.text);
    }
    if (bind.form != ValueForm::zeros && contents.bytes.size() != size) {
        fail("that size of {} has {} bytes, but the value has {}", to_string(desc.format), size, contents.bytes.size());
    }
    return contents;
}

}  // namespace

std::uint32_t dimensions_of(const Reflection& reflection, const ParameterPart& part) {
    return std::max(part.parameter->dimensions, reflection.types[part.type].dimensions);
}

Texture load_texture(const Device& device, const BindArgument& bind, const Reflection& reflection,
                     const ParameterPart& part, Contents& contents) {
    const DataType& type = reflection.types[part.type];
    TextureDesc desc{.dimensions = dimensions_of(reflection, part),
                     .name = bind.name,
                     .layered = part.parameter->layered || type.layered,
                     .cube = part.parameter->cube || type.cube};
    const DataType& texel = type.kind == TypeKind::handle ? reflection.types[type.element] : type;
    const ScalarType scalar = (texel.kind == TypeKind::sequence ? reflection.types[texel.element] : texel).scalar;
    const bool has_own_size = bind.form == ValueForm::npy || bind.form == ValueForm::picture;
    if (has_own_size && !bind.extents.empty()) {
        fail("{} has a size of its own, so none can follow it", bind.text);
    }
    contents = !has_own_size                 ? take_sized(bind, texel, scalar, desc)
               : bind.form == ValueForm::npy ? take_array(bind, scalar, desc)
                                             : take_picture(bind, device.adapter().limits, desc);
    Texture texture = unwrap(device.create_texture(desc));
    if (!contents.bytes.empty()) {
        unwrap(texture.write(std::exchange(contents.bytes, {})));
    }
    return texture;
}

Sampler parse_sampler(const BindArgument& bind) {
    constexpr std::array<std::string_view, 4> wraps{"repeat", "mirror", "clamp", "border"};
    constexpr std::array<std::string_view, 3> borders{"transparent_black", "opaque_black", "opaque_white"};
    constexpr std::array<std::string_view, 8> compares{"never",   "less",      "equal",         "less_equal",
                                                       "greater", "not_equal", "greater_equal", "always"};
    Sampler sampler;
    std::size_t axis = 0;
    for (const std::string_view word : split_list(bind.text)) {
        const auto* wrap = std::ranges::find(wraps, word);
        if (word == "nearest" || word == "linear") {
            sampler.filter = sampler.mip_filter = word == "linear" ? Filter::linear : Filter::nearest;
        } else if (wrap != wraps.end() && axis < 3) {
            std::ranges::fill(std::span(sampler.wrap).subspan(axis++), static_cast<Wrap>(wrap - wraps.begin()));
        } else if (const auto* border = std::ranges::find(borders, word); border != borders.end()) {
            sampler.border = static_cast<BorderColor>(border - borders.begin());
        } else if (const auto* compare = std::ranges::find(compares, word); compare != compares.end()) {
            sampler.compare = static_cast<Compare>(compare - compares.begin());
        } else {
            fail(
                "a sampler takes nearest or linear, up to three of repeat, mirror, clamp and border, a border colour "
                "such as opaque_white, and a comparison such as less_equal, not \"{}\"",
                word);
        }
    }
    return sampler;
}

Bytes png_of(const TextureData& texels) {
    const FormatInfo& info = info_of(texels.format);
    if (texels.size.depth != 1 || info.is_integer() || !info.has_even_channels()) {
        fail(
            "a PNG file cannot hold a 3D or an integer texture, layers, or packed or compressed texels; save a .npy "
            "file");
    }
    const std::uint32_t channels = info.channels;
    const std::uint32_t bits = info.bits_of(0);
    const auto byte_at = [&](std::size_t channel) {
        const detail::Number stored =
            number_of(load_bits(texels.bytes, channel * bits / 8, bits / 8), scalar_of(texels.format));
        const auto value = static_cast<float>(
            std::visit([](auto number) { return static_cast<double>(number); }, stored) / one_in(info));
        return static_cast<std::uint8_t>(value > 0 ? std::lround(std::min(value, 1.0F) * 255) : 0);
    };
    std::vector<std::uint8_t> pixels(std::size_t{4} * texels.size.width * texels.size.height, 255);
    for (std::size_t texel = 0; texel < pixels.size() / 4; ++texel) {
        for (std::size_t i = 0; i < std::max(channels, 3U); ++i) {
            const std::size_t from = channels == 1 ? 0 : info.packing == Packing::bgra && i < 3 ? 2 - i : i;
            pixels[(4 * texel) + i] = from < channels ? byte_at((texel * channels) + from) : 0;
        }
    }
    return unwrap(encode_picture({pixels, texels.size.width, texels.size.height, 4}));
}

}  // namespace ingot::cli
