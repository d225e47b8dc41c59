#include "tests/algorithms/arrays.hpp"

namespace ingot::test::algorithms_search {
namespace {

template <class T>
void check_bounds(const Gpu& gpu, std::vector<T> elements, const std::vector<T>& wanted, bool descending) {
    const auto comes_before = [&](T a, T b) { return descending ? KeyLess()(b, a) : KeyLess()(a, b); };
    std::ranges::sort(elements, comes_before);
    Words lower;
    Words upper;
    for (const T key : wanted) {
        const auto [first, end] = std::equal_range(elements.begin(), elements.end(), key, comes_before);
        lower.push_back(static_cast<std::uint32_t>(first - elements.begin()));
        upper.push_back(static_cast<std::uint32_t>(end - elements.begin()));
    }
    const Input sorted(gpu, elements);
    const Input keys(gpu, wanted);
    const algo::Search search{{descending}, sorted.options.count};
    const Buffer output = poisoned(gpu, keys.length);
    ok(algo::lower_bound(gpu.device, sorted.array(), keys.buffer, output, search, keys.options));
    expect_start(output, lower);
    ok(algo::upper_bound(gpu.device, sorted.array(), keys.buffer, output, search, keys.options));
    expect_start(output, upper);
}

SHADER_TEST("lower and upper bounds are those of the standard library") {
    for (const std::uint32_t size : {0U, 1U, 2U, 1000U}) {
        for (const std::uint32_t keys : {0U, 1U, 257U}) {
            check_bounds(gpu, small_numbers(size, 300, 1), small_numbers(keys, 310, 2), false);
        }
    }
    check_bounds(gpu, Words(100, 5), Words{4, 5, 6}, false);
    for (const bool descending : {false, true}) {
        check_bounds(gpu, random_numbers<float>(1000, 3), random_numbers<float>(500, 4), descending);
        check_bounds(gpu, random_numbers<std::int64_t>(1000, 5), random_numbers<std::int64_t>(500, 6), descending);
    }
}

GPU_TEST("a search compares only its range of bits") {
    const Buffer output = poisoned(gpu, 2);
    ok(algo::upper_bound(gpu.device, algo::as<std::uint32_t>(gpu.buffer(Words{0x91f, 0x120, 0x52f, 0x130})),
                         gpu.buffer(Words{0x10, 0x721}), output, {{.first_bit = 4, .end_bit = 8}}));
    CHECK(read(output) == Words{1, 3});
}

/// `Number` is the type that the keys are compared in.
template <class T, class Number>
void check_histogram(const Gpu& gpu, const std::vector<T>& keys, Number low, Number width, std::uint32_t bins) {
    CAPTURE(keys.size());
    std::vector<Number> edges;
    for (std::uint32_t bin = 0; bin <= bins; ++bin) {
        const volatile Number distance = static_cast<Number>(bin) * width;
        edges.push_back(low + distance);
    }
    Words expected(bins);
    for (const T key : keys) {
        if (key >= edges.front() && key < edges.back()) {
            ++expected[static_cast<std::size_t>(std::upper_bound(edges.begin(), edges.end(), key) - edges.begin() - 1)];
        }
    }
    const Input input(gpu, keys);
    const Buffer output = poisoned(gpu, bins);
    ok(algo::histogram(gpu.device, input.array(), output, {low, width}, input.options));
    expect_start(output, expected);
}

SHADER_TEST("histograms are right around every tile boundary") {
    for (const std::uint32_t size : boundary_sizes(gpu, 16, 16)) {
        check_histogram(gpu, small_numbers(size, 120, size), 10U, 1U, 100);
    }
    check_histogram(gpu, Words(several_tiles(gpu), 7), 0U, 1U, 8);
    check_histogram(gpu, small_numbers(several_tiles(gpu), 40'000, 1), 5U, 3U, 10'000);
}

GPU_TEST("a histogram takes narrow, signed and float keys, and puts a key on an edge in the later bin") {
    const std::uint32_t size = several_tiles(gpu);
    check_histogram(gpu, small_numbers<std::uint8_t>(size, 256, 1), 0, 1, 256);
    check_histogram(gpu, random_numbers<std::int16_t>(size, 2), -20'000, 300, 100);
    check_histogram(gpu, random_numbers<std::int64_t>(size, 3), -(std::int64_t{1} << 62), std::int64_t{1} << 55, 200);
    std::vector<float> floats = random_numbers<float>(size, 4);
    for (std::uint32_t i = 0; i < 1000; ++i) {
        floats[i] = static_cast<float>(i) * 0.1F - 7.3F;
    }
    check_histogram(gpu, floats, -7.3F, 0.1F, 900);
    check_histogram(gpu, small_numbers<double>(size, 1000, 5), 100.0, 0.7, 1000);
}

GPU_TEST("a histogram takes its keys from the user's function") {
    const Buffer output = poisoned(gpu, 2);
    ok(algo::histogram(gpu.device, {gpu.buffer(std::vector<std::array<float, 2>>{{1, 2}, {4, 3}, {5, 6}}), "float2"},
                       output, {.key = "rises"},
                       {.shader = {{"bool rises(float2 pair) { return pair.y > pair.x; }"}}}));
    CHECK(read(output) == Words{1, 2});
}

}  // namespace
}  // namespace ingot::test::algorithms_search
