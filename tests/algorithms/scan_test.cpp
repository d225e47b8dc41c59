#include "tests/algorithms/arrays.hpp"

#include <numeric>

namespace ingot::test::algorithms_scan {
namespace {

using algo::Operator;

template <class T>
T identity_of(Operator op) {
    using Limits = std::numeric_limits<T>;
    const T highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const T lowest = Limits::has_infinity ? opposite(highest) : Limits::lowest();
    return op == Operator::sum ? T(0) : op == Operator::min ? highest : lowest;
}

template <class T>
bool replaces(Operator op, T later, T earlier) {
    const auto is_nan = [](T value) { return std::isnan(static_cast<double>(value)); };
    return (op == Operator::min ? later < earlier : later > earlier) || (is_nan(later) && !is_nan(earlier));
}

template <class T>
auto combiner(Operator op) {
    return [op](T earlier, T later) {
        return op == Operator::sum ? static_cast<T>(earlier + later) : replaces(op, later, earlier) ? later : earlier;
    };
}

template <class T, class Combine>
void check_scans(const Gpu& gpu, const Input<T>& input, const algo::Array& array, std::optional<Operator> op,
                 T identity, const Combine& combine) {
    const std::vector<T>& elements = input.elements;
    CAPTURE(elements.size());
    std::vector<T> expected(elements.size());
    const Buffer output = poisoned<T>(gpu, input.length);
    ok(algo::inclusive_scan(gpu.device, array, output, {op}, input.options));
    std::partial_sum(elements.begin(), elements.end(), expected.begin(), combine);
    expect_start(output, expected);

    const Buffer total = poisoned<T>(gpu, 1);
    ok(algo::reduce(gpu.device, array, total, {op}, input.options));
    expect_start(total, std::vector{expected.empty() ? identity : expected.back()});

    ok(algo::exclusive_scan(gpu.device, array, output, {op}, input.options));
    std::exclusive_scan(elements.begin(), elements.end(), expected.begin(), identity, combine);
    expect_start(output, expected);
}

template <class T>
void check_numbers(const Gpu& gpu, std::vector<T> elements, Operator op,
                   const ingot::detail::Simulation& simulation = {}) {
    const Input<T> input(gpu, std::move(elements), simulation);
    check_scans(gpu, input, input.array(), op, identity_of<T>(op), combiner<T>(op));
}

SHADER_TEST("scans and sums are right around every tile boundary") {
    for (const std::uint32_t size : boundary_sizes(gpu, 23, 39)) {
        check_numbers(gpu, random_numbers<std::uint32_t>(size, size), Operator::sum);
    }
}

SHADER_TEST("a scan is right with several levels of tiles, and with more tiles than groups") {
    const std::uint32_t size = gpu.backend->name() == "host" ? 50'002 : is_cpu(gpu) ? 300'001 : 42'000'001;
    const Input input(gpu, sequence(size, 1, 2));
    const Buffer output = poisoned(gpu, input.length);
    ok(algo::exclusive_scan(gpu.device, input.array(), output, {}, input.options));
    Words squares = sequence(size);
    for (std::uint32_t& each : squares) {
        each *= each;
    }
    expect_start(output, squares);
}

GPU_TEST("each type of number has its operators, and min and max pass a NaN on") {
    const std::uint32_t size = several_tiles(gpu);
    check_numbers(gpu, random_numbers<std::uint64_t>(size, 1), Operator::sum);
    check_numbers(gpu, small_numbers<float>(size, 16, 2), Operator::sum);
    check_numbers(gpu, random_numbers<std::int32_t>(size, 3), Operator::min);
    check_numbers(gpu, random_numbers<std::int64_t>(size, 4), Operator::max);
    std::vector<double> doubles = small_numbers<double>(size, 1'000'000, 5);
    doubles[size / 2] = std::numeric_limits<double>::quiet_NaN();
    check_numbers(gpu, doubles, Operator::max);
    check_numbers(gpu, std::vector<float>{3e-40F, 1e-40F, 2e-40F, 0, -1e-44F, -2e-40F}, Operator::min);
    if (!is_cpu(gpu)) {
        check_numbers(gpu, small_numbers<double>(size, 1000, 6), Operator::sum);
        for (const Operator op : {Operator::min, Operator::max}) {
            check_numbers(gpu, random_numbers<std::uint32_t>(size, 7), op);
            check_numbers(gpu, random_numbers<std::uint64_t>(size, 8), op);
            check_numbers(gpu, random_numbers<std::int32_t>(size, 9), op);
            check_numbers(gpu, random_numbers<std::int64_t>(size, 10), op);
            check_numbers(gpu, small_numbers<float>(size, 1'000'000, 11), op);
            check_numbers(gpu, small_numbers<double>(size, 1'000'000, 12), op);
        }
    }
}

template <class T>
void check_position(const Gpu& gpu, const std::vector<T>& elements, Operator op) {
    const Input<T> input(gpu, elements);
    const Buffer value = poisoned<T>(gpu, 1);
    const Buffer position = poisoned(gpu, 1);
    ok(algo::reduce(gpu.device, input.array(), value, {.op = op, .positions = position}, input.options));
    const auto best = std::ranges::min_element(elements, [&](T a, T b) { return replaces(op, a, b); });
    expect_start(value, std::vector{elements.empty() ? identity_of<T>(op) : *best});
    expect_start(position,
                 Words{elements.empty() ? algo::no_position : static_cast<std::uint32_t>(best - elements.begin())});
}

GPU_TEST("a reduction gives the position of the first minimum or maximum") {
    const std::uint32_t size = several_tiles(gpu);
    std::vector<float> floats = small_numbers<float>(size, size / 4, 1);
    check_position(gpu, floats, Operator::min);
    floats[size - 9] = floats[size - 2] = std::numeric_limits<float>::quiet_NaN();
    check_position(gpu, floats, Operator::min);
    check_position(gpu, std::vector<float>{}, Operator::min);
    check_position(gpu, std::vector(size, identity_of<float>(Operator::min)), Operator::min);
    check_position(gpu, small_numbers(size, size / 4, 2), Operator::max);
    check_position(gpu, Words(size), Operator::max);
}

SHADER_TEST("a scan is right when no group can wait for another") {
    for (const std::uint32_t size : {0U, 1U, several_tiles(gpu), several_tiles(gpu) * 6}) {
        check_numbers(gpu, random_numbers<std::uint32_t>(size, size), Operator::sum, {.stalled_groups = true});
    }
}

GPU_TEST("a scan of floats gives the same bits on every run, also when groups stall") {
    const std::uint32_t size = several_tiles(gpu) * 6;
    std::mt19937 random(1);
    std::vector<float> floats(size);
    std::ranges::generate(floats, [&] { return std::normal_distribution<float>(1, 100)(random); });
    const Buffer input = gpu.buffer(floats);
    const auto scan = [&](bool is_stalled) {
        Buffer output = poisoned<float>(gpu, size);
        ok(algo::inclusive_scan(gpu.device, algo::as<float>(input), output, {}, {.simulation = {is_stalled}}));
        return output;
    };
    const std::vector<float> first = read<float>(scan(false));
    CHECK(first.back() == doctest::Approx(std::accumulate(floats.begin(), floats.end(), 0.0)).epsilon(1e-4));
    for (int run = 0; run < 12; ++run) {
        expect_start(scan(run % 4 == 0), first);
    }
}

GPU_TEST("a scan of wide sums is right on every run, whenever the groups find each other's totals") {
    const std::vector<std::uint64_t> numbers = random_numbers<std::uint64_t>(several_tiles(gpu) * 6, 1);
    std::vector<std::uint64_t> expected(numbers.size());
    std::partial_sum(numbers.begin(), numbers.end(), expected.begin());
    const Buffer input = gpu.buffer(numbers);
    for (int run = 0; run < 30; ++run) {
        const Buffer output = poisoned<std::uint64_t>(gpu, numbers.size());
        ok(algo::inclusive_scan(gpu.device, algo::as<std::uint64_t>(input), output));
        expect_start(output, expected);
    }
}

SHADER_TEST("a lane that polls for fewer rounds than its neighbours keeps what it loaded") {
    const char* source = R"(
        RWStructuredBuffer<Atomic<uint>> cells;
        RWStructuredBuffer<uint> words;
        groupshared uint table[8];

        [shader("compute")] [numthreads(8, 1, 1)]
        void poll(uint lane : SV_GroupIndex) {
            table[lane] = lane;
            GroupMemoryBarrierWithGroupSync();
            uint sum;
            uint round = 0;
            do {
                sum = 100 * cells[lane].load() + 10 * words[lane] + table[round];
            } while (sum != 0 && round++ < lane);
            words[lane] = sum;
        })";
    for (const bool bounds_checks : {false, true}) {
        const ComputePipeline poll = ok(gpu.device.create_pipeline({source}, {.bounds_checks = bounds_checks}));
        const Buffer cells = gpu.buffer(sequence(8, 1));
        const Buffer words = gpu.buffer(sequence(8, 1));
        gpu.run(Dispatch(poll).bind("cells", cells).bind("words", words).groups(1));
        CHECK(read(words) == sequence(8, 110, 111));
    }
}

/// Offsets with empty, short and long segments, which leave out the first and the last elements.
Words random_offsets(std::uint32_t size, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    Words offsets{std::min(size, 3U)};
    while (offsets.back() + 5 < size) {
        const std::uint64_t longest = random() % 16 == 0 ? size / 3 : random() % 2 == 0 ? 2 : 40;
        offsets.push_back(std::min(offsets.back() + static_cast<std::uint32_t>(random() % (longest + 1)), size - 5));
    }
    return offsets;
}

void check_segments(const Gpu& gpu, std::uint32_t size, const Words& offsets,
                    const ingot::detail::Simulation& simulation) {
    CAPTURE(size);
    const Input input(gpu, small_numbers(size, 1000, size), simulation);
    const auto segment_count = static_cast<std::uint32_t>(offsets.size() - 1);
    const Buffer offset_buffer = gpu.zeros(offsets.size() + 9);
    ok(offset_buffer.write(offsets));
    const algo::Segments segments{offset_buffer, {gpu.buffer(Words{segment_count})}};

    Words inclusive = input.elements;
    Words exclusive(size);
    for (std::uint32_t i = 1; i < size; ++i) {
        exclusive[i] = std::ranges::binary_search(offsets, i) ? 0 : inclusive[i - 1];
        inclusive[i] += exclusive[i];
    }
    const Buffer output = poisoned(gpu, input.length);
    ok(algo::inclusive_scan(gpu.device, input.array(), output, {.segments = segments}, input.options));
    expect_start(output, inclusive);
    ok(algo::exclusive_scan(gpu.device, input.array(), output, {.segments = segments}, input.options));
    expect_start(output, exclusive);

    Words minima;
    Words positions;
    for (std::uint32_t i = 0; i < segment_count; ++i) {
        const auto first = input.elements.begin();
        const auto end = first + std::min(offsets[i + 1], size);
        const auto least = std::min_element(first + std::min(offsets[i], size), end);
        minima.push_back(least == end ? UINT32_MAX : *least);
        positions.push_back(least == end ? algo::no_position : static_cast<std::uint32_t>(least - first));
    }
    const Buffer results = poisoned(gpu, segment_count + 9);
    const Buffer places = poisoned(gpu, segment_count + 9);
    ok(algo::reduce(gpu.device, input.array(), results, {Operator::min, segments, places}, input.options));
    expect_start(results, minima);
    expect_start(places, positions);
}

SHADER_TEST("scans and reductions by segments start again at each offset") {
    const std::uint32_t large = several_tiles(gpu);
    for (const std::uint32_t size : {0U, 1U, 31U, 32U, 768U, large}) {
        check_segments(gpu, size, random_offsets(size, size), {});
        check_segments(gpu, size, {0, size}, {});
    }
    check_segments(gpu, 1000, sequence(1001), {});
    check_segments(gpu, 1000, {0, 400, 2000, UINT32_MAX}, {});
    check_segments(gpu, large, random_offsets(large, 1), {.stalled_groups = true});
}

GPU_TEST("offsets in no order write nothing outside the results") {
    const std::uint32_t size = several_tiles(gpu);
    const Buffer guarded = poisoned(gpu, 3 * 500);
    const algo::Segments segments{gpu.buffer(small_numbers(501, 2 * size, 1))};
    ok(algo::reduce(gpu.device, algo::as<std::uint32_t>(gpu.buffer(Words(size, 1))), ok(guarded.view({2000, 2000})),
                    {.segments = segments}));
    const Words words = read(guarded);
    CHECK(std::count(words.begin(), words.begin() + 500, poison) == 500);
    CHECK(std::count(words.end() - 500, words.end(), poison) == 500);
}

/// Has fields of every width, and no padding.
struct Affine {
    std::uint64_t offset = 0;
    std::uint32_t factor = 1;
    std::uint16_t steps = 0;
    std::uint8_t last = 0;
    bool is_set = false;
};

constexpr const char* affine_source = R"(
import ingot;

struct Affine : IMonoid {
    uint64_t offset;
    uint factor;
    uint16_t steps;
    uint8_t last;
    bool is_set;

