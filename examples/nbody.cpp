// Two galaxies pass each other. Usage: ingot-nbody [PICTURE.png]

#include "examples/example.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

#include <array>
#include <cmath>
#include <numbers>
#include <random>
#include <vector>

namespace {

constexpr std::uint32_t count = 1400;
constexpr std::uint32_t steps = 125;
constexpr std::uint32_t checked_steps = 10;
constexpr std::uint32_t exposed_steps = 18;
constexpr float dt = 0.04F;
constexpr float softening = 0.15F;
constexpr std::uint32_t width = 1280;
constexpr std::uint32_t height = 720;

struct Body {
    std::array<float, 3> position;
    float mass;
    std::array<float, 3> velocity;
    std::uint32_t galaxy;
};

/// Two heavy cores, each with a tilted disc of stars in circular orbits.
std::vector<Body> make_galaxies() {
    std::vector<Body> bodies{{{-1.9F, -0.9F, 0}, 1, {0.42F, -0.1F, 0}, 0}, {{1.9F, 0.9F, 0}, 1, {-0.42F, 0.1F, 0}, 1}};
    std::mt19937 random(1);
    std::uniform_real_distribution<float> uniform;
    while (bodies.size() < count) {
        Body star = bodies[bodies.size() % 2];
        const float radius = 0.08F + uniform(random);
        const float angle = 2 * std::numbers::pi_v<float> * uniform(random);
        const float speed = radius * std::pow(std::hypot(radius, softening), -1.5F);
        const float tilt = star.galaxy == 0 ? 0.2F : 0.7F;
        const std::array<float, 3> u{1, 0, 0};
        const std::array<float, 3> v{0, std::cos(tilt), std::sin(tilt)};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            star.position[axis] += radius * (std::cos(angle) * u[axis] + std::sin(angle) * v[axis]);
            star.velocity[axis] += speed * (std::cos(angle) * v[axis] - std::sin(angle) * u[axis]);
        }
        star.mass = 0.1F / count;
        bodies.push_back(star);
    }
    return bodies;
}

/// Repeats the checked steps in double precision, and returns the GPU's root-mean-square error in position.
double error_against_cpu(const std::vector<Body>& start, const std::vector<Body>& found) {
    std::vector<std::array<double, 3>> positions;
    std::vector<std::array<double, 3>> velocities;
    for (const Body& body : start) {
        positions.push_back({body.position[0], body.position[1], body.position[2]});
        velocities.push_back({body.velocity[0], body.velocity[1], body.velocity[2]});
    }
    for (std::uint32_t step = 0; step < checked_steps; ++step) {
        const auto before = positions;
        for (std::size_t i = 0; i < count; ++i) {
            for (std::size_t j = 0; j < count; ++j) {
                const double x = before[j][0] - before[i][0];
                const double y = before[j][1] - before[i][1];
                const double z = before[j][2] - before[i][2];
                const double squared = (x * x) + (y * y) + (z * z) + (double{softening} * softening);
                const double pull = double{dt} * start[j].mass / (squared * std::sqrt(squared));
                velocities[i] = {velocities[i][0] + (pull * x), velocities[i][1] + (pull * y),
                                 velocities[i][2] + (pull * z)};
            }
            for (std::size_t axis = 0; axis < 3; ++axis) {
                positions[i][axis] += velocities[i][axis] * dt;
            }
        }
    }
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            sum += std::pow(found[i].position[axis] - positions[i][axis], 2);
        }
    }
    return std::sqrt(sum / count);
}

/// Shows one galaxy in amber and the other in blue.
bool write_picture(const char* path, const std::vector<std::uint32_t>& film) {
    constexpr std::array<double, 3> amber{1.0, 0.42, 0.12};
    constexpr std::array<double, 3> blue{0.14, 0.45, 1.0};
    constexpr std::array<double, 3> sky{0.004, 0.005, 0.012};
    std::vector<std::uint8_t> pixels;
    for (std::size_t i = 0; i < film.size(); i += 2) {
        for (std::size_t channel = 0; channel < 3; ++channel) {
            const double light = sky[channel] + ((film[i] * amber[channel] + film[i + 1] * blue[channel]) / 5000);
            pixels.push_back(static_cast<std::uint8_t>(255 * std::pow(light / (1 + light), 0.6)));
        }
    }
    return stbi_write_png(path, width, height, 3, pixels.data(), 0) != 0;
}

}  // namespace

int main(int argc, char** argv) {
    const auto device = open_device();
    const auto advance = device.load_pipeline(example_shader("nbody.slang"), {.entry = "advance"}).value();
    const auto expose = device.load_pipeline(example_shader("nbody.slang"), {.entry = "expose"}).value();

    const std::vector<Body> start = make_galaxies();
    const std::array bodies{device.create_buffer(std::span{start}).value(), device.create_buffer<Body>(count).value()};
    const auto film = device.create_buffer<std::uint32_t>(2 * width * height).value();
    const auto checkpoint = device.create_buffer<Body>(count).value();

    ingot::Dispatch move{advance};
    move.set("count", count).set("dt", dt).set("softening", softening).threads(count);
    ingot::Dispatch draw{expose};
    draw.bind("film", film).set("count", count).set("dt", dt).set("size", std::array{width, height}).threads(count);

    ingot::CommandList commands;
    for (std::uint32_t step = 1; step <= steps; ++step) {
        const ingot::Buffer& latest = bodies[step % 2];
        commands.add(move.bind("before", bodies[1 - (step % 2)]).bind("after", latest));
        if (step == checked_steps) {  // Orbits are chaotic, so only the first steps can be compared.
            commands.copy(latest, 0, checkpoint, 0);
        }
        if (step + exposed_steps > steps) {  // Trails brighten towards their heads.
            const std::uint32_t age = step + exposed_steps - steps;
            commands.add(draw.bind("bodies", latest).set("light", age * age));
        }
    }
    device.wait(device.submit(commands).value()).value();

    const double error = error_against_cpu(start, checkpoint.read<Body>().value());
    const bool correct = error < 3e-5;
    fmt::print("{} bodies, {} steps; error against the CPU after {} steps: {:.1e} ({})\n", count, steps, checked_steps,
               error, correct ? "correct" : "WRONG");

    const char* path = argc > 1 ? argv[1] : "nbody.png";
    if (!write_picture(path, film.read<std::uint32_t>().value())) {
        fmt::print(stderr, "cannot write {}\n", path);
        return EXIT_FAILURE;
    }
    fmt::print("wrote {}\n", path);
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
