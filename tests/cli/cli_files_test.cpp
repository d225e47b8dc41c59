// Arrays and pictures as other programs save them. None of it depends on the backend.
#include "tests/support/command.hpp"

#include <minizip/zip.h>
#include <png.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

namespace ingot::test::cli_files_test {
namespace {

struct Files : CommandFolder {
    Files() {
        write("look.slang", R"(
struct Body { float mass; float charge; int id; }
RWStructuredBuffer<float> reals; RWStructuredBuffer<int> whole; RWStructuredBuffer<uint> counts;
RWStructuredBuffer<float3> points; RWStructuredBuffer<float2x3> matrices; RWStructuredBuffer<Body> bodies;
struct Frame { float2x3 axes; }
RWStructuredBuffer<Frame> frames; Texture2D<float4> image;
[shader("compute")] [numthreads(1, 1, 1)] void look() {})");
    }

    static std::string arguments(const std::string& name, const std::string& file) {
        return "run look.slang --backend vulkan --groups 1 --bind " + name + "=" + file + " --print " + name;
    }
    std::string printed(const std::string& name, const std::string& file) const {
        return output_of(arguments(name, file)).substr(name.size() + 2);
    }
    void refuses(const std::string& name, const std::string& file, std::string_view cause) const {
        check_fails(arguments(name, file), 1, {file, cause});
    }
    std::string put(const std::string& name, std::string_view contents) const {
        return write(name, contents).filename();
    }

