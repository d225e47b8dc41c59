#pragma once

#include <string>
#include <string_view>

namespace ingot {

/// Replaces Slang's calls for texels with those of shaders/cuda_textures.cuh. Throws for a call that has none.
std::string lower_cuda_textures(std::string_view slang_code);

/// Whether lowered source needs that file.
bool uses_cuda_textures(std::string_view source);

}  // namespace ingot
