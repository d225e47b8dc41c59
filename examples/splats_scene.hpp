#pragma once

/// What the splatting example draws, and the camera that it draws with. As in trained scenes, y points down.

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

namespace splats {

using Vector = std::array<float, 3>;

inline Vector operator+(const Vector& a, const Vector& b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2]}; }
inline Vector operator*(float scale, const Vector& a) { return {scale * a[0], scale * a[1], scale * a[2]}; }
inline Vector operator-(const Vector& a, const Vector& b) { return a + (-1 * b); }
inline float dot(const Vector& a, const Vector& b) { return (a[0] * b[0]) + (a[1] * b[1]) + (a[2] * b[2]); }
inline Vector normalized(const Vector& a) { return (1 / std::sqrt(dot(a, a))) * a; }
inline Vector cross(const Vector& a, const Vector& b) {
    return {(a[1] * b[2]) - (a[2] * b[1]), (a[2] * b[0]) - (a[0] * b[2]), (a[0] * b[1]) - (a[1] * b[0])};
}

/// The spherical harmonic of degree zero.
inline constexpr float constant_harmonic = 0.28209479F;

struct Gaussian {
    Vector position;
    float opacity;
    /// The three axes, each as long as the standard deviation along it.
    std::array<Vector, 3> axes;
};

struct Scene {
    std::vector<Gaussian> gaussians;
    /// The number of spherical harmonics in each Gaussian's colour: 1, 4, 9 or 16.
    std::uint32_t harmonics = 1;
    /// For each Gaussian, the red, green and blue weights of each harmonic.
    std::vector<Vector> weights;
};

struct Camera {
    Vector position;
    Vector right;
    Vector down;
    Vector forward;
    /// In pixels.
    float focal_length;
    float nearest_depth;
    std::uint32_t width;
    std::uint32_t height;
};

/// Draws the scene on the CPU, one Gaussian after another and with no tiles. Each pixel has 8 bits of red, green, blue
/// and alpha.
std::vector<std::uint32_t> draw_on_cpu(const Scene& scene, const Camera& camera);

}  // namespace splats
