#pragma once

#include "slang/interface.hpp"

#include <ingot/compiler.hpp>

#include <cstdint>
#include <string_view>

namespace ingot {

/// What every Vulkan device has, and so the most that lowered SPIR-V uses.
inline constexpr std::uint32_t push_constant_bytes = 128;

/// Turns Slang's SPIR-V into a module with no descriptors, whose only input is its push constants. Sets the result's
/// `code`, `symbol` and `arguments`, and marks the interface's parameters as used or not.
void lower_spirv(std::string_view slang_code, FloatMode float_mode, Interface& interface, CompiledShader& result);

}  // namespace ingot
