#pragma once

/// What the tests of the algorithms share: sizes, seeded data, and outputs that show any write past their end.

#include "tests/support/harness.hpp"

#include <ingot/algorithms.hpp>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <set>

namespace ingot::test {

namespace algo = algorithms;

inline bool is_cpu(const Gpu& gpu) { return gpu.device.adapter().type == AdapterType::cpu; }

/// Zero, one, and the sizes around the ends of waves, of one or two tiles, and of the tiles under an entry of the tree
/// that scans use. A tile is a group's threads times some items: 3 on a CPU, and on a GPU up to 8. For more than 2^18
/// and more than 2^22 elements, a GPU takes the items that the operation gives here.
inline std::vector<std::uint32_t> boundary_sizes(const Gpu& gpu, std::uint32_t items_for_some,
                                                 std::uint32_t items_for_many) {
    const std::uint32_t wave = gpu.device.adapter().limits.wave_size;
    const std::uint32_t threads = std::clamp(8 * wave, 64U, 256U);
    std::set<std::uint32_t> ends{1, wave};
    for (std::uint32_t items = 1; items <= (is_cpu(gpu) ? 3 : 8); ++items) {
        ends.insert({wave * items, threads * items, 2 * threads * items});
    }
    if (!is_cpu(gpu)) {
        ends.insert({64 * 256 * 7, 64 * 256 * 8, 128 * 256 * items_for_some});
        ends.insert(((1U << 22) / (256 * items_for_many) + 1) * 256 * items_for_many);
    } else if (threads < 256) {
        ends.insert({8 * threads * 3, 16 * threads * 3, 64 * threads * 3});
    }
    std::set<std::uint32_t> sizes;
    for (const std::uint32_t end : ends) {
        sizes.insert({end - 1, end, end + 1});
    }
    return {sizes.begin(), sizes.end()};
}

/// A size of several tiles, with a last tile that is not full.
inline std::uint32_t several_tiles(const Gpu& gpu) { return is_cpu(gpu) ? 2477 : 600'011; }

/// A CPU takes long to compile emulated waves. Lavapipe's own waves have 8 lanes, and the host's have 32.
inline Words simulated_waves(const Gpu& gpu) { return is_cpu(gpu) ? Words{16, 64} : Words{4, 8, 16, 32, 64}; }

/// An integer wraps, as it does in a shader.
template <class T>
T opposite(T value) {
    if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(0 - static_cast<std::uint64_t>(value));
    } else {
        return -value;
    }
}

/// Floats are of many magnitudes, and have infinities, NaNs, zeros and denormals of both signs among them.
template <class T>
std::vector<T> random_numbers(std::size_t count, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::vector<T> numbers(count);
    for (T& each : numbers) {
        using Limits = std::numeric_limits<T>;
        const std::uint64_t bits = random();
        std::memcpy(&each, &bits, sizeof each);
        const std::array special{
            T(0), Limits::max(), Limits::lowest(), Limits::infinity(), Limits::quiet_NaN(), Limits::denorm_min()};
        if (const std::uint64_t choice = random() % 64; choice < 2 * special.size()) {
            each = choice % 2 == 0 ? special[choice / 2] : opposite(special[choice / 2]);
        }
    }
    return numbers;
}

/// Whole numbers below `end`, which even a float adds exactly.
template <class T = std::uint32_t>
std::vector<T> small_numbers(std::size_t count, std::uint32_t end, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::vector<T> numbers(count);
    std::ranges::generate(numbers, [&] { return static_cast<T>(random() % end); });
    return numbers;
}

/// The documented order of keys.
struct KeyLess {
    template <class T>
    bool operator()(T a, T b) const {
        if constexpr (std::is_floating_point_v<T>) {
            return !std::isnan(a) && (std::isnan(b) || a < b);
        } else {
            return a < b;
        }
    }
};

template <class T>
std::vector<T> gathered(const std::vector<T>& elements, const Words& indices) {
    std::vector<T> result;
    result.reserve(indices.size());
    for (const std::uint32_t index : indices) {
        result.push_back(elements[index]);
    }
    return result;
}

inline constexpr std::uint32_t poison = 0xa5a5a5a5;

template <class T = std::uint32_t>
Buffer poisoned(const Gpu& gpu, std::size_t count, const BufferDesc& desc = {}) {
    Buffer buffer = gpu.zeros<T>(count, desc);
    ok(buffer.fill(poison));
    return buffer;
}

/// Checks that a poisoned buffer starts with exactly the bits of `expected`, and that nothing has written the rest.
template <class T>
void expect_start(const Buffer& buffer, const std::vector<T>& expected, int line = __builtin_LINE()) {
    const std::vector<std::uint8_t> actual = read<std::uint8_t>(buffer);
    std::vector<std::uint8_t> wanted(actual.size(), poison & 0xff);
    REQUIRE(expected.size() * sizeof(T) <= wanted.size());
    std::copy_n(reinterpret_cast<const std::uint8_t*>(expected.data()), expected.size() * sizeof(T), wanted.begin());
    const bool is_same = actual.empty() || std::memcmp(actual.data(), wanted.data(), actual.size()) == 0;
    CHECK_MESSAGE(is_same, "line ", line, ": of ", expected.size(), " elements, the first wrong one is ",
                  static_cast<std::size_t>(std::ranges::mismatch(actual, wanted).in1 - actual.begin()) / sizeof(T));
}

/// An input of `size` elements. Depending on the size, its count is its length, a number, or a counter on the GPU; for
/// the last two, the buffer goes on with elements that an operation must ignore.
template <class T>
struct Input {
    Input(const Gpu& gpu, std::vector<T> data, const ingot::detail::Simulation& simulation = {})
        : elements(std::move(data)),
          length(elements.size() + (elements.size() % 3 == 0 ? 0 : 1000)),
          buffer(poisoned<T>(gpu, length)),
          options{.simulation = simulation} {
        ok(buffer.write(elements));
        if (elements.size() % 3 == 1) {
            options.count = {algo::Counter{gpu.buffer(Words{7, static_cast<std::uint32_t>(elements.size())}), 4}};
        } else if (elements.size() % 3 == 2) {
            options.count = elements.size();
        }
    }

    algo::Array array() const { return algo::as<T>(buffer); }

    std::vector<T> elements;
    std::size_t length;
    Buffer buffer;
    algo::Options options;
};

}  // namespace ingot::test
