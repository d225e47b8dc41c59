#pragma once

#include "slang/interface.hpp"

#include <ingot/compiler.hpp>
#include <ingot/driver.hpp>

#include <string>
#include <string_view>

namespace ingot {

/// The header that lowered CUDA source includes on its first line.
inline constexpr std::string_view cuda_prelude_name = "ingot_prelude.h";

/// Turns Slang's CUDA source into a kernel that takes all its inputs, globals too, as one argument. Sets the result's
/// `cuda_source`, `symbol` and `arguments`, and marks the interface's parameters as used or not.
void lower_cuda(std::string_view slang_code, Interface& interface, CompiledShader& result);

/// Lowered source, with its kernel changed to the one for `mode`. The symbol stays.
std::string cuda_source_for(std::string source, driver::LaunchMode mode);

/// The text of the header for this source. It loads Slang.
std::string cuda_prelude_for(std::string_view source);

}  // namespace ingot
