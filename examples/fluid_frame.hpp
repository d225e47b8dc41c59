#pragma once

/// One frame of the fluid, as a scheme. The benchmark times it too.

#include "examples/example.hpp"

#include <array>
#include <cstdint>

namespace fluid {

// The two sizes are the shader's too.
inline constexpr std::uint32_t size = 256;
inline constexpr std::uint32_t dye_size = 512;
inline constexpr std::uint32_t pressure_iterations = 40;

using Float2 = std::array<float, 2>;
using Float3 = std::array<float, 3>;

template <class T>
ingot::PingPong make_field(const ingot::Device& device, std::uint32_t side) {
    return {device.create_buffer<T>(side * side).value(), device.create_buffer<T>(side * side).value()};
}

struct Frame {
    ingot::Scheme scheme;
    /// A float, in frames.
    ingot::SchemeParameter time;
    ingot::PingPong velocity;
    ingot::PingPong pressure;
    ingot::PingPong dye;
    ingot::Withdrawal pixels;
    ingot::Withdrawal divergence_before;
    ingot::Withdrawal divergence_after;
};

inline Frame build_frame(const ingot::Device& device, const ingot::SchemeOptions& options = {.name = "fluid"}) {
    const auto shader = device.create_shader(ingot::read_shader(example_shader("fluid.slang")).value()).value();
    ingot::Scheme frame{device, options};
    const ingot::SchemeParameter time{0.0F};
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
    // A transient that its first pass writes all of needs no zeros.
    constexpr ingot::Access overwrite = ingot::Access::overwrite;

    pass("find_curl").bind(velocity.current()).bind(curl, overwrite);
    pass("stir").bind(curl).bind(velocity.current()).set("time", time);
    pass("advect").bind(velocity.current()).bind(velocity.next());
    frame.swap(velocity);

    pass("find_divergence").bind(velocity.current()).bind(divergence, overwrite);
    frame.repeat(pressure_iterations, [&](const ingot::Repeat&) {
        pass("relax").bind(divergence).bind(pressure.current()).bind(pressure.next());
        frame.swap(pressure);
    });
    pass("project").bind(pressure.current()).bind(velocity.current());
    pass("find_divergence").bind(velocity.current()).bind(residue, overwrite);

    pass("carry", dye_size).bind(velocity.current()).bind(dye.current()).bind(dye.next()).set("time", time);
    frame.swap(dye);
    pass("shade", dye_size).bind(dye.current()).bind(pixels, overwrite);

    return {frame,
            time,
            velocity,
            pressure,
            dye,
            frame.withdraw(pixels),
            frame.withdraw(divergence),
            frame.withdraw(residue)};
}

}  // namespace fluid
