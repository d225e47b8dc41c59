#pragma once

/// Slang's diagnostics, as Ingot passes them on.

#include <ingot/result.hpp>

#include <string>
#include <string_view>

namespace ingot {

/// Without the noise that follows the real findings.
std::string tidy_diagnostics(std::string_view said);

/// The error for a step that failed with these tidied diagnostics. Where the shader is valid Slang that a backend
/// cannot run, it is `unsupported`, and opens with what to write instead.
Error compile_error(std::string said);

}  // namespace ingot
