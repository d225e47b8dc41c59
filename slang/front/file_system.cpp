#include "slang/front/file_system.hpp"

#include "shaders/embedded.hpp"
#include "slang/front/entry_attributes.hpp"
#include "slang/front/keywords.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {

void SourceFiles::throw_refusal() const {
    if (refusal_) {
        throw Failure(*refusal_);
    }
}

std::optional<std::string> SourceFiles::read(const std::string& path) {
    const std::filesystem::path file = path;
    if (modules_ == nullptr) {
        const auto source = embedded_shader(file.lexically_normal().generic_string());
        return source ? std::optional<std::string>(*source) : std::nullopt;
    }
    const bool is_module = file.extension() == ".slang" || file.extension() == ".slang-module";
    if (is_module && std::ranges::find(library_modules, file.stem().string()) != library_modules.end()) {
        missed_module_ = modules_->empty();
        const auto module = modules_->find(file.filename().string());
        return module != modules_->end() ? std::optional(module->second) : std::nullopt;
    }
    dependencies_[path] = "";
    auto contents = read_if_present(path);
    dependencies_[path] = contents ? hash_of(*contents) : "";
    keywords.merge(keywords_in(contents.value_or("")));
    note_imports(file, contents.value_or(""));
    return contents && only_entry_point ? without_other_entry_points(*contents, *only_entry_point) : contents;
}

void SourceFiles::note_imports(const std::filesystem::path& path, std::string_view source) {
    for (std::string name : imports_in(source)) {
        imports_.insert(path.parent_path() / name);
        std::ranges::replace(name, '_', '-');
        imports_.insert(path.parent_path() / name);
    }
}

void SourceFiles::check_imports(const std::filesystem::path& main_path, std::string_view main_source) {
    note_imports(main_path, main_source);
    std::multimap<std::filesystem::path, std::pair<std::string, std::string>> loaded;
    for (const auto& file : dependencies_) {
        if (!file.second.empty()) {
            loaded.emplace(std::filesystem::path(file.first).filename(), file);
        }
    }
    for (const std::filesystem::path& beside : imports_) {
        const auto [first, end] = loaded.equal_range(beside.filename());
        if (first == end) {
            continue;
        }
        const std::string& hash = dependencies_[beside.string()] = hash_of_file(beside.string());
        if (!hash.empty() && std::none_of(first, end, [&](const auto& file) { return file.second.second == hash; })) {
            fail(ErrorCode::unsupported,
                 "the modules {} and {} have one name, so Slang would take the first for both; rename one of them",
                 first->second.first, beside.string());
        }
    }
}

SlangResult SourceFiles::loadFile(const char* path, ISlangBlob** blob) noexcept {
    const auto contents = guarded([&] { return read(path); });
    if (!contents) {
        refusal_ = contents.error();
        return SLANG_FAIL;
    }
    const std::optional<std::string>& found = contents.value();
    if (!found) {
        return SLANG_E_NOT_FOUND;
    }
    // Slang makes no blob of zero bytes.
    *blob = found->empty() ? slang_createBlob("\n", 1) : slang_createBlob(found->data(), found->size());
    return SLANG_OK;
}

void* SourceFiles::castAs(const SlangUUID& id) noexcept {
    const auto is = [&](const SlangUUID& other) { return std::memcmp(&id, &other, sizeof id) == 0; };
    const bool known =
        is(ISlangUnknown::getTypeGuid()) || is(ISlangCastable::getTypeGuid()) || is(ISlangFileSystem::getTypeGuid());
    return known ? static_cast<ISlangFileSystem*>(this) : nullptr;
}

SlangResult SourceFiles::queryInterface(const SlangUUID& id, void** object) noexcept {
    *object = castAs(id);
    return *object != nullptr ? SLANG_OK : SLANG_E_NO_INTERFACE;
}

}  // namespace ingot
