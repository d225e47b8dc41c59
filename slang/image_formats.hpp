#pragma once

#include <ingot/compiler.hpp>

#include <span>

namespace ingot {

/// Gives the storage image at each binding of descriptor set 0 its SPIR-V format, for a device that must be told. The
/// result has only the code and what that needs of a device. It needs no compiler, so it also serves packs.
CompiledShader declare_image_formats(std::span<const std::byte> spirv, std::span<const std::uint32_t> formats);

}  // namespace ingot
