#pragma once

#include <ingot/compiler.hpp>

namespace ingot {

/// Packed SPIR-V asks for every float control. This drops those that the target cannot be asked for.
void keep_float_controls(CompiledShader& shader, const CompileTarget& target);

}  // namespace ingot
