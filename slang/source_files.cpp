#include "slang/source_files.hpp"

#include "support/failure.hpp"
#include "support/os.hpp"

#include <ingot/shader_desc.hpp>

#include <xxhash.h>

#include <filesystem>

namespace ingot {
namespace {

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

std::optional<std::string> read_if_present(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) {
        return std::nullopt;
    }
    return read_source(path);
}

std::string hash_of(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string hash_of_file(const std::string& path) {
    const auto contents = guarded([&] { return read_if_present(path); });
    return contents && contents.value() ? hash_of(*contents.value()) : "";
}

}  // namespace ingot
