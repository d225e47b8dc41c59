// A tile-based renderer of Gaussian splats. A frame is one scheme, and the counts of its splats and pairs stay on the
// GPU. The camera circles the scene, and the last frame is checked against the CPU and saved.
// Usage: ingot-splats [SCENE.ply] [-o PICTURE]

#include "examples/example.hpp"
#include "examples/splats_sources.hpp"

#include <ingot/algorithms.hpp>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <numeric>

namespace splats {
namespace {

namespace algo = ingot::algorithms;

constexpr std::uint32_t width = 800;
constexpr std::uint32_t height = 500;
constexpr std::uint32_t frames = 2;

// These two are as splats.slang has them.
constexpr std::uint32_t tile_size = 16;
constexpr std::uint32_t splat_bytes = 56;

constexpr std::uint32_t tiles = ((width + tile_size - 1) / tile_size) * ((height + tile_size - 1) / tile_size);

template <class T>
T checked(ingot::Result<T> result) {
    if (!result) {
        refuse("{}", result.error().message);
    }
    return std::move(result).value();
}

struct SceneBuffers {
    ingot::Buffer gaussians;
    ingot::Buffer weights;
    /// Holds the number of each tile, and of the end of the tiles.
    ingot::Buffer tile_numbers;
};

struct Frame {
    ingot::Scheme scheme;
    ingot::Withdrawal pixels;
    ingot::Withdrawal splat_count;
    ingot::Withdrawal pair_count;
};

/// A pair is a tile and a splat that touches it.
Frame build_frame(const ingot::Device& device, const Scene& scene, const SceneBuffers& buffers,
                  const ingot::SchemeParameter& camera, std::uint64_t most_pairs) {
    ingot::Scheme frame{device, {.name = "splats"}};
    const ingot::ShaderDesc shader = checked(ingot::read_shader(example_shader("splats.slang")));
    const auto node = [&](const char* entry) {
        return frame.node(entry, checked(device.create_pipeline(shader, {.entry = entry})));
    };
    const auto array = [&](std::uint64_t count, std::uint32_t stride) {
        return frame.transient({.size = count * stride, .stride = stride, .zeroed = false});
    };
    const std::uint64_t count = scene.gaussians.size();
    const auto splat_count = frame.transient<std::uint32_t>(1);
    const auto pair_count = frame.transient<std::uint32_t>(1);

    // The visible splats, from the front to the back.
    const auto projected = array(count, splat_bytes);
    const auto visible = array(count, splat_bytes);
    const auto splats = array(count, splat_bytes);
    node("project")
        .bind("gaussians", buffers.gaussians)
        .bind("weights", buffers.weights)
        .bind("splats", projected)
        .set("camera", camera)
        .set("harmonics", scene.harmonics)
        .threads(count);
    checked(algo::select(frame, {projected, "Splat"}, visible, splat_count, {.predicate = "is_visible"},
                         {.shader = shader}));
    checked(
        algo::sort(frame, {visible, "Splat"}, splats, {.key = "depth_of"}, {.count = {splat_count}, .shader = shader}));

    // Their pairs, in the same order.
    const auto tile_counts = array(count, 8);
    const auto first_pairs = array(count, 8);
    const auto pair_tiles = array(most_pairs, 4);
    const auto pair_splats = array(most_pairs, 4);
    node("count_tiles").bind("splats", splats).bind("counts", tile_counts).indirect_threads(splat_count);
    checked(
        algo::exclusive_scan(frame, algo::as<std::uint64_t>(tile_counts), first_pairs, {}, {.count = {splat_count}}));
    node("list_pairs")
        .bind("splats", splats)
        .bind("splat_count", splat_count)
        .bind("first_pairs", first_pairs)
        .bind("pair_tiles", pair_tiles)
        .bind("pair_splats", pair_splats)
        .bind("pair_count", pair_count)
        .set("camera", camera)
        .indirect_threads(splat_count);

    // The sort is stable, so each tile's splats stay in the order of their depths.
    const auto sorted_tiles = array(most_pairs, 4);
    const auto sorted_splats = array(most_pairs, 4);
    const auto tile_starts = array(tiles + 1, 4);
    checked(algo::sort_pairs(frame, algo::as<std::uint32_t>(pair_tiles), pair_splats, sorted_tiles, sorted_splats,
                             {.end_bit = std::bit_width(tiles)}, {.count = {pair_count}}));
    checked(algo::lower_bound(frame, algo::as<std::uint32_t>(sorted_tiles), buffers.tile_numbers, tile_starts,
                              {.sorted_count = {pair_count}}));

    const auto pixels = array(std::uint64_t{width} * height, 4);
    node("draw")
        .bind("splats", splats)
        .bind("pair_splats", sorted_splats)
        .bind("tile_starts", tile_starts)
        .bind("pixels", pixels)
        .set("camera", camera)
        .threads(width, height);
    return {frame, frame.withdraw(pixels), frame.withdraw(splat_count), frame.withdraw(pair_count)};
}

/// Cameras that look down at the middle of the scene. A trained scene has stray Gaussians far out, so its size is that
/// of the nearer ones.
std::vector<Camera> orbit(const Scene& scene) {
    const auto quantile = [&](double share, const auto& measure) {
        std::vector<float> values(scene.gaussians.size());
        std::ranges::transform(scene.gaussians, values.begin(), measure);
        const auto chosen = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
        std::ranges::nth_element(values, chosen);
        return *chosen;
    };
    Vector middle{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto along = [&](const Gaussian& each) { return each.position[axis]; };
        middle[axis] = (quantile(0.2, along) + quantile(0.8, along)) / 2;
    }
    const float size = quantile(0.8, [&](const Gaussian& each) {
        const Vector offset = each.position - middle;
        return std::sqrt(dot(offset, offset)) + std::sqrt(dot(each.axes[0], each.axes[0]));
    });
    std::vector<Camera> cameras;
    for (std::uint32_t i = 0; i < frames; ++i) {
        const float angle = 0.2F * static_cast<float>(i);
        const Vector forward = normalized({std::sin(angle), 0.7F, std::cos(angle)});
        const Vector right = normalized(cross({0, 1, 0}, forward));
        cameras.push_back({middle - 2.6F * size * forward, right, cross(forward, right), forward, 0.9F * width,
                           0.05F * size, width, height});
    }
    return cameras;
}

/// The share of the pixels in which a channel differs by more than rounding explains.
double share_that_differs(const std::vector<std::uint32_t>& a, const std::vector<std::uint32_t>& b) {
    std::size_t different = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
        const auto differs = [&](int shift) {
            return std::abs(static_cast<int>(a[i] >> shift & 255) - static_cast<int>(b[i] >> shift & 255)) > 2;
        };
        different += std::ranges::any_of(std::array{0, 8, 16, 24}, differs) ? 1U : 0U;
    }
    return static_cast<double>(different) / static_cast<double>(a.size());
}

bool draw(const Scene& scene, const std::filesystem::path& picture) {
    const ingot::Device device = open_device();
    std::vector<std::uint32_t> tile_numbers(tiles + 1);
    std::iota(tile_numbers.begin(), tile_numbers.end(), 0);
    const SceneBuffers buffers{checked(device.create_buffer(scene.gaussians)),
                               checked(device.create_buffer(scene.weights)),
                               checked(device.create_buffer(tile_numbers))};
    const std::vector<Camera> cameras = orbit(scene);
    const ingot::SchemeParameter camera(cameras.front());

    // If a frame had more pairs than there was room for, the frames are drawn again with more room.
    for (std::uint64_t most_pairs = 8 * scene.gaussians.size();;) {
        Frame frame = build_frame(device, scene, buffers, camera, most_pairs);
        std::vector<ingot::Submission> submissions;
        for (const Camera& each : cameras) {
            camera.set(each);
            submissions.push_back(checked(frame.scheme.submit()));
        }
        const auto read = [](const ingot::Withdrawal& withdrawal, const ingot::Submission& submission) {
            return checked(withdrawal.claim(submission).read<std::uint32_t>());
        };
        std::uint64_t pairs = 0;
        for (const ingot::Submission& submission : submissions) {
            pairs = std::max<std::uint64_t>(pairs, read(frame.pair_count, submission)[0]);
        }
        if (pairs > most_pairs) {
            most_pairs = pairs + (pairs / 4);
            continue;
        }

        const std::vector<std::uint32_t> pixels = read(frame.pixels, submissions.back());
        // Two splats at nearly the same depth can be in another order on the CPU.
        const double different = share_that_differs(pixels, draw_on_cpu(scene, cameras.back()));
        const bool correct = different < 0.001 && frame.scheme.counters().recordings == 1;
        fmt::print("{} of {} splats are visible, in up to {} pairs; {:.3f}% of the pixels differ from the CPU's ({})\n",
                   read(frame.splat_count, submissions.back())[0], scene.gaussians.size(), pairs, 100 * different,
                   correct ? "correct" : "WRONG");
        checked(ingot::save_picture({pixels, width, height, 4, ingot::SampleType::u8}, picture));
        fmt::print("wrote {}\n", picture.string());
        return correct;
    }
}

Scene load_scene(const std::filesystem::path& path) {
    try {
        std::ifstream file(path, std::ios::binary);
        if (!file || std::filesystem::is_directory(path)) {
            refuse("{}", std::strerror(file ? EISDIR : errno));
        }
        std::uint64_t dropped = 0;
        Scene scene = read_scene(file, dropped);
        if (dropped != 0) {
            fmt::print(stderr, "left out {} Gaussians whose values are not all finite\n", dropped);
        }
        return scene;
    } catch (const std::runtime_error& error) {
        refuse("cannot read {}: {}", path.string(), error.what());
    }
}

bool run(const std::vector<std::string_view>& arguments) {
    std::filesystem::path scene;
    std::filesystem::path picture = "splats.png";
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (arguments[i] == "-o" && i + 1 < arguments.size()) {
            picture = arguments[++i];
        } else if (scene.empty() && !arguments[i].starts_with('-')) {
            scene = arguments[i];
        } else {
            refuse("usage: ingot-splats [SCENE.ply] [-o PICTURE]");
        }
    }
    return draw(scene.empty() ? seeded_scene(1) : load_scene(scene), picture);
}

}  // namespace
}  // namespace splats

int main(int argc, char** argv) {
    try {
        return splats::run({argv + 1, argv + argc}) ? EXIT_SUCCESS : EXIT_FAILURE;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return EXIT_FAILURE;
    }
}
