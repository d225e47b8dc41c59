#pragma once

/// Files and the standard streams: all that the command needs of the operating system.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace ingot::cli {

using Bytes = std::vector<std::byte>;
/// Takes printed text, a piece at a time.
using Printer = std::function<void(std::string_view)>;

/// Also reads pipes.
Bytes read_file(const std::filesystem::path& path);

/// Replaces the file in one step.
void save_file(const std::filesystem::path& path, std::span<const std::byte> contents);

/// Unbuffered, so that every failure is seen.
void write_output(std::span<const std::byte> bytes);
void write_output(std::string_view text);
bool output_is_terminal();

/// Writes "ingot: <level>: <message>" to standard error.
void report(std::string_view level, std::string_view message) noexcept;

}  // namespace ingot::cli
