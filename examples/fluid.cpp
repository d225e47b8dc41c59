// Three jets of dye in a box of stable fluid. A frame is one scheme, and three frames are in flight at once.
// Usage: ingot-fluid [FOLDER]

#include "examples/example.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <numeric>
#include <vector>

namespace {

// The two sizes are the shader's too.
constexpr std::uint32_t size = 256;
constexpr std::uint32_t dye_size = 512;
constexpr std::uint32_t pressure_iterations = 40;
constexpr std::uint32_t frames = 80;
constexpr std::uint32_t frames_in_flight = 3;
constexpr std::uint32_t frames_per_picture = 8;

using Float2 = std::array<float, 2>;
using Float3 = std::array<float, 3>;

template <class T>
ingot::PingPong make_field(const ingot::Device& device, std::uint32_t side) {
    return {device.create_buffer<T>(side * side).value(), device.create_buffer<T>(side * side).value()};
}

struct Fluid {
    ingot::Scheme frame;
    ingot::PingPong dye;
    ingot::Withdrawal pixels;
    ingot::Withdrawal divergence_before;
    ingot::Withdrawal divergence_after;
};

Fluid make_fluid(const ingot::Device& device, const ingot::SchemeParameter& time) {
    const auto shader = device.create_shader(ingot::read_shader(example_shader("fluid.slang")).value()).value();
    ingot::Scheme frame{device, {.name = "fluid"}};
    const auto pass = [&](const char* entry, std::uint32_t side = size) {
        return frame.node(entry, shader.create_pipeline({.entry = entry}).value()).threads(side, side);
    };

    // Pairs carry over to the next frame, which starts its search for the pressure from this one's.
    const auto velocity = make_field<Float2>(device, size);
    const auto pressure = make_field<float>(device, size);
    const auto dye = make_field<Float3>(device, dye_size);
    const auto curl = frame.transient<float>(size * size);
    const auto divergence = frame.transient<float>(size * size);
    const auto residue = frame.transient<float>(size * size);
    const auto pixels = frame.transient<std::uint32_t>(dye_size * dye_size);

    pass("find_curl").bind(velocity.current()).bind(curl);
    pass("stir").bind(curl).bind(velocity.current()).set("time", time);
    pass("advect").bind(velocity.current()).bind(velocity.next());
    frame.swap(velocity);

    pass("find_divergence").bind(velocity.current()).bind(divergence);
    frame.repeat(pressure_iterations, [&](const ingot::Repeat&) {
        pass("relax").bind(divergence).bind(pressure.current()).bind(pressure.next());
        frame.swap(pressure);
    });
    pass("project").bind(pressure.current()).bind(velocity.current());
    pass("find_divergence").bind(velocity.current()).bind(residue);

    pass("carry", dye_size).bind(velocity.current()).bind(dye.current()).bind(dye.next()).set("time", time);
    frame.swap(dye);
    pass("shade", dye_size).bind(dye.current()).bind(pixels);

    return {frame, dye, frame.withdraw(pixels), frame.withdraw(divergence), frame.withdraw(residue)};
}

double norm(const ingot::Withdrawal& field, const ingot::Submission& submission) {
    const auto values = field.claim(submission).read<float>().value();
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

void write_picture(const std::filesystem::path& path, const std::vector<std::uint32_t>& pixels) {
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error || stbi_write_png(path.c_str(), dye_size, dye_size, 4, pixels.data(), 0) == 0) {
        fmt::print(stderr, "cannot write {}\n", path.string());
        std::exit(EXIT_FAILURE);
    }
}

}  // namespace

int main(int argc, char** argv) {
    const std::filesystem::path folder = argc > 1 ? argv[1] : "fluid-frames";
    const auto device = open_device();
    const ingot::SchemeParameter time{0.0F};
    Fluid fluid = make_fluid(device, time);

    std::deque<ingot::Submission> in_flight;
    std::uint32_t submitted = 0;
    std::vector<double> divergence_left;
    for (std::uint32_t number = 1; number <= frames; ++number) {
        while (in_flight.size() < frames_in_flight && submitted < frames) {
            time.set(static_cast<float>(submitted++));
            in_flight.push_back(fluid.frame.submit().value());
        }
        const ingot::Submission& oldest = in_flight.front();
        divergence_left.push_back(norm(fluid.divergence_after, oldest) / norm(fluid.divergence_before, oldest));
        if (number % frames_per_picture == 0) {
            write_picture(folder / fmt::format("{:03}.png", number),
                          fluid.pixels.claim(oldest).read<std::uint32_t>().value());
        }
        in_flight.pop_front();
    }

    // A flow that is not finite fails the first check.
    const bool projected = std::ranges::all_of(divergence_left, [](double share) { return share < 0.7; });
    const auto dye = fluid.dye.buffer().read<float>().value();
    const bool dyed = std::ranges::all_of(dye, [](float x) { return std::isfinite(x); }) && std::ranges::max(dye) > 0;
    // Velocity and dye change sides once a frame, so there are two frames to record at most.
    const std::uint64_t recordings = fluid.frame.counters().recordings;
    const bool correct = projected && dyed && recordings <= 2;
    fmt::print("{} frames, {} recorded; projection leaves at most {:.0f}% of the divergence ({})\n", frames, recordings,
               100 * std::ranges::max(divergence_left), correct ? "correct" : "WRONG");
    fmt::print("wrote {} pictures to {}\n", frames / frames_per_picture, folder.string());
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
