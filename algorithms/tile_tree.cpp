#include "algorithms/tile_tree.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::algorithms {
namespace {

/// The counters of tickets have a cache line to themselves.
constexpr std::uint32_t ticket_words = 32;

/// A tile has at most two entries, and an entry has two words for each word of a sum.
std::uint32_t words_of_a_tile(std::uint32_t sum_words) { return 4 * sum_words; }

}  // namespace

TileTree::TileTree(Call& call, const Tiling& tiling, std::uint32_t sum_words, const CheckedCount& count)
    : call_(call),
      tiling_(tiling),
      sum_words_(sum_words),
      count_(count),
      tiles_((count.max / tiling.tile()) + 1),
      memory_(call.scratch(4 * (ticket_words + (std::uint64_t{tiles_} * words_of_a_tile(sum_words))))) {
    const std::uint32_t words = words_of_a_tile(sum_words);
    call.add_clear(memory_, count, tiling.tile(), words, ticket_words + words);
}

Step& TileTree::add(KernelSource kernel) {
    // A thread reads each entry that a tile can need, and every one of these trees holds 2^24 tiles or more.
    const std::uint32_t levels = tiling_.threads >= 256 ? 4 : 8;
    const std::uint32_t radix_bits = tiling_.threads >= 256 ? 6 : tiling_.threads == 128 ? 4 : 3;
    if (tiles_ > std::uint64_t{1} << (levels * radix_bits)) {
        fail(ErrorCode::limit_exceeded, "this device takes at most {} elements of this type, not {}",
             (std::uint64_t{tiling_.tile()} << (levels * radix_bits)) - 1, count_.max);
    }
    kernel.define("SUM_WORDS", sum_words_).define("TICKET_WORDS", ticket_words);
    kernel.define("LEVELS", levels).define("RADIX_BITS", radix_bits);

    const DeviceShape& shape = call_.shape();
    const bool is_stalled = call_.options().simulation.stalled_groups;
    const std::uint32_t most_groups = is_stalled ? 3 : shape.most_groups;
    // A poll takes about half a microsecond, and another group publishes a tile's total within a few microseconds.
    const std::uint32_t patience = shape.is_cpu ? 16 : 256;
    return call_.add(std::move(kernel), tiling_, count_, most_groups)
        .bind("tree", memory_)
        .set("patience", is_stalled ? 0 : patience)
        .set("ticket_counter", dispatches_++)
        .set("most_tiles_each", shape.is_cpu ? divide_up(tiles_, std::min(tiles_, most_groups)) : tiles_)
        .set("starts_in_order", !shape.is_cpu && !is_stalled)
        .set("is_reversed", is_stalled);
}

}  // namespace ingot::algorithms
