// Transients as views, as sides of pairs, and behind tensors.
#include "tests/support/scheme_steps.hpp"
#include "tests/support/tensors.hpp"

namespace ingot::test::scheme_transient_test {
namespace {

template <class T = std::uint32_t>
std::vector<T> fetch(Scheme& scheme, const Withdrawal& withdrawal) {
    return ok(withdrawal.claim(ok(scheme.submit())).read<T>());
}

GPU_TEST("nodes on disjoint views of a transient run at once, and a view that overwrites part of it keeps the zeros") {
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const Buffer input = gpu.buffer(Words{1, 2});
    Scheme scheme{gpu.device};
    const Transient all = scheme.transient<std::uint32_t>(6);
    const Transient tail = all.view({8});
    Node first = add_step(scheme, assign, input, input, 0, 2).bind("output", all.view({0, 8}), Access::overwrite);
    add_step(scheme, gpu.load("scheme_steps.slang", "mix_handles"), input, tail.view({4, 8}), 10, 2);
    const Withdrawal result = scheme.withdraw(all);
    for (int i = 0; i < 2; ++i) {
        CHECK(fetch(scheme, result) == Words{6, 3, 0, 12, 11, 0});
    }
    CHECK(edges(scheme) == "0>1 0>2");

    first.bind("output", tail);
    CHECK(fetch(scheme, result) == Words{0, 0, 6, 105, 11, 0});
    CHECK(edges(scheme) == "0>1 1>2");

    result.bind(tail);
    all.resize<std::uint32_t>(8);
    CHECK(tail.size() == 24);
    CHECK(fetch(scheme, result) == Words{6, 105, 11, 0, 0, 0});
}

GPU_TEST("a view that overwrites all of a transient saves the zeros, and views share memory as their transients do") {
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const Buffer data = gpu.buffer(sequence(256));
    Scheme scheme{gpu.device};
    Words expected = sequence(256);
    for (std::uint32_t i = 0; i < 4; ++i) {
        const Transient view = scheme.transient<std::uint32_t>(256).view({});
        add_step(scheme, assign, data, view, i, 256).bind("output", view, Access::overwrite);
        scheme.copy("back", view.view({512}), 0, data, 0);
        const Words made = assigned(expected, i);
        std::copy(made.begin() + 128, made.end(), expected.begin());
    }
    run(scheme);
    CHECK(read(data) == expected);
    CHECK(scheme.counters().transient_bytes == 1024);
    CHECK_FALSE(contains(ok(scheme.graphviz()), "zero"));
}

GPU_TEST("a view that leaves its transient or its parent is refused until it fits") {
    Scheme scheme{gpu.device};
    const Transient all = scheme.transient({.size = 64, .name = "keys"});
    Node node = scheme.fill("fill", all.view({32, 64}), 1);
    refused(scheme.submit(), ErrorCode::out_of_range, {"node \"fill\"", "view \"keys\"", "only 64 bytes"});
    all.resize(96);
    run(scheme);
    all.resize(95);
    refused(scheme.submit(), ErrorCode::out_of_range, {"only 95 bytes"});
    for (const Transient& view : {all.view({0, 16}).view({8, 16}), all.view({0, 16}).view({20}), all.view({96}),
                                  all.view({8}).view({UINT64_MAX - 4, 8}), all.view({16, UINT64_MAX - 8})}) {
        node.bind("destination", view);
        refused(scheme.submit(), ErrorCode::out_of_range, {"view \"keys\""});
    }
    const Transient fixed = all.view({.size = 8, .has_fixed_size = true});
    node.bind("destination", fixed);
    run(scheme);
    fixed.resize(4);
    refused(scheme.submit(), ErrorCode::invalid_argument, {"fixed size"});
}

GPU_TEST("a pair with a transient starts alike in each submission, and its buffer carries the current data") {
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const Buffer state = gpu.buffer(sequence(100));
    const Buffer rounds = gpu.zeros(1);
    Scheme scheme{gpu.device};
    const Transient spare = scheme.transient<std::uint32_t>(100);
    const PingPong pair{state, spare};
    scheme.repeat(GpuCount{rounds, 0, 3}, [&](const Repeat&) {
        add_step(scheme, assign, pair.current(), pair.next(), 1, 100);
        scheme.swap(pair);
    });
    const Withdrawal current = scheme.withdraw(pair.current());
    Words expected = sequence(100);
    for (const std::uint32_t count : {3U, 2U, 0U, 1U}) {
        ok(rounds.write(Words{count}));
        for (std::uint32_t i = 0; i < count; ++i) {
            expected = assigned(expected, 1);
        }
        CHECK(fetch(scheme, current) == expected);
        CHECK(read(pair.buffer()) == expected);
    }
    CHECK(tally(scheme) == Words{1, 0, 3});

    Scheme uneven{gpu.device};
    uneven.swap(pair);
    spare.resize(4);
    refused(uneven.submit(), ErrorCode::unsupported, {"give the pair one size"});
    const Deposit deposit = uneven.deposit(pair.next());
    refused(deposit.write(Words{1}), ErrorCode::type_mismatch, {"transient"});
    CHECK(read(state) == expected);

    Scheme towards{gpu.device};
    const PingPong into_buffer{towards.transient<std::uint32_t>(100), state};
    add_step(towards, assign, into_buffer.current(), into_buffer.next(), 5, 100);
    towards.swap(into_buffer);
    run(towards);
    run(towards);
    CHECK(read(into_buffer.buffer()) == Words(100, 5));
}

GPU_TEST("tensors in transients go through operations, nodes and withdrawals, and share their memory") {
    const Tensor weights = tensor_of(gpu.device, DType::f32, {2, 2}, {0, 1, 2, 0});
    const Buffer rows = gpu.buffer(Words{2});
    Scheme scheme{gpu.device};
    Tensor state = counting(gpu.device, DType::f32, {64, 2});
    for (int layer = 0; layer < 6; ++layer) {
        const Tensor next = ok(Tensor::transient(scheme, DType::f32, {64, 2}));
        // A library's workspace would be one more transient.
        state = ok(ops::matmul(state, weights, {.out = next, .scheme = scheme, .max_workspace = 0}));
    }
    const Withdrawal result = scheme.withdraw(state, GpuLength{rows});
    for (int i = 0; i < 2; ++i) {
        CHECK(fetch<float>(scheme, result) == std::vector<float>{0, 8, 16, 24});
    }
    CHECK(scheme.counters().transient_bytes == 1024);
    CHECK_FALSE(contains(ok(scheme.graphviz()), "zero"));

    refused(state.read<float>(), ErrorCode::type_mismatch, {"in a transient"});
    refused(state.to(Place::host()), ErrorCode::type_mismatch, {"in a transient"});
    refused(state.buffer(), ErrorCode::type_mismatch, {"in a transient"});
    refused(state.write(std::vector<float>(128)), ErrorCode::type_mismatch, {"in a transient"});
    refused(ops::sum(state), ErrorCode::type_mismatch, {"add the operation to a scheme"});
    refused(weights.as_transient(), ErrorCode::type_mismatch, {"not in a transient"});
}

GPU_TEST("a slice of a tensor in a transient moves, starts as zeros, and is checked for overlap") {
    const ComputePipeline mix = gpu.load("steps.slang", "mix");
    const Buffer input = gpu.buffer(Words{1, 2});
    Scheme scheme{gpu.device};
    const Transient memory = scheme.transient<std::uint32_t>(7, {.name = "memory"});
    const Tensor table = ok(Tensor::wrap(gpu.device, memory.view({4}), DType::u32, {3, 2}));
    const SliceOffset position;
    const Tensor row = ok(table.slice(0, position, 1));
    add_step(scheme, mix, input, input, 0, 2).bind("output", row);
    ok(ops::add(table, table, {.out = table, .scheme = scheme}));
    const Withdrawal all = scheme.withdraw(memory);
    const Withdrawal part = scheme.withdraw(row);
    for (const std::uint32_t index : {0U, 2U, 2U, 1U}) {
        ok(position.set(index));
        const Submission submission = ok(scheme.submit());
        Words expected(7);
        expected[1 + (2 * index)] = 4;
        expected[2 + (2 * index)] = 2;
        CHECK(ok(all.claim(submission).read<std::uint32_t>()) == expected);
        CHECK(ok(part.claim(submission).read<std::uint32_t>()) == Words{4, 2});
    }
    CHECK(tally(scheme) == Words{1, 2, 1});

    const Tensor shifted = ok(Tensor::wrap(gpu.device, memory, DType::u32, {3, 2}));
    refused(ops::copy(table, {.out = shifted, .scheme = scheme}), ErrorCode::invalid_argument, {"overlaps"});
    refused(Tensor::wrap(gpu.device, memory, DType::u32, {8}), ErrorCode::out_of_range);
    refused(Tensor::wrap(gpu.device, memory.view({2}), DType::u32, {1}), ErrorCode::misaligned);
    memory.resize(8);
    refused(scheme.submit(), ErrorCode::out_of_range, {"\"memory\""});
}

}  // namespace
}  // namespace ingot::test::scheme_transient_test
