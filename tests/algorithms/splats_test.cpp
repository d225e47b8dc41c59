// The PLY reader of the splatting example.
#include "examples/splats_sources.hpp"
#include "tests/support/harness.hpp"

namespace ingot::test::algorithms_splats {
namespace {

using splats::Vector;

const std::vector<std::string> names{"x",       "y",       "z",       "nx",    "f_dc_0", "f_dc_1", "f_dc_2", "opacity",
                                     "scale_0", "scale_1", "scale_2", "rot_0", "rot_1",  "rot_2",  "rot_3"};
/// A quarter turn about z, as a quaternion that is not of unit length.
const std::vector<double> values{1, -2, 3, 0, 0.25, 0.5, 0.75, 0, 0, std::log(2.0), std::log(4.0), 3, 0, 0, 3};

std::string header(std::string_view format, std::string_view type, std::string_view count = "1", int rest = 0) {
    std::string text = fmt::format("ply\nformat {} 1.0\ncomment by a test\nelement vertex {}\n", format, count);
    for (const std::string& name : names) {
        text += fmt::format("property {} {}\n", type, name);
    }
    for (int i = 0; i < rest; ++i) {
        text += fmt::format("property {} f_rest_{}\n", type, i);
    }
    return text + "end_header\n";
}

template <class T>
std::string binary_row(bool is_big_endian) {
    std::string row;
    for (const double value : values) {
        auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(static_cast<T>(value));
        if (is_big_endian) {
            std::ranges::reverse(bytes);
        }
        row.append(bytes.data(), bytes.size());
    }
    return row;
}

const std::string text_row = fmt::format("{}\n", fmt::join(values, " "));

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
        text.replace(at, from.size(), to);
    }
    return text;
}

splats::Scene scene_of(const std::string& contents, std::uint64_t expected_dropped = 0) {
    std::istringstream file(contents);
    std::uint64_t dropped = 0;
    splats::Scene scene = splats::read_scene(file, dropped);
    CHECK(dropped == expected_dropped);
    return scene;
}

TEST_CASE("splats are read from each form of PLY file") {
    const std::string text = header("ascii", "float") + text_row;
    const std::string binary = header("binary_little_endian", "float");
    for (const std::string& file :
         {text, "\xef\xbb\xbf" + replaced(text, "\n", " \r\n") + "\r\n", text.substr(0, text.size() - 1),
          binary + binary_row<float>(false), replaced(binary, "\n", "\r\n") + binary_row<float>(false),
          header("binary_big_endian", "float64") + binary_row<double>(true),
          replaced(binary, "element vertex", "element face 1\nproperty list uchar short corners\nelement vertex") +
              "\2abcd" + binary_row<float>(false),
          replaced(text, "end_header", "element camera 1\nproperty int id\nend_header") + "7\n"}) {
        CAPTURE(file);
        const splats::Scene scene = scene_of(file);
        REQUIRE(scene.gaussians.size() == 1);
        CHECK(scene.gaussians[0].position == Vector{1, -2, 3});
        CHECK(scene.gaussians[0].opacity == 0.5F);
        CHECK(scene.weights.at(0) == Vector{0.25F, 0.5F, 0.75F});
        const std::array<Vector, 3> axes{{{0, 1, 0}, {-2, 0, 0}, {0, 0, 4}}};
        for (std::size_t i = 0; i < 9; ++i) {
            CHECK(scene.gaussians[0].axes.at(i / 3).at(i % 3) == doctest::Approx(axes.at(i / 3).at(i % 3)));
        }
    }
}

TEST_CASE("a PLY file has all the red weights of its harmonics first") {
    const splats::Scene scene =
        scene_of(header("ascii", "float", "1", 9) + replaced(text_row, "\n", " 1 2 3 4 5 6 7 8 9\n"));
    CHECK(scene.harmonics == 4);
    CHECK(scene.weights.at(1) == Vector{1, 4, 7});
    CHECK(scene.weights.at(3) == Vector{3, 6, 9});
}

TEST_CASE("splats whose values are not finite are left out and counted") {
    const splats::Scene scene = scene_of(
        header("ascii", "float", "3") + replaced(text_row, "-2", "nan") + text_row + replaced(text_row, "0.5", "inf"),
        2);
    CHECK(scene.gaussians.size() == 1);
    CHECK(scene.weights.size() == 1);
}

TEST_CASE("a PLY file that cannot be read is refused with the cause") {
    const std::string text = header("ascii", "float") + text_row;
    const std::string row = binary_row<float>(false);
    for (const auto& refusal : std::vector<std::pair<std::string, std::string>>{
             {"", "is empty"},
             {std::string(70'000, 'p'), "line 1 cannot be read, or has more than"},
             {replaced(text, "\n", "\r"), "LF or CR LF"},
             {replaced(text, "nx", "n x"), "line 8: \"property float n x\" is not"},
             {"\x1f\x8b\x08", "not \"ply\""},
             {text.substr(0, 60), "ends inside its header"},
             {header("binary", "float") + row, "the format is \"binary\""},
             {header("ascii", "half"), "line 5: \"half\" is not a type"},
             {header("ascii", "float", "-1"), "\"-1\" is not a count"},
             {header("ascii", "float", "0"), "no Gaussian"},
             {header("ascii", "float", "1", 10), "0, 9, 24 or 45"},
             {replaced(text, "vertex", "point"), "no vertex element"},
             {replaced(text, "scale_2", "red"), "no property \"scale_2\""},
             {replaced(text, "nx", "packed_position"), "compressed"},
             {replaced(text, "0.25", "0,25"), "line 21: \"0,25\" is not a number"},
             {replaced(text, "0.25", ""), "line 21: there are only 14 values"},
             {replaced(text, "0.25", "0 25"), "line 21: there are 16 values"},
             {text + text_row, "goes on after"},
             {header("binary_little_endian", "float") + row.substr(1), "ends in vertex 1 of the 1"},
             {header("binary_little_endian", "float", "9000000000000000000") + row, "ends in vertex 2 of"}}) {
        std::string message;
        try {
            scene_of(refusal.first);
        } catch (const std::runtime_error& error) {
            message = error.what();
        }
        CHECK_MESSAGE(contains(message, refusal.second), "\"", message, "\" lacks ", refusal.second);
    }
}

}  // namespace
}  // namespace ingot::test::algorithms_splats
