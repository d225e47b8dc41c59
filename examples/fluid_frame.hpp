#pragma once

/// One frame of the fluid, as a scheme. The benchmark times it too.

#include "examples/example.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

namespace fluid {

// The two sizes are the shader's too.
inline constexpr std::uint32_t size = 256;
inline constexpr std::uint32_t dye_size = 512;
inline constexpr std::uint32_t pressure_iterations = 40;

using Float2 = std::array<float, 2>;
using Float3 = std::array<float, 3>;

/// The rows that one GPU works on, and how it trades with the others. By default there is only one.
struct Band {
    std::uint32_t first = 0;
    std::uint32_t rows = size;
    /// It also computes this many rows of each neighbour's, of which fewer are right after each pass.
    std::uint32_t halo = 0;
    /// Makes all the halo of a field right again. The field has `scale` rows for each of the flow's.
    std::function<void(ingot::Scheme&, const ingot::PingPong&, std::uint32_t scale)> refresh = [](auto&&...) {};
    /// Gives the first rank the whole of a field.
    std::function<ingot::Transient(ingot::Scheme&, const ingot::Transient&)> collect =
        [](ingot::Scheme&, const ingot::Transient& own) { return own; };

    std::uint32_t top() const { return first - std::min(first, halo); }
    std::uint32_t bottom() const { return std::min(first + rows + halo, size); }
    std::uint64_t cells(std::uint32_t side) const { return std::uint64_t{side} * (rows + (2 * halo)) * (side / size); }
};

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

inline Frame build_frame(const ingot::Device& device, const ingot::SchemeOptions& options = {.name = "fluid"},
                         const Band& band = {}) {
    const ingot::ShaderOptions rows{.defines = {{"TOP", std::to_string(band.top())},
                                                {"BOTTOM", std::to_string(band.bottom())},
                                                {"ORIGIN", fmt::format("({} - {})", band.first, band.halo)}}};
    const auto shader = device.create_shader(ingot::read_shader(example_shader("fluid.slang"), rows).value()).value();
    ingot::Scheme frame{device, options};
    const ingot::SchemeParameter time{0.0F};
    const auto pass = [&](const char* entry, std::uint32_t side = size) {
        const std::uint32_t height = (band.bottom() - band.top()) * (side / size);
        return frame.node(entry, shader.create_pipeline({.entry = entry}).value()).threads(side, height);
    };
    const auto refresh = [&](const ingot::PingPong& field, std::uint32_t side = size) {
        band.refresh(frame, field, side / size);
    };

    // Pairs carry over to the next frame, which starts its search for the pressure from this one's.
    const auto velocity = ingot::PingPong::create_buffers<Float2>(device, band.cells(size)).value();
    const auto pressure = ingot::PingPong::create_buffers<float>(device, band.cells(size)).value();
    const auto dye = ingot::PingPong::create_buffers<Float3>(device, band.cells(dye_size)).value();
    const auto curl = frame.transient<float>(band.cells(size));
    const auto divergence = frame.transient<float>(band.cells(size));
    const auto residue = frame.transient<float>(band.cells(size));
    const auto pixels = frame.transient<std::uint32_t>(band.cells(dye_size));
    // A transient that its first pass writes all of needs no zeros.
    constexpr ingot::Access overwrite = ingot::Access::overwrite;

    pass("find_curl").bind(velocity.current()).bind(curl, overwrite);
    pass("stir").bind(curl).bind(velocity.current()).set("time", time);
    pass("advect").bind(velocity.current()).bind(velocity.next());
    frame.swap(velocity);
    refresh(velocity);

    pass("find_divergence").bind(velocity.current()).bind(divergence, overwrite);
    constexpr std::uint32_t between_refreshes = 10;
    frame.repeat(pressure_iterations / between_refreshes, [&](const ingot::Repeat&) {
        frame.repeat(between_refreshes, [&](const ingot::Repeat&) {
            pass("relax").bind(divergence).bind(pressure.current()).bind(pressure.next());
            frame.swap(pressure);
        });
        refresh(pressure);
    });
    pass("project").bind(pressure.current()).bind(velocity.current());
    pass("find_divergence").bind(velocity.current()).bind(residue, overwrite);

    pass("carry", dye_size).bind(velocity.current()).bind(dye.current()).bind(dye.next()).set("time", time);
    frame.swap(dye);
    refresh(dye, dye_size);
    pass("shade", dye_size).bind(dye.current()).bind(pixels, overwrite);

    return {frame,
            time,
            velocity,
            pressure,
            dye,
            frame.withdraw(band.collect(frame, pixels)),
            frame.withdraw(band.collect(frame, divergence)),
            frame.withdraw(band.collect(frame, residue))};
}

}  // namespace fluid