    static Affine identity() { return { 0, 1, 0, 0, false }; }
    Affine combine(Affine then) {
        return { uint(offset * then.factor + then.offset), factor * then.factor, steps + then.steps,
                 then.is_set ? then.last : last, is_set || then.is_set };
    }
}
)";

GPU_TEST("the user's monoid need not be commutative") {
    const auto combine = [](const Affine& first, const Affine& then) {
        return Affine{static_cast<std::uint32_t>((first.offset * then.factor) + then.offset),
                      first.factor * then.factor, static_cast<std::uint16_t>(first.steps + then.steps),
                      then.is_set ? then.last : first.last, first.is_set || then.is_set};
    };
    std::vector<Affine> maps;
    for (const std::uint32_t word : random_numbers<std::uint32_t>(several_tiles(gpu), 1)) {
        const bool is_set = word % 100 == 3;
        maps.push_back({word >> 3, word | 1, 1, static_cast<std::uint8_t>(is_set ? word >> 8 : 0), is_set});
    }
    for (const bool is_stalled : {false, true}) {
        Input input(gpu, maps, {is_stalled});
        input.options.shader = {affine_source};
        check_scans(gpu, input, {input.buffer, "Affine"}, std::nullopt, Affine(), combine);
    }
}

GPU_TEST("scans are right with waves of every size") {
    for (const std::uint32_t wave_size : simulated_waves(gpu)) {
        CAPTURE(wave_size);
        const Input input(gpu, random_numbers<std::uint32_t>(several_tiles(gpu), 1), {wave_size == 64, wave_size});
        const Buffer output = poisoned(gpu, input.length);
        ok(algo::inclusive_scan(gpu.device, input.array(), output, {}, input.options));
        Words expected(input.elements.size());
        std::partial_sum(input.elements.begin(), input.elements.end(), expected.begin());
        expect_start(output, expected);
    }
}

}  // namespace
}  // namespace ingot::test::algorithms_scan
