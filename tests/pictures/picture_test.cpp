// Pictures through the C++ API. The command's tests have the files that other programs write.
#include "tests/support/command.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace ingot::test::picture_test {
namespace {

template <class Sample>
std::vector<Sample> samples_of(const Picture& picture) {
    REQUIRE(size_of(picture.type) == sizeof(Sample));
    std::vector<Sample> samples(picture.bytes.size() / sizeof(Sample));
    std::memcpy(samples.data(), picture.bytes.data(), picture.bytes.size());
    return samples;
}

template <class Sample>
void check_png_round_trip(std::uint32_t channels) {
    std::vector<Sample> samples(std::size_t{37} * 5 * channels);
    std::ranges::generate(samples, [next = 1U]() mutable { return static_cast<Sample>((next *= 69069) >> 12); });
    const Picture back = ok(decode_picture(ok(encode_picture({samples, 37, 5, channels})), {.channels = 0}));
    CHECK(Words{back.width, back.height, back.channels} == Words{37, 5, channels});
    CHECK(samples_of<Sample>(back) == samples);
}

TEST_CASE("pictures: a PNG file keeps one to four channels of 8 or 16 bits") {
    for (std::uint32_t channels = 1; channels <= 4; ++channels) {
        check_png_round_trip<std::uint8_t>(channels);
        check_png_round_trip<std::uint16_t>(channels);
    }
}

TEST_CASE("pictures: floats are clamped, and each format keeps what it can") {
    const CommandFolder folder;
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const std::vector<std::array<float, 4>> pixels{{0.5F, -1, 48, 0.25F}, {std::nanf(""), infinity, 0, 1}};
    const PictureView view{pixels, 2, 1, 4, SampleType::f32};

    ok(save_picture(view, folder.path() / "plain.PNG"));
    CHECK(samples_of<std::uint8_t>(ok(load_picture(folder.path() / "plain.PNG"))) ==
          std::vector<std::uint8_t>{128, 0, 255, 64, 0, 255, 0, 255});
    ok(save_picture(view, folder.path() / "shown.png", {.transfer = ColorTransfer::linear_to_srgb}));
    CHECK(samples_of<std::uint8_t>(ok(load_picture(folder.path() / "shown.png")))[0] == 188);
    const auto linear =
        samples_of<float>(ok(load_picture(folder.path() / "shown.png", {.transfer = ColorTransfer::srgb_to_linear})));
    CHECK(linear[0] == doctest::Approx(0.5029).epsilon(1e-4));
    CHECK(linear[3] == 64.0F / 255);

    ok(save_picture(view, folder.path() / "bright.hdr"));
    CHECK(samples_of<float>(ok(load_picture(folder.path() / "bright.hdr", {.channels = 0}))) ==
          std::vector<float>{0.5F, 0, 48, 0, 0x1.fep126F, 0});

    const Words orange(std::size_t{20} * 10, 0x002080f0);
    ok(save_picture({orange, 20, 10, 4, SampleType::u8}, folder.path() / "photo", {.format = PictureFormat::jpeg}));
    const auto photo = samples_of<std::uint8_t>(ok(load_picture(folder.path() / "photo")));
    REQUIRE(photo.size() == 800);
    CHECK(std::abs(photo[0] - 0xf0) + std::abs(photo[1] - 0x80) + std::abs(photo[2] - 0x20) <= 3);
    CHECK(photo[3] == 255);
}

TEST_CASE("pictures: channels are repeated, weighed, added and dropped") {
    const std::vector<std::uint8_t> samples{255, 0, 0, 51, 7, 7, 7, 255};
    const auto as = [&](std::uint32_t own, std::uint32_t channels) {
        return samples_of<std::uint8_t>(
            ok(convert_picture({std::span(samples).first(std::size_t{2} * own), 2, 1, own}, {channels})));
    };
    CHECK(as(4, 1) == std::vector<std::uint8_t>{54, 7});
    CHECK(as(4, 2) == std::vector<std::uint8_t>{54, 51, 7, 255});
    CHECK(as(4, 3) == std::vector<std::uint8_t>{255, 0, 0, 7, 7, 7});
    CHECK(as(2, 4) == std::vector<std::uint8_t>{255, 255, 255, 0, 0, 0, 0, 51});
    CHECK(as(1, 2) == std::vector<std::uint8_t>{255, 255, 0, 255});
    CHECK(samples_of<std::uint16_t>(ok(convert_picture({samples, 1, 2, 4}, {.type = SampleType::u16})))[3] == 51 * 257);
}

TEST_CASE("pictures: bad pixels, names and files are refused, and leave the old file") {
    const CommandFolder folder;
    const std::filesystem::path path = folder.write("old.png", "old");
    const std::vector<std::uint8_t> samples(12);
    refused(save_picture({samples, 2, 2, 4}, path), ErrorCode::out_of_range, {"old.png", "12 bytes"});
    refused(save_picture({samples, 1U << 31, 1U << 31, 4}, path), ErrorCode::out_of_range);
    refused(save_picture({samples, 2, 1, 6}, path), ErrorCode::invalid_argument, {"1 to 4 channels"});
    refused(save_picture(Picture{}, path), ErrorCode::invalid_argument, {"0 x 0"});
    refused(save_picture({samples, 2, 2, 3}, path, {.format = PictureFormat::jpeg, .jpeg_quality = 0}),
            ErrorCode::invalid_argument, {"quality"});
    refused(save_picture({samples, 2, 2, 3}, folder.path() / "new.bmp"), ErrorCode::invalid_argument, {".png, .jpg"});
    refused(save_picture({samples, 2, 2, 3}, folder.path() / "absent" / "new.png"), ErrorCode::io_failed);
    CHECK(folder.read("old.png") == "old");
    CHECK(folder.file_names().size() == 1);

    refused(load_picture(path), ErrorCode::invalid_argument, {"old.png", "no PNG, JPEG or Radiance"});
    refused(load_picture(folder.path() / "absent.png"), ErrorCode::io_failed, {"absent.png"});
    for (const PictureFormat format : {PictureFormat::png, PictureFormat::jpeg, PictureFormat::radiance}) {
        const std::vector<std::byte> file = ok(encode_picture({samples, 2, 2, 3}, {format}));
        refused(decode_picture(file, {.max_side = 1}), ErrorCode::limit_exceeded, {"2 x 2"});
        refused(decode_picture(file, {.channels = 5}), ErrorCode::invalid_argument);
        for (std::size_t size = 0; size < file.size(); ++size) {
            CAPTURE(size);
            refused(decode_picture(std::span(file).first(size)), ErrorCode::invalid_argument, {"damaged"});
        }
    }
}

}  // namespace
}  // namespace ingot::test::picture_test
