#pragma once

/// Files and the standard streams: all that the command needs of the operating system.

#include <ingot/npy.hpp>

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

/// Failures name the file.
NpyArray read_npy(const std::filesystem::path& path);

/// Fails if `path` plainly cannot be written, so that this is known before any work is done.
void check_writable(const std::filesystem::path& path);

/// New contents for a file, which keeps its old ones until `commit`. A device or a pipe is written at once.
class PendingFile {
public:
    PendingFile(const std::filesystem::path& path, std::span<const std::byte> contents);
    PendingFile(const PendingFile&) = delete;
    PendingFile(PendingFile&&) = delete;
    PendingFile& operator=(const PendingFile&) = delete;
    PendingFile& operator=(PendingFile&&) = delete;
    ~PendingFile();

    void commit();

private:
    explicit PendingFile(const std::filesystem::path& path);

    std::filesystem::path path_;
    std::filesystem::path temporary_;
};

/// Unbuffered, so that every failure is seen.
void write_output(std::span<const std::byte> bytes);
void write_output(std::string_view text);
bool output_is_terminal();

/// Writes "ingot: <level>: <message>" to standard error.
void report(std::string_view level, std::string_view message) noexcept;

}  // namespace ingot::cli
