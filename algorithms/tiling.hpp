#pragma once

#include <ingot/algorithms.hpp>

namespace ingot::algorithms {

/// How a kernel divides its elements among threads.
struct Tiling {
    std::uint32_t threads = 0;
    /// The elements of each thread in one tile.
    std::uint32_t items = 1;
    /// The number of batches that a thread loads them in. It divides `items`.
    std::uint32_t batches = 1;

    std::uint32_t tile() const { return threads * items; }
};

/// What the sizes of groups and tiles are chosen from.
struct DeviceShape {
    DeviceShape(const AdapterInfo& adapter, const Simulation& simulation);

    std::uint32_t wave;
    bool emulates_waves;
    /// A CPU compiles a small tile sooner, and runs it no slower. It also starts groups in no particular order.
    bool is_cpu;
    /// The usual size of a group.
    std::uint32_t threads;
    /// The groupshared memory that a tile can take.
    std::uint32_t tile_bytes;
    /// The most groups in a dispatch. It bounds the cost of a count that is far below its maximum.
    std::uint32_t most_groups;

    /// The items of a thread, if they should take about `thread_bytes` and each item takes `item_bytes`.
    std::uint32_t items(std::uint32_t thread_bytes, std::uint32_t item_bytes) const;
};

inline std::uint32_t knob(const char* name, std::uint32_t otherwise) { return getenv(name) ? static_cast<std::uint32_t>(atoi(getenv(name))) : otherwise; }

}  // namespace ingot::algorithms