    std::string zipped(const std::string& name, const std::vector<std::string>& arrays) const {
        zipFile archive = zipOpen((path() / name).c_str(), APPEND_STATUS_CREATE);
        for (const std::string& array : arrays) {
            zipOpenNewFileInZip(archive, "arr.npy", nullptr, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED, 6);
            zipWriteInFileInZip(archive, array.data(), static_cast<unsigned>(array.size()));
            zipCloseFileInZip(archive);
        }
        REQUIRE(zipClose(archive, nullptr) == ZIP_OK);
        return name;
    }
    std::string png(const std::string& name, png_uint_32 format, png_uint_32 width, const void* row) const {
        png_image image{.version = PNG_IMAGE_VERSION, .width = width, .height = 1, .format = format};
        REQUIRE(png_image_write_to_file(&image, (path() / name).c_str(), 0, row, 0, nullptr) != 0);
        return name;
    }
    /// The palette is RGBA, and its length decides the bits of an index.
    std::string indexed_png(const std::vector<std::uint8_t>& palette, const std::vector<std::uint8_t>& row) const {
        png_image image{.version = PNG_IMAGE_VERSION,
                        .width = static_cast<png_uint_32>(row.size()),
                        .height = 1,
                        .format = PNG_FORMAT_RGBA_COLORMAP,
                        .colormap_entries = static_cast<png_uint_32>(palette.size() / 4)};
        REQUIRE(png_image_write_to_file(&image, (path() / "indexed.png").c_str(), 0, row.data(), 0, palette.data()) !=
                0);
        return "indexed.png";
    }
};

TEST_CASE("vulkan: command: NumPy's default types bind to narrower ones, and are saved as they came") {
    run_on_backend("vulkan", [](const Gpu& /*gpu*/) {
        const Files folder;
        const std::string doubles = npy_file({"'<f8'", "(1, 3)"}, raw_bytes<double>({0.5, -2, 1024}));
        const std::string longs = npy_file({"'<i8'", "(2,)"}, raw_bytes<std::int64_t>({-3, 2147483647}));
        for (const auto& [name, file, text] :
             {std::tuple("reals", doubles, "0.5 -2 1024"), std::tuple("points", doubles, "0.5 -2 1024"),
              std::tuple("whole", longs, "-3 2147483647")}) {
            const std::string save = std::string(" --save ") + name + "=out.npy";
            CHECK(contains(folder.output_of(Files::arguments(name, folder.put("IN.NPY", file)) + save), text));
            CHECK(folder.read("out.npy") == file);
        }
        folder.refuses("counts", folder.put("negative.npy", longs), "element 0 has -3, which does not fit uint32");
        folder.refuses("whole",
                       folder.put("large.npy", npy_file({"'<i8'", "(1,)"}, raw_bytes<std::int64_t>({1LL << 31}))),
                       "2147483648");
        folder.refuses("whole", folder.put("reals.npy", doubles), "float64");

        CHECK(folder.printed("reals", folder.zipped("one.npz", {doubles})) == "0.5 -2 1024\n");
        folder.refuses("reals", folder.zipped("two.npz", {doubles, doubles}), "2 arrays");
        folder.refuses("reals", folder.put("cut.npz", folder.read("one.npz").substr(0, 60)), "ZIP");
    });
}

TEST_CASE("vulkan: command: an archive's member is unpacked no further than its array and its checksum need") {
    run_on_backend("vulkan", [](const Gpu& /*gpu*/) {
        const Files folder;
        const std::string array = npy_file({"'<f4'", "(2,)"}, raw_bytes<float>({1, 2}));
        // An archive has the checksum twice. Only unpacking all of the member can show that it is wrong.
        const auto with_wrong_checksum = [&](std::size_t trailing) {
            std::string archive = folder.read(folder.zipped("long.npz", {array + std::string(trailing, '\0')}));
            archive[14] ^= 1;
            archive[archive.rfind("PK\1\2") + 16] ^= 1;
            return folder.put("wrong.npz", archive);
        };
        folder.refuses("reals", with_wrong_checksum(0), "checksum");
        folder.refuses("reals", with_wrong_checksum(100'000), "checksum");
        CHECK(folder.printed("reals", "long.npz") == "1 2\n");
        CHECK(folder.printed("reals", with_wrong_checksum(40'000'000)) == "1 2\n");
        const std::string huge = npy_file({"'<f4'", "(1000000000000,)"}, raw_bytes<float>({1, 2}));
        folder.refuses("reals", folder.zipped("huge.npz", {huge}), "truncated");
    });
}

TEST_CASE("an array is read from a stream up to its end, in pieces of any size") {
    const std::string file = npy_file({"[('a', '>u2'), ('b', '|u1', (2,))]", "(2,)"}, "abcdefgh") + "rest";
    std::string_view rest = file;
    const NpyReader reader = [&](std::span<std::byte> bytes) {
        const std::size_t count =
            rest.copy(reinterpret_cast<char*>(bytes.data()), std::min<std::size_t>(bytes.size(), 3));
        rest.remove_prefix(count);
        return count;
    };
    const NpyArray array = ok(read_npy(reader));
    CHECK(std::string(reinterpret_cast<const char*>(array.data.data()), array.data.size()) == "bacdfegh");
    CHECK(array.data.capacity() == 8);
    CHECK(rest == "rest");
    for (std::size_t size = 0; size < file.size() - 4; ++size) {
        rest = std::string_view(file).substr(0, size);
        refused(read_npy(reader), ErrorCode::invalid_argument);
    }
    refused(read_npy([](auto) { return Error{ErrorCode::io_failed, "no disk"}; }), ErrorCode::io_failed, {"no disk"});
}

TEST_CASE("vulkan: command: a shape or an order of fields that contradicts the type is refused") {
    run_on_backend("vulkan", [](const Gpu& /*gpu*/) {
        const Files folder;
        const std::string six = raw_bytes<float>({1, 2, 3, 4, 5, 6});
        const auto shaped = [&](const char* shape) { return folder.put("in.npy", npy_file({"'<f4'", shape}, six)); };
        for (const char* shape : {"(6,)", "(2, 3)", "(1, 2, 3)"}) {
            CHECK(folder.printed("points", shaped(shape)) == "1 2 3 4 5 6\n");
        }
        folder.refuses("points", shaped("(3, 2)"), "(3, 2)");
        for (const char* name : {"matrices", "frames"}) {
            CHECK(folder.printed(name, shaped("(1, 2, 3)")) == "1 2 3 4 5 6\n");
            folder.refuses(name, shaped("(1, 3, 2)"), "(1, 3, 2)");
        }
        const auto record = [&](const char* fields) { return folder.put("in.npy", npy_file({fields, "(2,)"}, six)); };
        folder.refuses("bodies", record("[('Charge', '<f4'), ('mass', '<f4'), ('id', '<i4')]"), "another order");
        CHECK(folder.printed("frames", folder.put("in.npy", npy_file({"[('axes', '<f4', (2, 3))]", "(1,)"}, six))) ==
              "1 2 3 4 5 6\n");
        folder.refuses("frames", folder.put("in.npy", npy_file({"[('axes', '<f4', (3, 2))]", "(1,)"}, six)),
                       "rows of 2");
        folder.refuses("reals", folder.put("in.npy", npy_file({"'<f4'", "(1000000000000,)"}, six)), "truncated");
    });
}

TEST_CASE("vulkan: command: pictures of every kind give their values, and damaged ones the cause") {
    run_on_backend("vulkan", [](const Gpu& /*gpu*/) {
        const Files folder;
        const std::string colours = raw_bytes<std::uint8_t>({10, 20, 30, 40, 50, 60});
        const std::string opaque = "10 20 30 255 40 50 60 255\n";
        CHECK(folder.printed("image", folder.png("rgb.PNG", PNG_FORMAT_RGB, 2, colours.data())) == opaque);
        CHECK(folder.printed("image", folder.put("rgb.npy", npy_file({"'|u1'", "(1, 2, 3)"}, colours))) ==
              "10 20 30 40 50 60\n");
        const std::array<std::uint16_t, 2> deep{13107, 1};
        CHECK(folder.printed("image", folder.png("deep.png", PNG_FORMAT_LINEAR_Y, 2, deep.data())) ==
              "0.2 0.2 0.2 1 1.5259022e-05 1.5259022e-05 1.5259022e-05 1\n");

        std::vector<std::uint8_t> palette{1, 2, 3, 4, 5, 6, 7, 255, 8, 9, 10, 255};
        for (const std::uint8_t count : std::initializer_list<std::uint8_t>{3, 5, 200}) {
            palette.resize(std::size_t{4} * count, 255);
            CHECK(folder.printed("image", folder.indexed_png(palette, {2, 0, 1})) == "8 9 10 255 1 2 3 4 5 6 7 255\n");
            folder.refuses("image", folder.indexed_png(palette, {0, count}), "palette");
        }

        const std::vector<std::uint8_t> grey(std::size_t{64} * 64, 128);
        REQUIRE(stbi_write_jpg((folder.path() / "grey.jpeg").c_str(), 64, 64, 1, grey.data(), 100) != 0);
        CHECK(folder.printed("image", "grey.jpeg").starts_with("128 128 128 255 128"));
        const std::vector<float> bright(std::size_t{16} * 2 * 3, 48);
        REQUIRE(stbi_write_hdr((folder.path() / "sky.hdr").c_str(), 16, 2, 3, bright.data()) != 0);
        CHECK(folder.printed("image", "sky.hdr").starts_with("48 48 48 1 48"));

        for (const std::string name : {"rgb.PNG", "grey.jpeg", "sky.hdr"}) {
            const std::string whole = folder.read(name);
            for (const std::size_t lost : {std::size_t{5}, std::size_t{14}, whole.size() / 2}) {
                folder.refuses("image", folder.put("cut-" + name, whole.substr(0, whole.size() - lost)), "damaged");
            }
        }
        std::string flipped = folder.read("rgb.PNG");
        flipped[flipped.find("IDAT") + 8] ^= 1;
        folder.refuses("image", folder.put("flipped.png", flipped), "damaged");
        std::string spoiled = folder.read("rgb.PNG");
        spoiled.insert(spoiled.find("IDAT") - 4, std::string("\0\0\0\6tRNS\0\12\0\24\0\36", 14) + "crc!");
        folder.refuses("image", folder.put("transparency.png", spoiled), "damaged");
        const std::vector<std::uint8_t> row(40'000);
        folder.refuses("image", folder.png("wide.png", PNG_FORMAT_GRAY, 40'000, row.data()), "40000 x 1");
    });
}

}  // namespace
}  // namespace ingot::test::cli_files_test
