#pragma once

/// The attributes that make a function an entry point, as they stand in the text.

#include <string>
#include <string_view>

namespace ingot {

/// Slang checks every entry point of a file, and fails for a fault of any. This makes plain functions of all but
/// `wanted`, or with an empty name of those that are marked for another stage. Lines and columns stay as they are.
std::string without_other_entry_points(std::string_view source, std::string_view wanted);

/// Marks GLSL's `main` as a compute entry point, unless something is marked. Slang loses the group size of one that is
/// only asked for by name.
std::string with_main_marked(std::string_view source);

/// What stands in the parentheses of the function's `[numthreads]`. It is empty if the text shows none.
std::string_view group_size_text(std::string_view source, std::string_view function);

}  // namespace ingot
