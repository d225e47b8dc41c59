#pragma once

/// Runs the real `ingot` command in a folder of its own.

#include "tests/support/harness.hpp"

#include <cstring>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::test {

struct CommandResult {
    /// 128 plus the signal's number, if one ended it.
    int status = 0;
    std::string out{};
    std::string err{};
};

struct CommandOptions {
    /// Set on top of this process's environment.
    std::map<std::string, std::string> environment{};
    /// Takes standard output instead of `CommandResult::out`.
    std::filesystem::path output{};
    /// In `program_folder`, unless it is a whole path.
    std::string program = "ingot";
};

/// The command's working folder, so that arguments can name its files briefly.
class CommandFolder : public TemporaryFolder {
public:
    /// `arguments` is split at spaces, and nothing in it is expanded.
    CommandResult run(std::string_view arguments, const CommandOptions& options = {}) const;

    /// Requires success, and returns standard output.
    std::string output_of(std::string_view arguments, const CommandOptions& options = {}) const;

    /// Checks the status, that standard output is empty, and that standard error has each of `parts`.
    void check_fails(std::string_view arguments, int status, std::initializer_list<std::string_view> parts,
                     const CommandOptions& options = {}) const;

    /// Requires that the file exists.
    std::string read(const std::filesystem::path& name) const;
    /// Sorted.
    std::vector<std::string> file_names() const;
};

/// Runs the current case again in a child process, requires that it passes there, and returns false. In the child it
/// returns true. A case that `exits` ends the child itself.
bool in_own_process(std::map<std::string, std::string> environment = {}, bool exits = false);

/// The values' bytes, back to back.
template <class T>
std::string raw_bytes(std::initializer_list<T> values) {
    std::string bytes(values.size() * sizeof(T), '\0');
    std::memcpy(bytes.data(), values.begin(), bytes.size());
    return bytes;
}

struct NpyHeader {
    /// Python literals.
    std::string descr{};
    std::string shape{};
    bool fortran_order = false;
    char version = 1;
};

/// A .npy file, with its header padded as the format asks.
std::string npy_file(const NpyHeader& header, std::string_view data);

}  // namespace ingot::test
