#pragma once

#include "slang/front/slang_api.hpp"
#include "support/source_files.hpp"

#include <array>
#include <set>

namespace ingot {

/// Slang's view of the disk for one compile. It notes what is read, and serves Ingot's own modules in any folder.
class SourceFiles final : public ISlangFileSystem {
public:
    /// `modules` holds compiled modules by file name. With none, Ingot's modules are served as source.
    SourceFiles(const std::map<std::string, std::string>* modules, Dependencies& dependencies)
        : modules_(modules), dependencies_(dependencies) {}

    /// Throws why a file that is there could not be served, if that happened.
    void throw_refusal() const;
    /// Slang takes a module that it has loaded for any later import of that name. This throws if the main file, or one
    /// that was read, therefore got another file than the one beside it.
    void check_imports(const std::filesystem::path& main_path, std::string_view main_source);
    /// Whether the compile asked for one of Ingot's modules that `modules` does not hold yet.
    bool missed_module() const { return missed_module_; }

    SlangResult loadFile(const char* path, ISlangBlob** blob) noexcept override;
    void* castAs(const SlangUUID& id) noexcept override;
    SlangResult queryInterface(const SlangUUID& id, void** object) noexcept override;
    // The object outlives the session that uses it.
    std::uint32_t addRef() noexcept override { return 1; }
    std::uint32_t release() noexcept override { return 1; }

    /// Those of slang/front/keywords.hpp that the user's files have.
    std::set<std::string_view> keywords;
    /// If set, the user's files are served with no entry point but this one. An empty name keeps those for compute.
    std::optional<std::string> only_entry_point;

private:
    std::optional<std::string> read(const std::string& path);
    void note_imports(const std::filesystem::path& path, std::string_view source);

    const std::map<std::string, std::string>* modules_;
    Dependencies& dependencies_;
    /// Where the imported files would be, if each were beside the file that imports it.
    std::set<std::filesystem::path> imports_;
    std::optional<Error> refusal_;
    bool missed_module_ = false;
};

/// The modules that Ingot provides, each after those it imports.
inline constexpr std::array library_modules{"ingot", "goldy_exp"};

}  // namespace ingot
