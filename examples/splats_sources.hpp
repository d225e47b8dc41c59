#pragma once

/// Where scenes come from: the PLY files that training writes, or a seed.

#include "examples/splats_ply.hpp"
#include "examples/splats_scene.hpp"

#include <numbers>
#include <random>

namespace splats {

/// The axes of a rotation, which is a quaternion of any length with its real part first.
inline std::array<Vector, 3> axes_of(const std::array<float, 4>& rotation, const Vector& scales) {
    const auto [w, x, y, z] = rotation;
    const float s = 2 / (w * w + x * x + y * y + z * z);
    return {scales[0] * Vector{1 - (s * (y * y + z * z)), s * (x * y + w * z), s * (x * z - w * y)},
            scales[1] * Vector{s * (x * y - w * z), 1 - (s * (x * x + z * z)), s * (y * z + w * x)},
            scales[2] * Vector{s * (x * z + w * y), s * (y * z - w * x), 1 - (s * (x * x + y * y))}};
}

/// The columns of a Gaussian's position, opacity, scales and rotation, and then of each harmonic's three weights.
inline std::vector<std::size_t> gaussian_columns(const PlyReader& reader) {
    if (reader.column("packed_position") >= 0) {
        refuse("the splats are compressed; export them as an uncompressed PLY file");
    }
    std::vector<std::string> names{"x",     "y",     "z",     "opacity", "scale_0", "scale_1", "scale_2",
                                   "rot_0", "rot_1", "rot_2", "rot_3",   "f_dc_0",  "f_dc_1",  "f_dc_2"};
    std::size_t rest = 0;
    while (rest <= 45 && reader.column(fmt::format("f_rest_{}", rest)) >= 0) {
        ++rest;
    }
    if (rest != 0 && rest != 9 && rest != 24 && rest != 45) {
        refuse("the vertices must have 0, 9, 24 or 45 properties f_rest_N, for harmonics up to degree 3");
    }
    // The file has all the red weights first.
    for (std::size_t i = 0; i < rest; ++i) {
        names.push_back(fmt::format("f_rest_{}", (i % 3 * (rest / 3)) + (i / 3)));
    }
    std::vector<std::size_t> columns;
    for (const std::string& name : names) {
        if (reader.column(name) < 0) {
            refuse("the vertices have no property \"{}\", so they are not Gaussian splats", name);
        }
        columns.push_back(static_cast<std::size_t>(reader.column(name)));
    }
    return columns;
}

/// Training leaves some Gaussians with values that are not finite. They are left out, and counted in `dropped`.
inline Scene read_scene(std::istream& file, std::uint64_t& dropped) {
    PlyReader reader(file);
    const std::vector<std::size_t> columns = gaussian_columns(reader);
    constexpr std::size_t first_weight = 11;
    Scene scene{.harmonics = static_cast<std::uint32_t>((columns.size() - first_weight) / 3)};
    const auto is_finite = [](const Vector& vector) { return std::isfinite(dot(vector, vector)); };
    for (std::uint64_t i = 0; i < reader.vertex_count(); ++i) {
        const std::vector<double>& row = reader.read_vertex();
        const auto at = [&](std::size_t column) { return static_cast<float>(row[columns[column]]); };
        // The file has the logit of the opacity, and the logarithms of the scales.
        const Gaussian gaussian{
            {at(0), at(1), at(2)},
            1 / (1 + std::exp(-at(3))),
            axes_of({at(7), at(8), at(9), at(10)}, {std::exp(at(4)), std::exp(at(5)), std::exp(at(6))})};
        for (std::size_t column = first_weight; column < columns.size(); column += 3) {
            scene.weights.push_back({at(column), at(column + 1), at(column + 2)});
        }
        if (is_finite(gaussian.position) && !std::isnan(gaussian.opacity) &&
            std::ranges::all_of(gaussian.axes, is_finite) &&
            std::all_of(scene.weights.end() - scene.harmonics, scene.weights.end(), is_finite)) {
            scene.gaussians.push_back(gaussian);
        } else {
            scene.weights.resize(scene.gaussians.size() * scene.harmonics);
            ++dropped;
        }
    }
    if (scene.gaussians.empty()) {
        refuse("the file has no Gaussian whose values are all finite");
    }
    return scene;
}

/// A knotted tube over a chequered disc, made of flat Gaussians whose colours change a little with the direction.
inline Scene seeded_scene(std::uint32_t seed) {
    constexpr float turn = 2 * std::numbers::pi_v<float>;
    std::mt19937 random(seed);
    const auto uniform = [&] { return static_cast<float>(random() >> 8) / (1 << 24); };
    Scene scene{.harmonics = 4};
    const auto add = [&](const Vector& position, const Vector& along, const Vector& normal, const Vector& colour) {
        const float size = 0.02F + (0.015F * uniform());
        scene.gaussians.push_back(
            {position, 0.6F + (0.4F * uniform()), {1.6F * size * along, size * cross(along, normal), 0.003F * normal}});
        const Vector sheen{0.1F, 0.1F, 0.1F};
        scene.weights.insert(scene.weights.end(), {(1 / constant_harmonic) * (colour - Vector{0.5F, 0.5F, 0.5F}),
                                                   normal[1] * sheen, -normal[2] * sheen, normal[0] * sheen});
    };
    const auto knot = [](float t) {
        const float radius = 1 + (0.45F * std::cos(3 * t));
        return Vector{radius * std::cos(2 * t), 0.55F * std::sin(3 * t), radius * std::sin(2 * t)};
    };
    for (int i = 0; i < 20'000; ++i) {
        const float t = turn * uniform();
        const float around = turn * uniform();
        const Vector along = normalized(knot(t + 0.01F) - knot(t - 0.01F));
        const Vector side = normalized(cross(along, {0, 1, 0}));
        const Vector normal = (std::cos(around) * side) + (std::sin(around) * cross(along, side));
        const auto hue = [&](float shift) { return 0.55F + (0.45F * std::cos(t + (shift * turn / 3))); };
        add(knot(t) + 0.2F * normal, along, normal, (0.6F - 0.4F * normal[1]) * Vector{hue(0), hue(1), hue(2)});
    }
    for (int i = 0; i < 20'000; ++i) {
        const float radius = 2.4F * std::sqrt(uniform());
        const float angle = turn * uniform();
        const Vector position{radius * std::cos(angle), 0.9F, radius * std::sin(angle)};
        const float shade = std::sin(5 * position[0]) * std::sin(5 * position[2]) > 0 ? 0.6F : 0.25F;
        add(position, {1, 0, 0}, {0, -1, 0}, {shade, shade, shade});
    }
    return scene;
}

}  // namespace splats
