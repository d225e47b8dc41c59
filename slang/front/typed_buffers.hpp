#pragma once

#include "slang/front/slang_api.hpp"
#include "support/texture_format.hpp"

#include <ingot/reflection.hpp>

namespace ingot {

/// How an element of a `Buffer<T>` or a `RWBuffer<T>` is stored.
struct TypedElement {
    ScalarType scalar{};
    std::uint32_t channels = 0;
    ChannelType type{};
};

/// The element is as the declared format has it, and with no format it is a `T`. Throws for a packed format.
TypedElement typed_element(slang::TypeReflection& texel, SlangImageFormat format);

}  // namespace ingot
