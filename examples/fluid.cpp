// Three jets of dye in a box of stable fluid. A frame is one scheme, and three frames are in flight at once.
// Usage: [mpirun -n RANKS] ingot-fluid [FOLDER]

#include "examples/example.hpp"
#include "examples/fluid_frame.hpp"

#include <ingot/cluster.hpp>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <vector>

namespace {

constexpr std::uint32_t frames = 80;
constexpr std::uint32_t frames_in_flight = 3;
constexpr std::uint32_t frames_per_picture = 8;

/// No fluid crosses as many rows in a frame. A band has at least that many, which limits the number of bands.
constexpr std::uint32_t halo = 16;
constexpr std::uint32_t most_bands = fluid::size / halo;

/// Each band is whole groups of 8 rows.
std::uint32_t first_row(std::uint32_t rank, std::uint32_t ranks) { return fluid::size / 8 * rank / ranks * 8; }

fluid::Band band_of(const ingot::cluster::Communicator& team) {
    if (team.size() == 1) {
        return {};
    }
    const std::uint32_t first = first_row(team.rank(), team.size());
    const std::uint32_t rows = first_row(team.rank() + 1, team.size()) - first;
    const std::uint32_t held = rows + (2 * halo);
    const auto refresh = [=](ingot::Scheme& frame, const ingot::PingPong& field, std::uint64_t scale) {
        const std::uint64_t row = field.buffer().size() / held / scale;
        team.exchange_halo(frame, field.current(), {.width = halo * scale, .row_bytes = row}).value();
    };
    const auto collect = [=](ingot::Scheme& frame, const ingot::Transient& own) {
        const std::uint64_t row = own.size() / held;
        if (team.rank() != 0) {
            team.send(frame, own.view({halo * row, rows * row}), 0).value();
            return own;
        }
        const ingot::Transient whole = frame.transient({.size = fluid::size * row, .zeroed = false});
        frame.copy("own rows", own, halo * row, whole, 0, rows * row);
        for (std::uint32_t rank = 1; rank < team.size(); ++rank) {
            const std::uint64_t start = first_row(rank, team.size()) * row;
            team.receive(frame, whole.view({start, (first_row(rank + 1, team.size()) * row) - start}), rank).value();
        }
        return ingot::Transient(whole);
    };
    return {first, rows, halo, refresh, collect};
}

double norm(const ingot::Withdrawal& field, const ingot::Submission& submission) {
    const auto values = field.claim(submission).read<float>().value();
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
}

void write_picture(const std::filesystem::path& path, const std::vector<std::uint32_t>& pixels) {
    std::error_code error;
    std::filesystem::create_directories(path.parent_path(), error);
    if (error || stbi_write_png(path.c_str(), fluid::dye_size, fluid::dye_size, 4, pixels.data(), 0) == 0) {
        fmt::print(stderr, "cannot write {}\n", path.string());
        std::exit(EXIT_FAILURE);
    }
}

}  // namespace

int main(int argc, char** argv) {
    const std::filesystem::path folder = argc > 1 ? argv[1] : "fluid-frames";
    const auto world = ingot::cluster::Communicator::open().value();
    const auto team = world.size() > most_bands ? world.split(world.rank() / most_bands).value() : world;
    if (world.rank() >= most_bands) {
        return EXIT_SUCCESS;
    }
    const ingot::Device& device = team.device();
    fmt::print("{}: {}\n", device.adapter().backend, device.adapter().name);
    fluid::Frame frame = fluid::build_frame(device, {.name = "fluid"}, band_of(team));

    std::deque<ingot::Submission> in_flight;
    std::uint32_t submitted = 0;
    std::vector<double> divergence_left;
    for (std::uint32_t number = 1; number <= frames; ++number) {
        while (in_flight.size() < frames_in_flight && submitted < frames) {
            frame.time.set(static_cast<float>(submitted++));
            in_flight.push_back(frame.scheme.submit().value());
        }
        const ingot::Submission& oldest = in_flight.front();
        divergence_left.push_back(norm(frame.divergence_after, oldest) / norm(frame.divergence_before, oldest));
        if (number % frames_per_picture == 0 && team.rank() == 0) {
            write_picture(folder / fmt::format("{:03}.png", number),
                          frame.pixels.claim(oldest).read<std::uint32_t>().value());
        }
        in_flight.pop_front();
    }

    if (team.rank() != 0) {
        return EXIT_SUCCESS;
    }

    // A flow that is not finite fails the first check.
    const bool projected = std::ranges::all_of(divergence_left, [](double share) { return share < 0.7; });
    const auto dye = frame.dye.buffer().read<float>().value();
    const bool dyed = std::ranges::all_of(dye, [](float x) { return std::isfinite(x); }) && std::ranges::max(dye) > 0;
    // Velocity and dye change sides once a frame, so there are two frames to record at most.
    const std::uint64_t recordings = frame.scheme.counters().recordings;
    const bool correct = projected && dyed && recordings <= 2;
    fmt::print("{} frames, {} recorded; projection leaves at most {:.0f}% of the divergence ({})\n", frames, recordings,
               100 * std::ranges::max(divergence_left), correct ? "correct" : "WRONG");
    fmt::print("wrote {} pictures to {}\n", frames / frames_per_picture, folder.string());
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
