#include "slang/source_files.hpp"

#include "shaders/embedded.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace ingot {
namespace {

std::optional<std::string> read_if_present(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) {
        return std::nullopt;
    }
    auto contents = guarded([&] { return os::read_file(path); });
    return contents ? std::optional(std::move(contents).value()) : std::nullopt;
}

}  // namespace

std::string hash_of(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_of_file(const std::string& path) {
    const auto contents = read_if_present(path);
    return contents ? hash_of(*contents) : "";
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
    auto contents = read_if_present(path);
    dependencies_[path] = contents ? hash_of(*contents) : "";
    return contents;
}

SlangResult SourceFiles::loadFile(const char* path, ISlangBlob** blob) noexcept {
    const auto contents = guarded([&] { return read(path); });
    if (!contents) {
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
