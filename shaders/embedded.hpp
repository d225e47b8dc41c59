#pragma once

#include <optional>
#include <string_view>

namespace ingot {

/// The text of a file in this folder, by its path from here. The build generates the definition.
std::optional<std::string_view> embedded_shader(std::string_view name);

/// Changes whenever those files or the code that compiles shaders change.
std::string_view compiler_revision();

}  // namespace ingot
