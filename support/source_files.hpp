#pragma once

#include <ingot/shader_desc.hpp>

#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace ingot {

/// Every path that a compile asked for, with a hash of what it held, or "" if there was no such file. A file that
/// appears earlier in the search order therefore counts as a change too.
using Dependencies = std::map<std::string, std::string>;

/// The start of a pack, which no text has.
inline constexpr std::string_view pack_magic = "\x89ingot pack ";
/// The refusal of a file with several entry points ends with this, and then their names.
inline constexpr std::string_view before_entry_points = "has several compute entry points; name one of: ";

/// Text in any of Unicode's encodings, as UTF-8 with no byte-order mark. Throws for other bytes, among which Slang
/// would lose line ends.
std::string decode_source(std::string_view bytes, const std::filesystem::path& path);

/// A shader file's text, decoded, or a pack's bytes. Throws if it cannot be read, or is too large.
std::string read_source(const std::filesystem::path& path);

/// The same, or nothing if there is no such file.
std::optional<std::string> read_if_present(const std::string& path);

/// Where the shader's relative paths start, as an absolute path.
std::filesystem::path folder_of(const ShaderDesc& shader);

/// What `Dependencies` would hold for this path now.
std::string hash_of_file(const std::string& path);

std::string hash_of(std::string_view bytes);

}  // namespace ingot
