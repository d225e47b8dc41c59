#pragma once

/// What `--bind` gives a texture or a sampler, and what `--save` and `--print` make of a texture afterwards.

#include "cli/arguments.hpp"
#include "cli/values.hpp"

#include <ingot/device.hpp>

namespace ingot::cli {

/// Zero unless it is a texture or a handle to one.
std::uint32_t dimensions_of(const Reflection& reflection, const ParameterPart& part);

Texture load_texture(const Device& device, const BindArgument& bind, const Reflection& reflection,
                     const ParameterPart& part);
Sampler parse_sampler(const BindArgument& bind);

/// Its channels as they are stored, in an array's shape.
Contents contents_of(const TextureData& texels);
/// Floats are clamped to 0 to 1.
Bytes png_of(const TextureData& texels);

}  // namespace ingot::cli
