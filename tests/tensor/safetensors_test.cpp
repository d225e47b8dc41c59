#include "tests/support/tensors.hpp"

#include <ingot/tensor_exchange.hpp>

#include <bit>

namespace ingot::test::safetensors_test {
namespace {

std::string length_bytes(std::uint64_t length) {
    const auto bytes = std::bit_cast<std::array<char, 8>>(length);
    return {bytes.begin(), bytes.end()};
}

std::string file_of(const std::string& header, const std::string& data) {
    return length_bytes(header.size()) + header + data;
}

/// A file of one tensor of bytes.
std::string bytes_named(const std::string& name, const std::string& data) {
    const std::string size = std::to_string(data.size());
    return file_of("{\"" + name + R"(":{"dtype":"U8","shape":[)" + size + R"(],"data_offsets":[0,)" + size + "]}}",
                   data);
}

GPU_TEST("safetensors: a file loads whole, in any order and size of tensors") {
    const TemporaryFolder folder;
    const std::string header =
        R"({"z":{"dtype":"BF16","shape":[1,2],"data_offsets":[1,5]}, "__metadata__":{"format":"pt"},
        "é":{"dtype":"BOOL","shape":[],"data_offsets":[0,1]}, "none":{"dtype":"I64","shape":[0,3],"data_offsets":[1,1]}}   )";
    folder.write("Model.SafeTensors", file_of(header, "\x01\x80\x3f\x40\xc0"));
    for (const Place& place : places(gpu)) {
        const auto loaded = ok(load_safetensors(place, folder.path()));
        CHECK(loaded.size() == 3);
        CHECK((loaded.at("z").place() == place && loaded.at("z").shape() == Shape{1, 2}));
        CHECK(reals(loaded.at("z")) == Reals{1, -3});
        CHECK(reals(loaded.at("é")) == Reals{1});
        CHECK(loaded.at("none").shape() == Shape{0, 3});
    }
    std::string large((17 << 20) + 3, 0);
    for (std::size_t i = 0; i < large.size(); ++i) {
        large[i] = static_cast<char>(i % 251);
    }
    const auto bytes = ok(
        ok(load_safetensors(gpu.device, folder.write("large", bytes_named("w", large)))).at("w").read<std::uint8_t>());
    CHECK((std::string(bytes.begin(), bytes.end()) == large));
}

TEST_CASE("safetensors: an index names shards in its own folder") {
    const TemporaryFolder folder;
    folder.write("1.safetensors", bytes_named("a", "\x07"));
    folder.write("2.safetensors", bytes_named("b", "\x08"));
    folder.write("3.safetensors", bytes_named("a", "\x09"));
    refused(load_safetensors({}, folder.path()), ErrorCode::invalid_argument, {"1.safetensors and 3.safetensors"});
    const auto load = [&](const std::string& map) {
        folder.write("model.safetensors.index.json", "\xEF\xBB\xBF{\r\n\"weight_map\": " + map + "}\r\n");
        return load_safetensors({}, folder.path());
    };
    const auto loaded = ok(load(R"({"a": "1.safetensors", "b": "2.safetensors"})"));
    CHECK((reals(loaded.at("a")) == Reals{7} && reals(loaded.at("b")) == Reals{8}));
    refused(load(R"({"a": "2.safetensors"})"), ErrorCode::invalid_argument, {"index.json", "does not have it"});
    refused(load(R"({"a": "1.safetensors", "c": "3.safetensors"})"), ErrorCode::invalid_argument, {"in both"});
    refused(load(R"({"a": "../1.safetensors"})"), ErrorCode::invalid_argument, {"not in its own folder"});
    refused(load(R"({"a": "4.safetensors"})"), ErrorCode::io_failed, {"4.safetensors", "No such file"});
    refused(load("[]"), ErrorCode::invalid_argument, {"weight_map"});
    refused(load_safetensors({}, TemporaryFolder().path()), ErrorCode::io_failed, {"has no .safetensors file"});
}

TEST_CASE("safetensors: a damaged or oversized header is refused with its cause") {
    const TemporaryFolder folder;
    const auto load = [&](const std::string& bytes) {
        return load_safetensors({}, folder.write("w.safetensors", bytes));
    };
    const auto entry = [&](const std::string& fields) { return load(file_of("{\"w\":{" + fields + "}}", "1234")); };
    using enum ErrorCode;
    refused(load("abc"), io_failed, {"w.safetensors", "ends too soon"});
    refused(load(length_bytes(100) + "{}"), io_failed, {"ends too soon"});
    refused(load(length_bytes(UINT64_MAX) + "{}"), limit_exceeded, {"the most is 16777216"});
    refused(load("version https://git-lfs.github.com/spec/v1\n"), invalid_argument, {"Git LFS"});
    refused(load(file_of("{\"w\xff\":1}", "")), invalid_argument, {"damaged at byte"});
    refused(load(file_of("[]", "")), invalid_argument, {"not an object"});
    refused(load(file_of(std::string(1 << 20, '['), "")), limit_exceeded, {"nested"});
    refused(load(file_of(R"({"w":1,"w":2})", "")), invalid_argument, {"\"w\" twice"});
    refused(load(file_of(R"({"w":1})", "")), invalid_argument, {"tensor \"w\"", "dtype"});
    refused(entry(R"("dtype":"F8_E4M3","shape":[4],"data_offsets":[0,4])"), type_mismatch, {"F8_E4M3"});
    refused(entry(R"("dtype":"U8","shape":[-4],"data_offsets":[0,4])"), invalid_argument, {"\"shape\""});
    refused(entry(R"("dtype":"U8","shape":[4294967296,4294967296],"data_offsets":[0,0])"), limit_exceeded, {"2^56"});
    refused(entry(R"("dtype":"F32","shape":[4],"data_offsets":[0,4])"), invalid_argument, {"16 bytes"});
    refused(entry(R"("dtype":"U8","shape":[3],"data_offsets":[1,4])"), invalid_argument, {"does not start where"});
    refused(entry(R"("dtype":"U8","shape":[3],"data_offsets":[0,3])"), invalid_argument,
            {"take 3 bytes, but it has 4"});
    refused(entry(R"("dtype":"U8","shape":[1000000000000],"data_offsets":[0,1000000000000])"), invalid_argument,
            {"incomplete download"});

    const std::string whole = bytes_named("w", "1234");
    for (std::size_t at = 0; at < whole.size(); ++at) {
        CHECK(!load(whole.substr(0, at)));
        std::string changed = whole;
        changed[at] ^= 1;
        const auto loaded = load(changed);
        CHECK((loaded ? loaded->begin()->second.count() == 4 : contains(loaded.error().message, "w.safetensors")));
    }
}

}  // namespace
}  // namespace ingot::test::safetensors_test
