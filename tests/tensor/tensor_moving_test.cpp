// Slices whose length moves, and slices whose start the GPU reads.
#include "tests/support/tensors.hpp"

#include <ingot/tensor_exchange.hpp>

namespace ingot::test::tensor_moving_test {
namespace {

/// Causal attention over the rows of `x`, with a residual, and some reductions over the rows.
std::vector<Tensor> attention_over(const Tensor& x, const Tensor& positions, const Tensor& weights,
                                   const ops::Options& options) {
    const std::uint64_t rows = x.shape()[0];
    const Tensor projected = ok(ops::linear(x, weights, {.rms_norm = ops::Norm(), .residual = x}, options));
    const Tensor heads = ok(ok(projected.reshape({rows, 2, 12})).permute({1, 0, 2}));
    const Tensor scores = ok(ops::einsum("hqd,hkd->hqk", {heads, heads}, options));
    const Tensor is_earlier = ok(ops::less_equal(positions, ok(positions.reshape({rows, 1})), options));
    const Tensor shares = ok(ops::softmax(
        ok(ops::where(is_earlier, ok(ops::multiply(scores, 0.01, options)), -INFINITY, options)), -1, options));
    return {ok(ops::matmul(shares, heads, options)), ok(ops::copy(ok(x.permute({1, 0})), options)),
            ok(ops::sum(x, {.axes = Axes{0}}, options)), ok(ops::argmax(x, 0, options)),
            ok(ops::gather(x, 0, ok(ops::subtract(-1, positions, options)), options))};
}

GPU_TEST("tensor: one recording follows every length of its slices, with no new plan") {
    RandomTensors random(gpu.device, 1);
    const Tensor all = random.make(DType::f32, {150, 24});
    const Tensor weights = random.make(DType::bf16, {24, 24});
    const Tensor positions = counting(gpu.device, DType::i32, {150});
    const SliceOffset start;
    const SliceLength length;
    const Tensor x = ok(all.slice(0, start, length));
    Scheme scheme{gpu.device};
    const std::vector<Tensor> results =
        attention_over(x, ok(positions.slice(0, 0, length)), weights, {.scheme = scheme});
    const Withdrawal withdrawn = scheme.withdraw(results.back());
    const std::uint64_t plans = ok(ops::counters(gpu.device)).plans_made;
    for (const auto& [first, count] : {std::pair{0U, 1U}, {0, 150}, {0, 2}, {7, 67}, {149, 1}, {3, 32}}) {
        INFO(count, " rows from ", first);
        ok(length.set(1));
        ok(start.set(first));
        ok(length.set(count));
        CHECK(ok(withdrawn.claim(ok(scheme.submit())).read<float>()).size() == 24 * count);
        const std::vector<Tensor> expected = attention_over(ok(x.to(Place::host())), counting({}, DType::i32, {count}),
                                                            ok(weights.to(Place::host())), {});
        for (std::size_t i = 0; i < results.size(); ++i) {
            REQUIRE(results[i].shape() == expected[i].shape());
            check_near(reals(results[i]), reals(expected[i]), 1e-4);
        }
    }
    CHECK(scheme.counters().recordings == 1);
    CHECK(ok(ops::counters(gpu.device)).plans_made == plans);
}

GPU_TEST("tensor: a long sum and a scatter follow a length, and touch nothing past it") {
    const SliceLength length(5);
    const Tensor numbers = counting(gpu.device, DType::i32, {200000});
    const Tensor head = ok(numbers.slice(0, 0, length));
    const Tensor target = ok(Tensor::zeros(gpu.device, DType::i32, {200000}));
    const Tensor doubled = ok(Tensor::zeros(gpu.device, DType::i32, {200000}));
    Scheme scheme{gpu.device};
    const Tensor sum = ok(ops::sum(head, {}, {.scheme = scheme}));
    const Tensor last = ok(ops::argmax(head, 0, {.scheme = scheme}));
    ok(ops::scatter(target, 0, head, head, {.scheme = scheme}));
    ok(ops::multiply(head, 2, {.out = ok(doubled.slice(0, 0, length)), .scheme = scheme}));
    for (const double count : {5, 70001, 200000}) {
        ok(length.set(static_cast<std::uint64_t>(count)));
        ok(scheme.submit());
        CHECK(reals(sum) == Reals{count * (count - 1) / 2});
        CHECK(reals(last) == Reals{count - 1});
        CHECK(reals(ok(ops::sum(target))) == reals(sum));
        CHECK(reals(ok(ops::sum(doubled))) == Reals{count * (count - 1)});
    }
}

GPU_TEST("tensor: fused operations follow a length and a start") {
    const SliceOffset start;
    const SliceLength length(4096);
    const Tensor numbers = counting(gpu.device, DType::f32, {5000});
    const Tensor x = ok(numbers.slice(0, start, length));
    Scheme scheme{gpu.device};
    const Tensor between = ok(ok(Tensor::transient(scheme, DType::f32, {5000})).slice(0, 0, length));
    ok(ops::multiply(x, 2, {.out = between, .scheme = scheme}));
    const Tensor result = ok(ops::subtract(between, x, {.scheme = scheme}));
    for (const auto& [first, count] : {std::pair{0U, 4096U}, {1, 7}, {1, 4999}, {0, 1025}}) {
        ok(start.set(first));
        ok(length.set(count));
        for (const bool waits : {false, true}) {
            ok(ops::fill(result, -1));
            ok(waits ? scheme.wait_for_fusion() : Result<void>());
            ok(scheme.submit());
            CHECK(reals(result) == reals(x));
        }
    }
}

GPU_TEST("tensor: outside a scheme, a length that is 1 for now broadcasts") {
    const SliceLength one(1);
    for (const Place& place : {Place::host(), Place(gpu.device)}) {
        const Tensor rows = ok(Tensor::from(place, std::vector<float>{1, 2, 10, 20, 100, 200}, {3, 2}));
        const Tensor first = ok(rows.slice(0, 0, one));
        const Tensor zeros = ok(Tensor::zeros(place, DType::f32, {3, 2}));
        CHECK(reals(ok(ops::add(zeros, first))) == Reals{1, 2, 1, 2, 1, 2});
        CHECK(reals(ok(ops::matmul(ok(first.reshape({1, 1, 2})), ok(rows.reshape({3, 2, 1}))))) == Reals{5, 50, 500});
        ok(ops::scatter(zeros, 0, ok(Tensor::from(place, std::array{2, 0}, {2})), first));
        CHECK(reals(zeros) == Reals{1, 2, 0, 0, 1, 2});
    }
}

GPU_TEST("tensor: a length that would go wrong is refused, and stays as it was") {
    const Tensor line = counting(gpu.device, DType::f32, {10}, "line");
    const SliceLength length(2);
    const Tensor head = ok(line.slice(0, 0, length));
    const Tensor tail = ok(line.slice(0, 4, length));
    refused(length.set(7), ErrorCode::out_of_range, {"line", "7 indices from 4"});
    refused(length.set(0), ErrorCode::out_of_range, {"at least 1"});
    Scheme scheme{gpu.device};
    ok(ops::copy(head, {.out = tail, .scheme = scheme}));
    refused(length.set(5), ErrorCode::invalid_argument, {"copy", "overlaps"});
    CHECK((length.value() == 2 && head.shape() == Shape{2} && tail.count() == 2));

    const Tensor pair = counting(gpu.device, DType::f32, {2});
    CHECK(reals(ok(ops::add(tail, pair))) == Reals{4, 6});
    refused(ops::add(head, pair, {.scheme = scheme}), ErrorCode::invalid_argument, {"one SliceLength"});
    refused(ops::copy(head, {.out = pair, .scheme = scheme}), ErrorCode::invalid_argument,
            {"the output", "fixed length"});
    refused(head.select(0, 1), ErrorCode::invalid_argument, {"keep that axis whole"});
    refused(ok(counting(gpu.device, DType::f32, {4, 3}).slice(0, 0, length)).reshape({6}), ErrorCode::invalid_argument,
            {"keep that axis whole"});
}

GPU_TEST("tensor: a length of 1 is not taken for a fixed axis") {
    const SliceLength rows;
    const SliceLength columns;
    const Tensor block = ok(ok(counting(gpu.device, DType::f32, {1, 2, 3}).slice(1, 0, rows)).slice(2, 0, columns));
    const Tensor matrix = ok(block.reshape({1, 1}));
    Scheme scheme{gpu.device};
    refused(ops::matmul(matrix, counting(gpu.device, DType::f32, {1, 2}), {.scheme = scheme}),
            ErrorCode::invalid_argument, {"moves in only one operand"});
    ok(rows.set(2));
    ok(columns.set(2));
    CHECK(reals(matrix) == Reals{0, 1, 3, 4});
    const Tensor row = counting(gpu.device, DType::f32, {1, 2});
    CHECK(reals(ok(ops::concatenate({row, row}, 0, {.out = matrix}))) == Reals{0, 1, 0, 1});
}

GPU_TEST("tensor: no slice can move onto the output of an operation that would then race with itself") {
    const Tensor grid = counting(gpu.device, DType::f32, {8, 4});
    const Tensor top = ok(grid.slice(0, 0, 4));
    const std::vector<std::function<Result<Tensor>(const Tensor&, const ops::Options&)>> operations{
        [](const Tensor& x, const ops::Options& options) { return ops::einsum("ij->ji", {x}, options); },
        [&](const Tensor& x, const ops::Options& options) {
            return ops::concatenate({counting(gpu.device, DType::f32, {2, 4}), ok(x.slice(0, 0, 2))}, 0, options);
        },
        [&](const Tensor& x, const ops::Options& options) {
            return ops::linear(x, counting(gpu.device, DType::f32, {4, 4}), {.activation = ops::Activation::relu},
                               options);
        }};
    for (const auto& operation : operations) {
        const SliceOffset start(4);
        Scheme scheme{gpu.device};
        ok(operation(ok(grid.slice(0, start, 4)), {.out = top, .scheme = scheme}));
        refused(start.set(0), ErrorCode::invalid_argument, {"overlaps"});
    }
}

GPU_TEST("tensor: a slice starts where the GPU says, and off its axis it reads zeros and writes nothing") {
    for (const DType type : {DType::i32, DType::i64}) {
        RandomTensors random(gpu.device, 2);
        const Tensor position = tensor_of(gpu.device, type, {1}, {-1});
        const Tensor source = random.make(DType::f32, {3, 128});
        const Tensor weights = random.make(DType::f16, {8, 128});
        const Tensor whole = ok(Tensor::zeros(gpu.device, DType::f32, {5, 8}));
        const Tensor cache = ok(whole.slice(0, 1, 3));
        const Tensor row = ok(source.slice(0, position, 1));
        Scheme scheme{gpu.device};
        ok(ops::linear(row, weights, {}, {.out = ok(cache.slice(0, position, 1)), .scheme = scheme}));
        const Tensor total = ok(ops::sum(ok(ops::abs(row, {.scheme = scheme})), {}, {.scheme = scheme}));
        ok(ops::add(position, 1, {.out = position, .scheme = scheme}));
        for (int at = -1; at < 5; ++at) {
            const Reals seen = reals(row);
            CHECK(seen ==
                  (at >= 0 && at < 3 ? reals(ok(source.select(0, static_cast<std::uint64_t>(at)))) : Reals(128, 0)));
            CHECK(ok(row.at<float>({0, 5})) == seen[5]);
            ok(scheme.submit());
            CHECK((reals(total)[0] != 0) == (at >= 0 && at < 3));
        }
        CHECK(scheme.counters().replays == 5);
        check_close(cache, reference_einsum({"rk", "nk"}, "rn", {source, weights}));
        CHECK(reals(ok(whole.slice(0, 0, 2, 4))) == Reals(16, 0));
    }
}

GPU_TEST("tensor: a start that the GPU reads is refused wherever it could go wrong") {
    const Tensor line = counting(gpu.device, DType::i32, {8});
    const Tensor start = tensor_of(gpu.device, DType::u32, {}, {2});
    const Tensor window = ok(line.slice(0, start, 2));
    ok(window.write(std::array{20, 30}));
    CHECK(reals(ok(ops::add(window, 1, {.out = window}))) == Reals{21, 31});
    CHECK(reals(line) == Reals{0, 1, 21, 31, 4, 5, 6, 7});
    CHECK(!window.is_contiguous());
    refused(window.buffer(), ErrorCode::type_mismatch, {"the GPU reads the start"});
    refused(ops::copy(ok(line.slice(0, 6, 2)), {.out = window}), ErrorCode::invalid_argument, {"overlaps"});
    refused(ops::fill(ok(line.slice(0, ok(line.select(0, 7)), 1)), 0), ErrorCode::invalid_argument,
            {"the start of the output"});
    refused(window.slice(0, start, 1), ErrorCode::unsupported, {"only one start"});
    refused(line.slice(0, line, 1), ErrorCode::type_mismatch, {"one element"});
    refused(line.slice(0, start, 9), ErrorCode::out_of_range, {"9 indices"});
    refused(line.slice(0, ok(start.to(Place::host())), 1), ErrorCode::wrong_device, {"host"});

    RandomTensors random(gpu.device, 3);
    const Tensor tall = random.make(DType::f16, {140, 128});
    const Tensor rows = ok(tall.slice(0, start, 136));
    check_close(ok(ops::contract(rows, "mk", tall, "nk", "mn")),
                reference_einsum({"mk", "nk"}, "mn", {ok(tall.slice(0, 2, 136)), tall}));
}

GPU_TEST("tensor: a withdrawal's length counts the rows of what it is bound to now") {
    const Buffer two = gpu.buffer(Words{2});
    const Buffer words = gpu.buffer(sequence(24));
    Scheme scheme{gpu.device};
    const Withdrawal rows = scheme.withdraw(counting(gpu.device, DType::u32, {8, 3}), GpuLength{two});
    const auto claimed = [&] { return ok(rows.claim(ok(scheme.submit())).read<std::uint32_t>()); };
    CHECK(claimed() == sequence(6));
    rows.bind(words);
    CHECK(claimed() == sequence(2));
    rows.bind(counting(gpu.device, DType::u32, {6, 4}));
    CHECK(claimed() == sequence(8));
}

}  // namespace
}  // namespace ingot::test::tensor_moving_test
