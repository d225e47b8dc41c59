#include "slang/front/typed_buffers.hpp"

#include "slang/front/type_table.hpp"
#include "support/failure.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <array>

namespace ingot {
namespace {

/// GLSL's names, such as "rgba8_snorm" and "r32ui", in the order of `SlangImageFormat`.
constexpr std::array image_format_names{
#define SLANG_FORMAT(name, description) std::string_view(#name),
#include <slang-image-format-defs.h>
};

}  // namespace

TypedElement typed_element(slang::TypeReflection& texel, SlangImageFormat format) {
    const ScalarType own = scalar_of(texel);
    if (own == ScalarType::boolean) {
        fail(ErrorCode::unsupported, "a typed buffer cannot hold bools; use a StructuredBuffer");
    }
    if (format == SLANG_IMAGE_FORMAT_unknown) {
        return {own, count_of(texel), channel_type_of(own)};
    }
    const std::string_view name = image_format_names.at(format);
    const std::size_t channels = name.find_first_not_of("rgba");
    const std::size_t ending = std::min(name.find_first_not_of("0123456789", channels), name.size());
    constexpr std::array<std::pair<std::string_view, ChannelType>, 5> endings{{{"", ChannelType::unorm},
                                                                               {"_snorm", ChannelType::snorm},
                                                                               {"f", ChannelType::real},
                                                                               {"ui", ChannelType::uint},
                                                                               {"i", ChannelType::sint}}};
    const auto* const type = std::ranges::find(endings, name.substr(ending), &decltype(endings)::value_type::first);
    if (type == endings.end() || name[0] != 'r' || (type->second >= ChannelType::uint) == detail::is_float(own)) {
        fail(ErrorCode::unsupported, "a typed buffer of {} cannot have the format {}; use one of uint, and unpack it",
             full_name(texel), name);
    }
    const bool has_sign = type->second == ChannelType::snorm || type->second == ChannelType::sint;
    auto scalar = ScalarType::i8;
    while (std::to_string(8 * size_of(scalar)) != name.substr(channels, ending - channels) ||
           detail::is_float(scalar) != (type->second == ChannelType::real) ||
           (channel_type_of(scalar) == ChannelType::sint) != has_sign) {
        scalar = static_cast<ScalarType>(static_cast<int>(scalar) + 1);
    }
    return {scalar, static_cast<std::uint32_t>(channels), type->second};
}

}  // namespace ingot
