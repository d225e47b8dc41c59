#include "slang/source_files.hpp"

#include "shaders/embedded.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <ingot/shader_desc.hpp>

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
    return read_source(path);
}

/// `bytes` starts with a byte-order mark. Half of a surrogate pair becomes a character of its own.
std::string from_utf16(std::string_view bytes) {
    const std::size_t high = bytes[0] == '\xFF' ? 1 : 0;
    const auto unit = [&](std::size_t at) {
        return at + 1 < bytes.size() ? (char32_t{static_cast<unsigned char>(bytes[at + high])} << 8) |
                                           static_cast<unsigned char>(bytes[at + 1 - high])
                                     : 0;
    };
    std::string text;
    for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
        char32_t code = unit(at);
        if (code >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37) {
            at += 2;
            code = 0x10000 + ((code & 0x3ff) << 10) + (unit(at) & 0x3ff);
        }
        const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text += static_cast<char>(more == 0 ? code : (0xff80U >> more) | (code >> (6 * more)));
        for (int i = more - 1; i >= 0; --i) {
            text += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3f));
        }
    }
    return text;
}

}  // namespace

std::string read_source(const std::filesystem::path& path) {
    const std::string bytes = os::read_file(path, max_shader_bytes);
    return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF") ? from_utf16(bytes) : bytes;
}

std::string hash_of(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_of_file(const std::string& path) {
    const auto contents = guarded([&] { return read_if_present(path); });
    return contents && contents.value() ? hash_of(*contents.value()) : "";
}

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
    return contents;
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
