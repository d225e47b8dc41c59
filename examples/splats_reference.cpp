#include "examples/splats_scene.hpp"

#include <algorithm>

namespace splats {
namespace {

constexpr float least_alpha = 1.0F / 255;

Vector colour_of(const Scene& scene, std::size_t index, const Vector& direction) {
    const auto [x, y, z] = direction;
    const std::array<float, 16> harmonics{constant_harmonic,
                                          -0.4886025F * y,
                                          0.4886025F * z,
                                          -0.4886025F * x,
                                          1.0925484F * x * y,
                                          -1.0925484F * y * z,
                                          0.3153916F * (3 * z * z - 1),
                                          -1.0925484F * x * z,
                                          0.5462742F * (x * x - y * y),
                                          -0.5900436F * y * (3 * x * x - y * y),
                                          2.8906114F * x * y * z,
                                          -0.4570458F * y * (5 * z * z - 1),
                                          0.3731763F * z * (5 * z * z - 3),
                                          -0.4570458F * x * (5 * z * z - 1),
                                          1.4453057F * z * (x * x - y * y),
                                          -0.5900436F * x * (x * x - 3 * y * y)};
    Vector colour{0.5F, 0.5F, 0.5F};
    for (std::uint32_t i = 0; i < scene.harmonics; ++i) {
        colour = colour + harmonics.at(i) * scene.weights[(index * scene.harmonics) + i];
    }
    return {std::max(colour[0], 0.0F), std::max(colour[1], 0.0F), std::max(colour[2], 0.0F)};
}

/// The pixels along one axis that are within `reach` of `centre`, as a first and an end.
std::array<std::uint32_t, 2> pixels_near(float centre, float reach, std::uint32_t size) {
    const auto clamped = [&](float at) {
        return static_cast<std::uint32_t>(std::fmin(std::fmax(at, 0.0F), static_cast<float>(size)));
    };
    return {clamped(centre - reach), clamped(centre + reach + 1)};
}

/// Blends a Gaussian over what is behind it.
void blend(const Scene& scene, std::size_t index, const Camera& camera, std::vector<Vector>& pixels) {
    const Gaussian& gaussian = scene.gaussians[index];
    const Vector offset = gaussian.position - camera.position;
    const float depth = dot(offset, camera.forward);
    const float scale = camera.focal_length / depth;
    const auto project = [&](const Vector& along, std::uint32_t size) {
        const float slope = dot(offset, along) / depth;
        const float steepest = 0.65F * static_cast<float>(size) / camera.focal_length;
        const Vector gradient = scale * (along - std::clamp(slope, -steepest, steepest) * camera.forward);
        const auto& [a, b, c] = gaussian.axes;
        return std::pair((slope * camera.focal_length) + (0.5F * static_cast<float>(size)),
                         Vector{dot(gradient, a), dot(gradient, b), dot(gradient, c)});
    };
    const auto [centre_x, spread_x] = project(camera.right, camera.width);
    const auto [centre_y, spread_y] = project(camera.down, camera.height);
    const float xx = dot(spread_x, spread_x) + 0.3F;
    const float xy = dot(spread_x, spread_y);
    const float yy = dot(spread_y, spread_y) + 0.3F;
    const float determinant = (xx * yy) - (xy * xy);
    if (!(determinant > 0) || !std::isfinite(determinant)) {
        return;
    }
    const Vector colour = colour_of(scene, index, normalized(offset));
    const auto [left, right] = pixels_near(centre_x, 3.4F * std::sqrt(xx), camera.width);
    const auto [top, bottom] = pixels_near(centre_y, 3.4F * std::sqrt(yy), camera.height);
    for (std::uint32_t y = top; y < bottom; ++y) {
        for (std::uint32_t x = left; x < right; ++x) {
            const float dx = static_cast<float>(x) + 0.5F - centre_x;
            const float dy = static_cast<float>(y) + 0.5F - centre_y;
            const float distance = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / determinant;
            if (const float alpha = std::min(gaussian.opacity * std::exp(-0.5F * distance), 0.99F);
                alpha >= least_alpha) {
                Vector& pixel = pixels[(std::size_t{y} * camera.width) + x];
                pixel = (alpha * colour) + ((1 - alpha) * pixel);
            }
        }
    }
}

}  // namespace

std::vector<std::uint32_t> draw_on_cpu(const Scene& scene, const Camera& camera) {
    std::vector<std::pair<float, std::size_t>> by_depth;
    for (std::size_t i = 0; i < scene.gaussians.size(); ++i) {
        if (const float depth = dot(scene.gaussians[i].position - camera.position, camera.forward);
            depth > camera.nearest_depth) {
            by_depth.emplace_back(depth, i);
        }
    }
    std::ranges::sort(by_depth, std::greater());
    std::vector<Vector> pixels(std::size_t{camera.width} * camera.height);
    for (const auto& [depth, index] : by_depth) {
        blend(scene, index, camera, pixels);
    }
    std::vector<std::uint32_t> words(pixels.size());
    std::ranges::transform(pixels, words.begin(), [](const Vector& pixel) {
        const auto level = [](float value) {
            return static_cast<std::uint32_t>(std::lround(255 * std::fmin(value, 1.0F)));
        };
        return level(pixel[0]) | level(pixel[1]) << 8 | level(pixel[2]) << 16 | 0xff000000;
    });
    return words;
}

}  // namespace splats
