#pragma once

#include <ingot/compiler.hpp>

namespace ingot {

/// Throws `io_failed` unless each position and offset in a stored shader's reflection and layout leads somewhere, so
/// that the host can follow them. It does not look at the code.
void check_soundness(const CompiledShader& shader);

}  // namespace ingot
