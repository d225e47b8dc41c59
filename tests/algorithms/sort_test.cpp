#include "tests/algorithms/arrays.hpp"

#include <numeric>

namespace ingot::test::algorithms_sort {
namespace {

/// `key_of` takes an element.
template <class T, class KeyOf = std::identity>
Words sorted_order(const std::vector<T>& elements, bool descending, const KeyOf& key_of = {}) {
    Words order = sequence(elements.size());
    std::stable_sort(order.begin(), order.end(), [&](std::uint32_t a, std::uint32_t b) {
        return KeyLess()(key_of(elements[descending ? b : a]), key_of(elements[descending ? a : b]));
    });
    return order;
}

/// The same for many keys that are all below `end`, where `std::stable_sort` would take too long.
Words counted_order(const Words& keys, std::uint32_t end) {
    Words next(end + 1);
    for (const std::uint32_t key : keys) {
        ++next[key + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    Words order(keys.size());
    for (std::uint32_t i = 0; i < keys.size(); ++i) {
        order[next[keys[i]]++] = i;
    }
    return order;
}

template <class T>
void check_keys(const Gpu& gpu, const Input<T>& keys, const algo::Array& array, const algo::Ordering& ordering,
                const Words& order) {
    const Buffer output = poisoned<T>(gpu, keys.length);
    ok(algo::sort(gpu.device, array, output, ordering, keys.options));
    expect_start(output, gathered(keys.elements, order));
}

template <class T>
void check_indices(const Gpu& gpu, const Input<T>& keys, const algo::Array& array, const algo::Ordering& ordering,
                   const Words& order) {
    const Buffer indices = poisoned(gpu, keys.length);
    ok(algo::sort_indices(gpu.device, array, indices, ordering, keys.options));
    expect_start(indices, order);
}

template <class T, class V>
void check_pairs(const Gpu& gpu, const Input<T>& keys, const algo::Array& array, const std::vector<V>& values,
                 const algo::Ordering& ordering, const Words& order) {
    const Buffer sorted_keys = poisoned<T>(gpu, keys.length);
    const Buffer sorted_values = poisoned<V>(gpu, keys.length);
    ok(algo::sort_pairs(gpu.device, array, Input(gpu, values).buffer, sorted_keys, sorted_values, ordering,
                        keys.options));
    expect_start(sorted_keys, gathered(keys.elements, order));
    expect_start(sorted_values, gathered(values, order));
}

template <class T>
void check_numbers(const Gpu& gpu, std::vector<T> elements, bool descending,
                   const ingot::detail::Simulation& simulation = {}) {
    CAPTURE(elements.size());
    CAPTURE(descending);
    const Input<T> keys(gpu, std::move(elements), simulation);
    const Words order = sorted_order(keys.elements, descending);
    check_pairs(gpu, keys, keys.array(), sequence(order.size(), 9, 7), {descending}, order);
    if (!is_cpu(gpu)) {
        check_keys(gpu, keys, keys.array(), {descending}, order);
        check_indices(gpu, keys, keys.array(), {descending}, order);
    }
}

GPU_TEST("sorts are right around every tile boundary") {
    for (const std::uint32_t size : boundary_sizes(gpu, 16, 32)) {
        if (size < 20'000) {
            check_numbers(gpu, random_numbers<std::uint32_t>(size, size), size % 2 == 0);
        } else {
            const Input keys(gpu, small_numbers(size, 1 << 16, size));
            const Words order = counted_order(keys.elements, 1 << 16);
            check_keys(gpu, keys, keys.array(), {}, order);
            check_pairs(gpu, keys, keys.array(), sequence(size, 9, 7), {}, order);
        }
    }
}

SHADER_TEST("keys and pairs are sorted stably") {
    const Input keys(gpu, random_numbers<std::int32_t>(several_tiles(gpu) + 600, 1));
    const Words order = sorted_order(keys.elements, false);
    check_keys(gpu, keys, keys.array(), {}, order);
    check_pairs(gpu, keys, keys.array(), random_numbers<float>(order.size(), 2), {}, order);
}

GPU_TEST("keys that are all equal, or already in an order, are sorted") {
    const std::uint32_t size = is_cpu(gpu) ? several_tiles(gpu) : 50'021;
    for (const Words& keys : {Words(size, 0), Words(size, UINT32_MAX), sequence(size), small_numbers(size, 2, 1)}) {
        for (const bool descending : {false, true}) {
            const Input input(gpu, keys);
            check_pairs(gpu, input, input.array(), sequence(size), {descending}, sorted_order(keys, descending));
        }
    }
    const Input equal(gpu, Words(is_cpu(gpu) ? 4000 : 4'300'000, 7));
    const Words order = sequence(equal.elements.size());
    check_pairs(gpu, equal, equal.array(), order, {}, order);
}

GPU_TEST("every type of key is sorted in both directions, with NaNs above all floats and both zeros equal") {
    const std::uint32_t size = is_cpu(gpu) ? several_tiles(gpu) : 50'021;
    for (const bool descending : {false, true}) {
        check_numbers(gpu, random_numbers<std::int32_t>(size, 1), descending);
        check_numbers(gpu, random_numbers<float>(size, 2), descending);
        check_numbers(gpu, random_numbers<std::uint64_t>(size, 3), descending);
        check_numbers(gpu, random_numbers<std::int64_t>(size, 4), descending);
        check_numbers(gpu, random_numbers<double>(size, 5), descending);
    }
}

GPU_TEST("a sort is right when each group has several tiles") {
    const Input keys(gpu, small_numbers(is_cpu(gpu) ? 110'002 : 36'000'001, 1000, 1));
    check_indices(gpu, keys, keys.array(), {.end_bit = 10}, counted_order(keys.elements, 1000));
}

GPU_TEST("wide keys and values are sorted with the largest tiles") {
    const Words numbers = small_numbers(is_cpu(gpu) ? 4000 : 4'300'000, 50'000, 1);
    const Input keys(gpu, std::vector<double>(numbers.begin(), numbers.end()));
    check_pairs(gpu, keys, keys.array(), keys.elements, {}, counted_order(numbers, 50'000));
}

GPU_TEST("a sort compares only its range of bits") {
    const Input keys(gpu, random_numbers<std::int64_t>(is_cpu(gpu) ? several_tiles(gpu) : 50'021, 1));
    for (const auto& range : {std::pair(0U, 1U), {5U, 18U}, {29U, 46U}, {50U, 64U}, {0U, 0U}, {64U, 64U}}) {
        const auto bits_of = [&](std::int64_t key) {
            const std::uint64_t rank = static_cast<std::uint64_t>(key) ^ (std::uint64_t{1} << 63);
            return range.first == range.second ? 0 : rank << (64 - range.second) >> (64 - range.second + range.first);
        };
        for (const bool descending : {false, true}) {
            CAPTURE(range.first);
            check_pairs(gpu, keys, keys.array(), sequence(keys.elements.size()),
                        {descending, range.first, range.second}, sorted_order(keys.elements, descending, bits_of));
        }
    }
}

struct Splat {
    std::uint32_t id;
    float depth;
    std::uint32_t colour;
};

GPU_TEST("values of any size move with their keys") {
    const Input keys(gpu, small_numbers(several_tiles(gpu), 500, 1));
    const Words order = sorted_order(keys.elements, false);
    std::vector<Splat> splats;
    for (const std::uint32_t i : order) {
        splats.push_back({i, 1, ~i});
    }
    check_pairs(gpu, keys, keys.array(), small_numbers<std::uint8_t>(order.size(), 256, 2), {}, order);
    check_pairs(gpu, keys, keys.array(), random_numbers<double>(order.size(), 3), {}, order);
    check_pairs(gpu, keys, keys.array(), splats, {}, order);
}

GPU_TEST("the user's structs are sorted and searched by the user's key function") {
    std::vector<Splat> splats;
    for (const float depth : small_numbers<float>(several_tiles(gpu), 900, 1)) {
        splats.push_back({static_cast<std::uint32_t>(splats.size()), depth, 3});
    }
    Input input(gpu, splats);
    input.options.shader = {R"(
        namespace scene {
            struct Splat { uint id; float depth; uint colour; }
            uniform float eye;
            float distance_of(Splat splat) { return splat.depth - eye; }
        })"};
    input.options.arguments = {{"eye", 450}};
    const algo::Ordering ordering{.descending = true, .key = "scene::distance_of"};
    const algo::Array array{input.buffer, "scene.Splat"};
    const Words order = sorted_order(splats, true, [](const Splat& splat) { return splat.depth; });
    check_keys(gpu, input, array, ordering, order);
    check_indices(gpu, input, array, ordering, order);
    check_pairs(gpu, input, array, sequence(order.size(), 5), ordering, order);

    const Buffer in_front = poisoned(gpu, 1);
    input.options.count = {};
    ok(algo::upper_bound(gpu.device, {gpu.buffer(gathered(splats, order)), "scene.Splat"},
                         gpu.buffer(std::vector{0.0F}), in_front, {ordering}, input.options));
    CHECK(read(in_front)[0] == std::ranges::count_if(splats, [](const Splat& each) { return each.depth >= 450; }));
}

GPU_TEST("sorts are right with waves of every size") {
    for (const std::uint32_t wave_size : simulated_waves(gpu)) {
        CAPTURE(wave_size);
        // The bits that are not compared show whether the sort is stable.
        const Input keys(gpu, small_numbers(several_tiles(gpu), UINT32_MAX, 1), {.wave_size = wave_size});
        Words low_bits = keys.elements;
        std::ranges::transform(low_bits, low_bits.begin(), [](std::uint32_t key) { return key % 1024; });
        check_keys(gpu, keys, keys.array(), {.end_bit = 10}, counted_order(low_bits, 1024));
    }
}

}  // namespace
}  // namespace ingot::test::algorithms_sort
