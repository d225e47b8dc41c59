#pragma once

/// The few words of a shader that matter to Ingot, and that Slang's reflection and SPIR-V do not show.

#include <ingot/result.hpp>

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// The length of the word, comment, string or other character that the text starts with.
std::size_t token_length(std::string_view text);

/// Which of those stand in the source, outside its comments and strings. A vector or matrix of bools counts as `bool`.
std::set<std::string_view> keywords_in(std::string_view source);

/// The files that the source's imports name, relative to its folder.
std::vector<std::string> imports_in(std::string_view source);

/// Slang's error, which names the CUDA text as its cause if the shader has some and Slang found no code for SPIR-V.
Error blame_cuda_text(Error error, const std::set<std::string_view>& keywords);

/// Puts `nothing`, an empty macro, after each of the names that is not in an attribute or a directive. A macro with
/// parameters then leaves a function of its own name alone.
std::string separate_calls(std::string_view source, std::span<const std::string_view> names, std::string_view nothing);

}  // namespace ingot
