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

/// What a kernel's threads take of a tile, if its items have 4 bytes.
struct ThreadShare {
    std::uint32_t batch_items;
    std::uint32_t batches = 1;
};

/// A kernel's shares for few, some and many elements. Small tiles keep a whole GPU busy with few elements, and large
/// tiles move many elements faster. The kernels' shares are the fastest of those that were timed on an H100.
struct Shares {
    ThreadShare few;
    ThreadShare some;
    ThreadShare many;

    ThreadShare for_count(std::uint32_t count) const {
        return count <= 1U << 18 ? few : count <= 1U << 22 ? some : many;
    }
};

/// What the sizes of groups and tiles are chosen from.
struct DeviceShape {
    DeviceShape(const AdapterInfo& adapter, const detail::Simulation& simulation);

    std::uint32_t wave;
    bool emulates_waves;
    /// A CPU compiles a small tile sooner, and runs it no slower. It also starts groups in no particular order.
    bool is_cpu;
    bool is_cuda;
    /// The usual size of a group.
    std::uint32_t threads;
    /// The groupshared memory that a tile can take.
    std::uint32_t tile_bytes;
    /// The most groups in a dispatch. It bounds the cost of a count that is far below its maximum.
    std::uint32_t most_groups;

    /// Scales a share to items of another size, and then cuts it down until the tile has at most `most_items`.
    Tiling fit(std::uint32_t group_threads, ThreadShare share, std::uint32_t item_bytes,
               std::uint32_t most_items) const;
};

}  // namespace ingot::algorithms
