#pragma once

/// What `--bind` gives a texture or a sampler, and what `--save` and `--print` make of a texture afterwards.

#include "cli/arguments.hpp"
#include "cli/values.hpp"

#include <ingot/device.hpp>

namespace ingot::cli {

/// Zero unless it is a texture or a handle to one.
std::uint32_t dimensions_of(const Reflection& reflection, const ParameterPart& part);

/// `contents` gets all but the bytes of its texels, which have the channels of the array that was bound, if any.
Texture load_texture(const Device& device, const BindArgument& bind, const Reflection& reflection,
                     const ParameterPart& part, Contents& contents);
Sampler parse_sampler(const BindArgument& bind);

/// Floats are clamped to 0 to 1.
Bytes png_of(const TextureData& texels);

}  // namespace ingot::cli
