#pragma once

/// Random inputs, and checks of results. A `Memory` is anything that `write_words` and `read_words` take.

#include "support/failure.hpp"

#include <ingot/device.hpp>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace ingot::bench {

using Words = std::vector<std::uint32_t>;
inline constexpr std::uint64_t word_bytes = sizeof(std::uint32_t);

/// New ones at each call.
Words random_words(std::size_t count);

/// What the small kernels do to an element. It is one-to-one and does not commute, so a dispatch that is lost,
/// repeated or out of order changes the result.
constexpr std::uint32_t mix(std::uint32_t value, std::uint32_t word) { return (value * 1664525U) + word; }

/// Each of `values` after being mixed with each of `words` in turn.
Words mixed(Words values, std::span<const std::uint32_t> words);

/// Large arrays repeat a random tile, which keeps their checks short. Its length is prime, so that the repeats line up
/// with no group, page or chunk.
inline constexpr std::size_t tile_words = 4194301;

/// Throws at the first difference. `first_word` is where the two start in their array.
void expect_equal(std::span<const std::uint32_t> actual, std::span<const std::uint32_t> expected,
                  std::uint64_t first_word = 0);

/// Uninitialized, and of a stride that fits any shader.
Buffer create_bytes(const Device& device, std::uint64_t bytes);

void write_words(const Buffer& target, std::span<const std::uint32_t> words, std::uint64_t first_word = 0);
void read_words(const Buffer& source, std::span<std::uint32_t> words, std::uint64_t first_word = 0);

/// Calls `visit(part, first_word)` with each repeat of `tile` in an array of `bytes`; the last may be cut short.
template <class Visit>
void for_each_tile(std::span<const std::uint32_t> tile, std::uint64_t bytes, const Visit& visit) {
    const std::uint64_t count = bytes / word_bytes;
    for (std::uint64_t first = 0; first < count; first += tile.size()) {
        visit(tile.first(std::min<std::uint64_t>(tile.size(), count - first)), first);
    }
}

template <class Memory>
void write_tiled(const Memory& target, const Words& tile, std::uint64_t bytes) {
    for_each_tile(tile, bytes, [&](auto part, std::uint64_t first) { write_words(target, part, first); });
}

template <class Memory>
void expect_tiled(const Memory& source, const Words& tile, std::uint64_t bytes) {
    Words actual;
    for_each_tile(tile, bytes, [&](auto part, std::uint64_t first) {
        actual.resize(part.size());
        read_words(source, actual, first);
        expect_equal(actual, part, first);
    });
}

template <class Memory>
void expect_words(const Memory& source, const Words& expected) {
    expect_tiled(source, expected, expected.size() * word_bytes);
}

/// Checks that `run` mixes each of the first `count` elements of `memory` with each of `words` in turn.
template <class Memory, class Run>
void verify_mixing(const Memory& memory, std::size_t count, const Words& words, const Run& run) {
    const Words start = random_words(count);
    write_words(memory, start);
    run();
    expect_words(memory, mixed(start, words));
}

}  // namespace ingot::bench
