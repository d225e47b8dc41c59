#include "tests/algorithms/arrays.hpp"

#include <ingot/tensor_ops.hpp>

#include <numeric>
#include <thread>

namespace ingot::test::algorithms_operands {
namespace {

algo::Array words(const auto& memory) { return algo::as<std::uint32_t>(memory); }

GPU_TEST("algorithms in a scheme pass transients and counts on, and replay for each new count") {
    const std::uint32_t size = several_tiles(gpu);
    const Words keys = small_numbers(size, 300, 1);
    const Buffer count = gpu.zeros(1);
    const SchemeParameter least(0);
    Scheme scheme(gpu.device);
    const Transient both = scheme.transient<std::uint32_t>(std::uint64_t{2} * size);
    const Transient kept = both.view({.size = std::uint64_t{4} * size});
    const Transient sorted = both.view({.offset = std::uint64_t{4} * size});
    const Transient counts = scheme.transient<std::uint32_t>(2);
    const Transient values = scheme.transient<std::uint32_t>(size);
    const Transient lengths = scheme.transient<std::uint32_t>(size);
    ok(algo::select(scheme, words(gpu.buffer(keys)), kept, counts, {.predicate = "is_high"},
                    {.count = {count},
                     .shader = {{"uniform uint least; bool is_high(uint key) { return key >= least; }"}},
                     .arguments = {{"least", least}}}));
    ok(algo::sort(scheme, words(kept), sorted, {}, {.count = {counts}}));
    ok(algo::run_length_encode(scheme, words(sorted), values, lengths, {counts, 4}, {}, {.count = {counts}}));
    const Withdrawal run_values = scheme.withdraw(values, GpuLength(counts, 4));
    const Withdrawal run_lengths = scheme.withdraw(lengths, GpuLength(counts, 4));

    for (const auto& [taken, low] : {std::pair(size, 0U), {0U, 0U}, {1U, 0U}, {UINT32_MAX, 200U}, {size / 3, 200U}}) {
        CAPTURE(taken);
        ok(count.write(Words{taken}));
        least.set(low);
        std::map<std::uint32_t, std::uint32_t> expected;
        for (const std::uint32_t key : std::span(keys).first(std::min(taken, size))) {
            if (key >= low) {
                ++expected[key];
            }
        }
        Words expected_values;
        Words expected_lengths;
        for (const auto& [value, length] : expected) {
            expected_values.push_back(value);
            expected_lengths.push_back(length);
        }
        const Submission submission = ok(scheme.submit());
        CHECK(ok(run_values.claim(submission).read<std::uint32_t>()) == expected_values);
        CHECK(ok(run_lengths.claim(submission).read<std::uint32_t>()) == expected_lengths);
    }
    CHECK(scheme.counters().recordings == 1);
}

GPU_TEST("algorithms go from one side of a pair to the other, in rounds that the host or the GPU counts") {
    const std::uint32_t size = several_tiles(gpu);
    Words expected = small_numbers(size, 300, 5);
    const PingPong pair(gpu.buffer(expected), gpu.zeros(size));
    const Buffer rounds = gpu.zeros(1);
    Scheme scheme(gpu.device);
    const auto scan_and_swap = [&](const Repeat&) {
        ok(algo::inclusive_scan(scheme, words(pair.current()), pair.next()));
        scheme.swap(pair);
    };
    scheme.repeat(2, scan_and_swap);
    scheme.repeat(GpuCount(rounds, 0, 4), scan_and_swap);
    ok(algo::sort(scheme, words(pair.current()), pair.next()));
    scheme.swap(pair);
    for (const std::uint32_t count : {1U, 0U, 4U, 2U}) {
        ok(rounds.write(Words{count}));
        ok(scheme.submit());
        for (std::uint32_t round = 0; round < 2 + count; ++round) {
            std::partial_sum(expected.begin(), expected.end(), expected.begin());
        }
        std::ranges::sort(expected);
        CHECK(ok(pair.buffer().read<std::uint32_t>()) == expected);
    }
    ok(pair.buffer().set_size(8));
    CHECK_FALSE(scheme.submit());
}

GPU_TEST("a side of a pair that an algorithm cannot use is refused") {
    using enum ErrorCode;
    const Buffer first = gpu.zeros(100);
    const PingPong pair(first, gpu.zeros(100));
    Scheme scheme(gpu.device);
    const auto sort = [&](const Resource& keys, const algo::Array& to) { return algo::sort(scheme, words(keys), to); };
    refused(algo::sort(gpu.device, words(pair.current()), pair.next()), invalid_argument, {"PingPong::buffer"});
    refused(sort(pair.next(), pair.next()), invalid_argument, {"overlaps"});
    refused(sort(pair.next(), first), invalid_argument, {"overlaps"});
    refused(sort(pair.current(), PingPong(gpu.zeros(100), first).current()), invalid_argument, {"overlaps"});
    const PingPong doubled(first, first);
    refused(sort(doubled.current(), doubled.next()), invalid_argument, {"overlaps"});
    refused(sort(PingPong(first, gpu.zeros(99)).current(), gpu.zeros(100)), invalid_argument, {"400 and 396 bytes"});
    refused(sort(PingPong(first, gpu.zeros<double>(50)).current(), gpu.zeros(100)), stride_mismatch, {"4 and 8"});
    refused(sort(first, pair.next()), invalid_argument, {"operand keys", "no side of a pair"});
    refused(sort(pair.next(), PingPong(gpu.zeros(100), gpu.zeros(100, {.kind = BufferKind::broadcast})).current()),
            type_mismatch, {"read-only"});
    refused(sort(ok(PingPong::create_textures(gpu.device, {.size = {10, 10}})).current(), first), type_mismatch,
            {"textures"});
    ok(sort(PingPong(scheme.transient<std::uint32_t>(100), gpu.zeros(100)).next(), pair.next()));
    ok(scheme.submit());
}

GPU_TEST("an algorithm's count gives the size of a dispatch, and its scratch memory is transient") {
    const ComputePipeline mark = ok(gpu.device.create_pipeline({R"(
        [shader("compute")] [numthreads(4, 1, 1)]
        void mark(uniform RWStructuredBuffer<uint> marks, uint3 id : SV_DispatchThreadID) { marks[id.x] = 1; })"}));
    const Buffer marks = gpu.zeros(12);
    Scheme scheme(gpu.device);
    const Transient count = scheme.transient<std::uint32_t>(1);
    ok(algo::unique(scheme, words(gpu.buffer(Words{1, 1, 2, 3, 4, 5, 5, 5, 5, 5, 5, 5})), gpu.zeros(12), count));
    scheme.node("mark", mark).bind("marks", marks).indirect_threads(count);
    ok(scheme.submit());
    CHECK(read(marks) == Words{1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0});

    // Each sort follows the one before it, so all of them can have the same scratch memory.
    constexpr std::uint32_t size = 100'000;
    const std::array sides{gpu.buffer(sequence(size)), gpu.zeros(size)};
    Scheme sorts(gpu.device);
    for (std::size_t i = 0; i < 4; ++i) {
        ok(algo::sort(sorts, words(sides.at(i % 2)), sides.at(1 - (i % 2)), {.descending = i % 2 == 0}));
    }
    ok(sorts.submit());
    CHECK(read(sides[0]) == sequence(size));
    CHECK(sorts.counters().transient_bytes >= 4 * size);
    CHECK(sorts.counters().transient_bytes < 2 * 4 * size);
}

SHADER_TEST("algorithms run in a group whose rounds the GPU counts") {
    const std::uint32_t size = several_tiles(gpu);
    const std::array sides{gpu.buffer(Words(size, 1)), gpu.zeros(size)};
    Scheme scheme(gpu.device);
    const Buffer rounds = gpu.buffer(Words{1});
    scheme.repeat(GpuCount(rounds, 0, 2), [&](const Repeat& /*round*/) {
        ok(algo::inclusive_scan(scheme, words(sides[0]), sides[1]));
        ok(algo::exclusive_scan(scheme, words(sides[1]), sides[0]));
    });
    ok(scheme.submit());
    CHECK(read(sides[1]) == sequence(size, 1));
    CHECK(read(sides[0]).back() == static_cast<std::uint32_t>(std::uint64_t{size} * (size - 1) / 2));
}

GPU_TEST("the offsets of runs are the segments of a reduction by key") {
    struct Bounds {
        std::array<float, 3> low;
        std::array<float, 3> high;
    };
    const auto point = [](float x) { return Bounds{{x, -x, 1}, {x, -x, 1}}; };
    const Buffer bounds = poisoned<Bounds>(gpu, 5);
    Scheme scheme(gpu.device);
    const Transient offsets = scheme.transient<std::uint32_t>(6);
    const Transient key_count = scheme.transient<std::uint32_t>(1);
    ok(algo::unique(scheme, words(gpu.buffer(Words{4, 4, 4, 9, 9})), gpu.zeros(5), key_count, {.offsets = offsets}));
    ok(algo::reduce(scheme, {gpu.buffer(std::vector{point(2), point(7), point(1), point(5), point(3)}), "Bounds"},
                    bounds, {.segments = {{offsets, {key_count}}}}, {.shader = {{R"(
        import ingot;
        struct Bounds : IMonoid {
            float3 low;
            float3 high;
            static Bounds identity() { return { float3(float.maxValue), float3(-float.maxValue) }; }
            Bounds combine(Bounds later) { return { min(low, later.low), max(high, later.high) }; }
        })"}}}));
    ok(scheme.submit());
    expect_start(bounds, std::vector<Bounds>{{{1, -7, 1}, {7, -1, 1}}, {{3, -5, 1}, {5, -3, 1}}});
}

GPU_TEST("algorithms take views at any element, and tensors, which they follow") {
    const Buffer memory = gpu.buffer(sequence(2001));
    ok(algo::inclusive_scan(gpu.device, words(ok(memory.view({4, 4000}))), ok(memory.view({4004, 4000}))));
    CHECK(read(memory)[1000] == 1000);
    CHECK(read(memory)[2000] == 500'500);

    const Tensor rows = ok(Tensor::from(gpu.device, std::vector<float>{3, -1, 2, 9, 8, 7}, {2, 3}));
    const Tensor sorted = ok(Tensor::zeros(gpu.device, DType::f32, {3}));
    const SliceOffset row;
    Scheme scheme(gpu.device);
    const Tensor order = ok(Tensor::transient(scheme, DType::u32, {3}));
    ok(algo::sort(scheme, ok(rows.slice(0, row, 1)), sorted));
    ok(algo::sort_indices(scheme, ok(rows.slice(0, row, 1)), order));
    const Withdrawal indices = scheme.withdraw(order);
    CHECK(ok(indices.claim(ok(scheme.submit())).read<std::uint32_t>()) == Words{1, 2, 0});
    CHECK(ok(sorted.read<float>()) == std::vector<float>{-1, 2, 3});
    ok(row.set(1));
    ok(scheme.submit());
    CHECK(ok(sorted.read<float>()) == std::vector<float>{7, 8, 9});

    const Tensor flags = ok(Tensor::from(gpu.device, std::array{true, false, true}, {3}));
    const Tensor count = ok(Tensor::zeros(gpu.device, DType::u32, {}));
    const Tensor kept = ok(Tensor::zeros(gpu.device, DType::bf16, {3}));
    ok(algo::select(gpu.device, ok(ops::cast(sorted, DType::bf16)), kept, count, {flags}));
    CHECK(ok(ok(ops::cast(kept, DType::f32)).read<float>()) == std::vector<float>{7, 9, 0});
    CHECK(ok(count.read<std::uint32_t>()) == Words{2});
}

GPU_TEST("an algorithm in a scheme is refused while a slice is shorter than it was, and writes nothing") {
    const Tensor input = ok(Tensor::from(gpu.device, sequence(8, 1), {8}));
    const Tensor output = ok(Tensor::zeros(gpu.device, DType::u32, {8}));
    const SliceOffset start;
    const SliceLength length(4);
    Scheme scheme(gpu.device);
    ok(algo::inclusive_scan(scheme, ok(input.slice(0, start, length)), ok(output.slice(0, start, length))));
    ok(length.set(1));
    ok(start.set(3));
    for (int attempt = 0; attempt < 2; ++attempt) {
        refused(scheme.submit(), ErrorCode::out_of_range, {"had 4 elements", "only 1"});
    }
    ok(length.set(4));
    ok(scheme.submit());
    CHECK(ok(output.read<std::uint32_t>()) == Words{0, 0, 0, 4, 9, 15, 22, 0});
}

GPU_TEST("an algorithm in a scheme is refused while a view is shorter than it was") {
    const Buffer input = ok(gpu.buffer(sequence(16, 1)).view({.size = 16}));
    Scheme scheme(gpu.device);
    const Transient output = scheme.transient<std::uint32_t>(16).view({.offset = 16, .size = 16});
    ok(algo::inclusive_scan(scheme, words(input), output));
    const Withdrawal sums = scheme.withdraw(output);
    const auto is_refused_until = [&](const auto& resize) {
        resize(8);
        refused(scheme.submit(), ErrorCode::out_of_range, {"inclusive_scan", "16 bytes", "only 8"});
        resize(16);
        CHECK(ok(sums.claim(ok(scheme.submit())).read<std::uint32_t>()) == Words{1, 3, 6, 10});
    };
    for (int turn = 0; turn < 2; ++turn) {
        is_refused_until([&](std::uint64_t size) { ok(input.set_size(size)); });
        is_refused_until([&](std::uint64_t size) { output.resize(size); });
    }
}

GPU_TEST("a type reinterprets a tensor, and bf16 passes for no other type") {
    const Tensor bits = ok(Tensor::from(gpu.device, Words{0x3f800000, 0x40000000}, {2}));
    const Tensor sums = ok(Tensor::zeros(gpu.device, DType::f32, {2}));
    ok(algo::inclusive_scan(gpu.device, algo::as<float>(bits), sums));
    CHECK(ok(sums.read<float>()) == std::vector<float>{1, 3});
    Scheme scheme(gpu.device);
    ok(algo::exclusive_scan(scheme, algo::as<float>(bits), sums));
    ok(scheme.submit());
    CHECK(ok(sums.read<float>()) == std::vector<float>{0, 1});

    const auto zeros = [&](DType type) { return ok(Tensor::zeros(gpu.device, type, {2})); };
    const auto select = [&](DType input, DType output, DType count, DType flags) {
        return algo::select(gpu.device, zeros(input), zeros(output), zeros(count), {zeros(flags)});
    };
    using enum DType;
    refused(select(f16, bf16, u32, u8), ErrorCode::type_mismatch, {"operand output", "holds bf16"});
    refused(select(bf16, f16, u32, u8), ErrorCode::type_mismatch, {"operand output", "must hold bf16"});
    refused(select(f32, f32, bf16, u8), ErrorCode::type_mismatch, {"output_count", "bf16"});
    refused(select(f32, f32, u32, bf16), ErrorCode::type_mismatch, {"operand flags", "integers"});
}

GPU_TEST("threads can run algorithms at once, on one context or on several") {
    std::vector<Buffer> outputs;
    std::vector<Result<void>> results(4);
    const Buffer input = gpu.buffer(sequence(5000));
    const Context other = ok(gpu.device.create_context());
    std::ranges::generate_n(std::back_inserter(outputs), 4, [&] { return poisoned(gpu, 5000); });
    {
        std::vector<std::jthread> threads;
        threads.reserve(outputs.size());
        for (std::uint32_t i = 0; i < outputs.size(); ++i) {
            threads.emplace_back([&, i] {
                for (std::uint32_t round = 0; round < 10 && results[i]; ++round) {
                    results[i] = algo::sort(
                        gpu.device, words(input), outputs[i], {.descending = true},
                        {.count = 4000 + (round * 100) + i, .context = i % 2 == 0 ? other : gpu.device.context()});
                    results[i] = results[i] && round == 5 ? algo::trim(gpu.device) : results[i];
                }
            });
        }
    }
    for (std::uint32_t i = 0; i < outputs.size(); ++i) {
        ok(results[i]);
        expect_start(outputs[i], sequence(4900 + i, 4899 + i, UINT32_MAX));
    }
    ok(gpu.device.wait_idle());
    const std::uint64_t live = ok(gpu.device.memory_stats()).device.live;
    ok(algo::trim(gpu.device));
    CHECK(ok(gpu.device.memory_stats()).device.live < live);
}

GPU_TEST("mismatched types and lengths are refused with the operand's name") {
    using enum ErrorCode;
    const Device& device = gpu.device;
    const Buffer input = gpu.zeros(100, {.name = "depths"});
    const Buffer output = poisoned(gpu, 100);
    const Buffer shorter = gpu.zeros(99, {.name = "short"});
    const Buffer count = gpu.zeros(1);
    refused(algo::sort(device, input, output), type_mismatch, {"sort: operand keys (\"depths\")", "as<T>"});
    refused(algo::sort(device, algo::as<double>(input), output), stride_mismatch, {"operand keys", "8 bytes"});
    refused(algo::sort(device, algo::as<float>(input), words(output), {}, {.name = "by depth"}), type_mismatch,
            {"by depth: operand sorted_keys holds uint, but it must hold float"});
    refused(algo::sort_pairs(device, words(input), shorter, output, gpu.zeros(100)), invalid_argument,
            {"operand values (\"short\") has 99 elements", "100 keys"});
    refused(algo::sort_indices(device, words(input), gpu.zeros<std::uint64_t>(100)), stride_mismatch,
            {"operand indices"});
    refused(algo::sort(device, algo::as<std::uint16_t>(gpu.zeros<std::uint16_t>(9)), output), type_mismatch,
            {"operand keys", "32 or 64 bits"});
    refused(algo::sort(device, words(input), output, {.end_bit = 33}), out_of_range, {"33", "32 bits"});
    refused(algo::inclusive_scan(device, words(shorter), output), invalid_argument, {"operand output has 100", "99"});
    refused(algo::inclusive_scan(device, words(input), shorter, {}, {.count = {count}}), invalid_argument,
            {"operand output", "at least 100"});
    refused(algo::inclusive_scan(device, words(input), output, {}, {.count = {count, 101}}), out_of_range,
            {"operand input", "up to 101"});
    refused(algo::inclusive_scan(device, words(input), output, {}, {.count = {algo::Counter{count, 4}}}), out_of_range,
            {"operand count", "offset 4"});
    refused(algo::reduce(device, words(input), count, {.positions = gpu.zeros(1)}), invalid_argument, {"min or max"});
    refused(algo::reduce(device, words(input), count, {.segments = {{gpu.zeros(0)}}}), invalid_argument,
            {"operand offsets is empty"});
    refused(algo::reduce(device, words(input), count, {.segments = {{gpu.zeros(3)}}}), invalid_argument,
            {"operand output", "2 segments"});
    refused(algo::select(device, input, output, count, {shorter}), invalid_argument, {"operand flags"});
    refused(algo::select(device, input, output, count, {algo::as<float>(input)}), type_mismatch, {"operand flags"});
    refused(algo::select(device, input, output, algo::as<float>(count), {input}), type_mismatch,
            {"operand output_count"});
    refused(algo::select(device, input, output, {input, 2}, {input}), misaligned, {"operand output_count"});
    refused(algo::select(device, input, output, count, {}), invalid_argument, {"either flags or a predicate"});
    refused(algo::unique(device, words(input), output, count, {.offsets = gpu.zeros(100)}), invalid_argument,
            {"operand offsets", "101"});
    refused(algo::lower_bound(device, words(input), algo::as<int>(input), output), type_mismatch, {"operand keys"});
    refused(algo::histogram(device, words(input), output, {.width = 0}), invalid_argument, {"width above zero"});
    refused(algo::histogram(device, words(input), output, {.low = -0.5}), type_mismatch, {"low end", "uint"});
    refused(algo::histogram(device, words(input), gpu.zeros(0)), invalid_argument, {"operand output is empty"});
    refused(algo::sort(device, words(ok(input.view({2, 40, any_stride}))), output), misaligned, {"operand keys"});
    refused(algo::sort(device, words(ok(input.view({0, 41, any_stride}))), output), stride_mismatch, {"41 bytes"});
    refused(algo::sort(device, words(input), output, {}, {.simulation = {.wave_size = 3}}), invalid_argument, {"3"});
    expect_start(output, Words{});
}

GPU_TEST("memory that an algorithm cannot use is refused with the operand's name") {
    using enum ErrorCode;
    const Buffer input = gpu.zeros(100);
    const Device other = gpu.another_device();
    Scheme scheme(gpu.device);
    const auto sort = [&](const algo::Array& keys, const algo::Array& output) {
        return algo::sort(gpu.device, keys, output);
    };
    refused(sort(words(input), ok(other.create_buffer<int>(100))), wrong_device, {"operand sorted_keys"});
    refused(sort(words(input), scheme.transient<int>(100)), invalid_argument, {"operand sorted_keys", "scheme"});
    refused(algo::sort(scheme, words(input), scheme.transient<double>(50, {.name = "wide"})), stride_mismatch,
            {"operand sorted_keys (\"wide\")"});
    refused(sort(words(input), gpu.zeros(100, {.kind = BufferKind::broadcast})), type_mismatch, {"read-only"});
    refused(sort(ok(Tensor::zeros(Place::host(), DType::u32, {100})), input), wrong_device, {"operand keys", "host"});
    refused(sort(ok(ok(Tensor::zeros(gpu.device, DType::u32, {50, 2})).permute({1, 0})), input), invalid_argument,
            {"operand keys", "not contiguous"});
    refused(sort(ok(Tensor::zeros(gpu.device, DType::bf16, {100})), input), type_mismatch, {"operand keys", "bf16"});
    refused(algo::sort(gpu.device, words(input), gpu.zeros(100), {}, {.context = other.context()}), wrong_device);
    refused(algo::sort(scheme, words(scheme.transient<int>(algo::max_elements + 1)), input), limit_exceeded,
            {"operand keys"});

    // The kernels trust the lengths that the call saw.
    const Transient output = scheme.transient<std::uint32_t>(100, {.name = "sums"});
    ok(algo::inclusive_scan(scheme, words(input), output));
    ok(scheme.submit());
    output.resize(4);
    refused(scheme.submit(), out_of_range, {"sums"});
    output.resize(400);
    ok(input.set_size(4));
    refused(scheme.submit(), out_of_range, {"inclusive_scan"});
}

GPU_TEST("an output that overlaps another operand is refused, and adds no node") {
    using enum ErrorCode;
    const Buffer memory = gpu.zeros(200);
    const Buffer first = ok(memory.view({0, 400}));
    const Buffer middle = ok(memory.view({396, 400}));
    const Buffer other = gpu.zeros(100);
    refused(algo::inclusive_scan(gpu.device, words(first), first), invalid_argument,
            {"operand output overlaps operand input"});
    refused(algo::sort(gpu.device, words(first), middle), invalid_argument, {"sorted_keys overlaps operand keys"});
    refused(algo::sort_pairs(gpu.device, words(other), other, first, middle), invalid_argument,
            {"sorted_keys overlaps operand sorted_values"});
    refused(algo::unique(gpu.device, words(other), first, {memory, 396}), invalid_argument, {"output_count"});
    refused(algo::unique(gpu.device, words(other), first, {memory, 400}, {}, {.count = {algo::Counter{memory, 400}}}),
            invalid_argument, {"output_count overlaps operand count"});

    Scheme scheme(gpu.device);
    const std::string empty = ok(scheme.graphviz());
    const Transient transient = scheme.transient<std::uint32_t>(199);
    refused(algo::sort(scheme, words(transient.view({0, 400})), transient.view({396, 400})), invalid_argument,
            {"overlaps"});
    CHECK(ok(scheme.graphviz()) == empty);
}

GPU_TEST("mistakes in the user's shader and arguments are named") {
    using enum ErrorCode;
    const Buffer input = gpu.zeros(4);
    Scheme scheme(gpu.device);
    const auto select = [&](const std::string& predicate, const std::string& source,
                            const std::vector<algo::Argument>& arguments = {}) {
        return algo::select(scheme, words(input), gpu.zeros(4), gpu.zeros(1), {.predicate = predicate},
                            {.shader = {{source, "mine.slang"}}, .arguments = arguments});
    };
    const std::string above = "uniform uint low; bool above(uint x) { return x > low; }";
    refused(select("above", "\n\nbool above(uint x) { return y; }"), compile_failed, {"mine.slang:3"});
    refused(select("below", above), compile_failed, {"below"});
    refused(select("true; } bool f(uint x) { return above", above), invalid_argument, {"must be a name"});
    refused(select("above", above), missing_binding, {"\"low\""});
    refused(select("above", above, {{"high", 1}}), extra_binding, {"\"high\""});
    refused(select("above", above, {{"low", -1}}), type_mismatch, {"\"low\""});

    const algo::Options options{.shader = {{"struct Pair { uint a, b; }; Pair same(Pair p) { return p; }"}}};
    const algo::Array pairs{gpu.zeros<std::uint64_t>(4), "Pair"};
    const Buffer output = gpu.zeros<std::uint64_t>(4);
    refused(algo::sort(scheme, pairs, output), compile_failed, {"operand keys", "\"Pair\""});
    refused(algo::sort(scheme, {output, "Pair; //"}, output), invalid_argument, {"must be a name"});
    refused(algo::sort(scheme, pairs, output, {}, options), type_mismatch, {"operand keys", "key function"});
    refused(algo::sort(scheme, pairs, output, {.key = "same"}, options), compile_failed, {"return a number"});
    refused(algo::sort(scheme, words(input), gpu.zeros(4), {.key = "same"}), invalid_argument, {"no shader"});
    refused(algo::inclusive_scan(scheme, pairs, output, {}, options), compile_failed, {"IMonoid"});
    refused(algo::inclusive_scan(scheme, pairs, output, {algo::Operator::min}, options), type_mismatch, {"IMonoid"});
}

GPU_TEST("an operation follows the constants and the layout of the user's shader") {
    const std::string source = R"(
        extern static const float low;
        struct Point { float3 at; };
        bool is_high(Point point) { return point.at.y >= low; }
        float height(Point point) { return point.at.y; })";
    std::vector<float> floats(24);
    std::iota(floats.begin(), floats.end(), 0.F);
    const Buffer input = ok(gpu.device.create_buffer({.size = 96}));
    ok(input.write(floats));
    const auto chosen = [&](float low, DataLayout layout) {
        const algo::Options options{.shader = {{source, "a.slang", {.layout = layout, .constants = {{"low", low}}}}}};
        const Buffer kept = ok(gpu.device.create_buffer({.size = 96}));
        const Buffer sorted = ok(gpu.device.create_buffer({.size = 96}));
        ok(algo::select(gpu.device, {input, "Point"}, kept, gpu.zeros(1), {.predicate = "is_high"}, options));
        ok(algo::sort(gpu.device, {input, "Point"}, sorted, {.descending = true, .key = "height"}, options));
        return std::vector{read<float>(kept)[0], read<float>(sorted)[0]};
    };
    CHECK(chosen(6, DataLayout::c) == std::vector<float>{6, 21});
    CHECK(chosen(8, DataLayout::c) == std::vector<float>{9, 21});
    CHECK(chosen(8, DataLayout::std430) == std::vector<float>{8, 20});
}

GPU_TEST("the user's shader can be a module that imports others and has entry points") {
    const TemporaryFolder folder;
    folder.write("rules.slang", "module rules; public bool is_round(uint x) { return x % STEP == 0; }");
    const std::filesystem::path path = folder.write("my \"main\".slang",
                                                    "\xef\xbb\xbf"
                                                    R"(module main;
        import ingot;
        import rules;
        RWTexture2D<float4> picture;
        public bool keeps(uint x) { return is_round(x + STEP); }
        [ingot_compute] [numthreads(8, 8, 1)] void draw(ThreadId id) { picture[id.xy] = 1; })");
    const Buffer output = poisoned(gpu, 30);
    ok(algo::select(gpu.device, words(gpu.buffer(sequence(30))), output, gpu.zeros(1), {.predicate = "keeps"},
                    {.shader = ok(read_shader(path, {.defines = {{"STEP", "10"}}}))}));
    expect_start(output, Words{0, 10, 20});
}

}  // namespace
}  // namespace ingot::test::algorithms_operands
