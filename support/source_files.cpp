#include "support/source_files.hpp"

#include "support/failure.hpp"
#include "support/os.hpp"
#include "support/text.hpp"

#include <ingot/pack.hpp>

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <xxhash.h>

#include <algorithm>

namespace ingot {

std::string decode_source(std::string_view bytes, const std::filesystem::path& path) {
    rapidjson::MemoryStream raw(bytes.data(), bytes.size());
    rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> input(raw);
    // RapidJSON's own StringBuffer adds to a null pointer.
    struct {
        using Ch = char;
        std::string decoded;
        void Put(Ch each) { decoded += each; }  // NOLINT(readability-identifier-naming)
    } text;
    bool is_valid = true;
    while (is_valid && input.Peek() != 0) {
        is_valid = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>::Transcode(input, text);
    }
    if (!is_valid || raw.Tell() < bytes.size()) {
        fail(ErrorCode::compile_failed, "{}:{}: this line has {}; save the file with the encoding UTF-8", path.string(),
             std::ranges::count(text.decoded, '\n') + 1, is_valid ? "a zero byte" : "bytes that are not Unicode text");
    }
    return std::move(text.decoded);
}

std::string read_source(const std::filesystem::path& path) {
    std::string bytes = os::read_file(
        path, [](std::string_view start) { return start.starts_with(pack_magic) ? max_pack_bytes : max_shader_bytes; });
    if (bytes.starts_with(pack_magic) || path.extension() == ".slang-module") {
        return bytes;
    }
    if (lower_case(path.extension().string()) == ".ingot") {
        fail(ErrorCode::io_failed, "{}: {}", path.string(),
             pack_magic.starts_with(bytes) ? "the pack is cut short" : "it is not a pack, or its start is damaged");
    }
    return decode_source(bytes, path);
}

std::optional<std::string> read_if_present(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) {
        return std::nullopt;
    }
    return read_source(path);
}

std::filesystem::path folder_of(const ShaderDesc& shader) {
    std::error_code ignored;
    return std::filesystem::current_path(ignored) / shader.folder;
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
