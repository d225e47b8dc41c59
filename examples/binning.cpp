// Sorts boxes into the screen tiles that they cover. The tiles' lists come from a bump allocator on the GPU, whose
// arena starts too small: the host sees an overflow in the counters, resizes the arena and submits the frame again.

#include "examples/example.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <random>
#include <vector>

namespace {

constexpr std::uint32_t tiles = 64;
constexpr std::uint32_t tile_count = tiles * tiles;
constexpr std::array<std::uint32_t, 4> boxes_by_frame{5'000, 4'000, 60'000, 50'000};

struct Box {
    std::array<std::uint32_t, 2> low;
    std::array<std::uint32_t, 2> high;
};

struct Bin {
    std::uint32_t start;
    std::uint32_t count;
};

struct Counters {
    std::uint32_t allocated;
    std::uint32_t dropped;
};

std::vector<Box> random_boxes(std::uint32_t count) {
    std::mt19937 random(count);
    std::uniform_int_distribution<std::uint32_t> tile(0, tiles - 1);
    std::vector<Box> boxes(count);
    for (Box& box : boxes) {
        for (std::size_t axis = 0; axis < 2; ++axis) {
            box.low[axis] = tile(random);
            box.high[axis] = std::min(box.low[axis] + (tile(random) % 6), tiles - 1);
        }
    }
    return boxes;
}

/// The order of the bins in the arena, and of the boxes in a bin, is up to the GPU.
bool matches_cpu(const std::vector<Box>& boxes, const std::vector<Bin>& bins, const std::vector<std::uint32_t>& arena) {
    std::vector<std::vector<std::uint32_t>> expected(tile_count);
    for (std::uint32_t i = 0; i < boxes.size(); ++i) {
        for (std::uint32_t y = boxes[i].low[1]; y <= boxes[i].high[1]; ++y) {
            for (std::uint32_t x = boxes[i].low[0]; x <= boxes[i].high[0]; ++x) {
                expected[(y * tiles) + x].push_back(i);
            }
        }
    }
    return std::ranges::equal(bins, expected, [&](const Bin& bin, const std::vector<std::uint32_t>& wanted) {
        return std::size_t{bin.start} + bin.count <= arena.size() &&
               std::ranges::is_permutation(std::span{arena}.subspan(bin.start, bin.count), wanted);
    });
}

}  // namespace

int main() {
    const auto device = open_device();
    const auto shader = device.create_shader(ingot::read_shader(example_shader("binning.slang")).value()).value();
    const auto pipeline = [&](const char* entry) { return shader.create_pipeline({.entry = entry}).value(); };
    const auto boxes = device.create_buffer<Box>(std::ranges::max(boxes_by_frame)).value();

    ingot::Scheme frame{device, {.name = "binning"}};
    const auto sizes = frame.transient<std::uint32_t>(tile_count);
    const auto cursors = frame.transient<std::uint32_t>(tile_count);
    const auto counters = frame.transient<Counters>(1);
    const auto bins = frame.transient<Bin>(tile_count);
    const auto arena = frame.transient<std::uint32_t>(1024, {.zeroed = false});  // Only the bins' entries are read.

    const auto boxes_in = frame.deposit(boxes);
    auto count = frame.node("count", pipeline("count")).bind(boxes).bind(sizes);
    frame.node("allocate", pipeline("allocate"))
        .bind(sizes)
        .bind(counters)
        .bind(bins, ingot::Access::overwrite)
        .threads(tile_count);
    auto scatter = frame.node("scatter", pipeline("scatter"));
    scatter.bind(boxes).bind(bins).bind(cursors).bind(counters).bind(arena);
    const auto counters_out = frame.withdraw(counters);
    const auto bins_out = frame.withdraw(bins);
    const auto arena_out = frame.withdraw(arena);

    for (const std::uint32_t box_count : boxes_by_frame) {
        const std::vector<Box> scene = random_boxes(box_count);
        boxes_in.write(std::span{scene}).value();
        count.threads(box_count);
        scatter.threads(box_count);

        auto submission = frame.submit().value();
        const Counters used = counters_out.claim(submission).read<Counters>().value()[0];
        if (used.dropped > 0) {
            arena.resize(std::bit_ceil(used.allocated) * sizeof(std::uint32_t));
            fmt::print("overflow by {} entries; the arena grows to {} KiB\n", used.dropped, arena.size() / 1024);
            submission = frame.submit().value();
        }

        const bool correct = matches_cpu(scene, bins_out.claim(submission).read<Bin>().value(),
                                         arena_out.claim(submission).read<std::uint32_t>().value());
        fmt::print("{} boxes in {} entries; against the CPU: {}\n", box_count, used.allocated,
                   correct ? "correct" : "WRONG");
        if (!correct) {
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}
