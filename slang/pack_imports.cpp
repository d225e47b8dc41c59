#include "slang/pack_imports.hpp"

#include "support/failure.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// The folder of the shader's own file, and then its search paths.
std::vector<std::filesystem::path> import_folders(const ShaderDesc& shader) {
    std::vector folders{(folder_of(shader) / shader.path).parent_path().lexically_normal()};
    for (const std::filesystem::path& path : shader.options.search_paths) {
        folders.push_back((folder_of(shader) / path).lexically_normal());
    }
    return folders;
}

}  // namespace

std::string hash_of_lines(std::string_view text) {
    std::string lines(text);
    std::erase(lines, '\r');
    return hash_of(lines);
}

std::vector<PackedImport> imports_of(const ShaderDesc& shader, const Dependencies& dependencies) {
    const std::vector<std::filesystem::path> folders = import_folders(shader);
    std::vector<PackedImport> imports;
    for (const auto& [path, hash] : dependencies) {
        if (hash.empty() || path == shader.path.string()) {
            continue;
        }
        const std::filesystem::path file = folder_of(shader) / path;
        const std::optional<std::string> text = read_if_present(file);
        if (!text || hash_of(*text) != hash) {
            fail(ErrorCode::io_failed, "{} imports {}, which {} since it was compiled; make the pack before that",
                 shader.path.string(), path, text ? "has changed" : "has been removed");
        }
        const auto from = [&](const auto& folder) {
            return file.lexically_normal().lexically_relative(folder).string();
        };
        const auto holder =
            std::ranges::find_if(folders, [&](const auto& each) { return !from(each).starts_with("../"); });
        imports.push_back({from(holder != folders.end() ? *holder : folders.front()), hash_of_lines(*text)});
    }
    return imports;
}

const PackedImport* changed_import(std::span<const PackedImport> imports, const ShaderDesc& shader) {
    const std::vector<std::filesystem::path> folders = import_folders(shader);
    const auto has_changed = [&](const PackedImport& import) {
        bool is_there = false;
        for (const std::filesystem::path& folder : folders) {
            if (const std::optional<std::string> text = read_if_present(folder / import.path)) {
                if (hash_of_lines(*text) == import.hash) {
                    return false;
                }
                is_there = true;
            }
        }
        return is_there;
    };
    const auto changed = std::ranges::find_if(imports, has_changed);
    return changed != imports.end() ? &*changed : nullptr;
}

}  // namespace ingot
