#pragma once

#include "slang/slang_api.hpp"

#include <ingot/result.hpp>

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace ingot {

/// Every path that a compile asked for, with a hash of what it held, or "" if there was no such file. A file that
/// appears earlier in the search order therefore counts as a change too.
using Dependencies = std::map<std::string, std::string>;

/// A shader file's text, as UTF-8 if it was UTF-16. Throws if it cannot be read, or is too large.
std::string read_source(const std::filesystem::path& path);

/// What `Dependencies` would hold for this path now.
std::string hash_of_file(const std::string& path);

std::string hash_of(std::string_view bytes);

/// Slang's view of the disk for one compile. It notes what is read, and serves Ingot's own modules in any folder.
class SourceFiles final : public ISlangFileSystem {
public:
    /// `modules` holds compiled modules by file name. With none, Ingot's modules are served as source.
    SourceFiles(const std::map<std::string, std::string>* modules, Dependencies& dependencies)
        : modules_(modules), dependencies_(dependencies) {}

    /// Throws why a file that is there could not be served, if that happened.
    void throw_refusal() const;
    /// Whether the compile asked for one of Ingot's modules that `modules` does not hold yet.
    bool missed_module() const { return missed_module_; }

    SlangResult loadFile(const char* path, ISlangBlob** blob) noexcept override;
    void* castAs(const SlangUUID& id) noexcept override;
    SlangResult queryInterface(const SlangUUID& id, void** object) noexcept override;
    // The object outlives the session that uses it.
    std::uint32_t addRef() noexcept override { return 1; }
    std::uint32_t release() noexcept override { return 1; }

private:
    std::optional<std::string> read(const std::string& path);

    const std::map<std::string, std::string>* modules_;
    Dependencies& dependencies_;
    std::optional<Error> refusal_;
    bool missed_module_ = false;
};

/// The modules that Ingot provides, each after those it imports.
inline constexpr std::array library_modules{"ingot", "goldy_exp"};

}  // namespace ingot
