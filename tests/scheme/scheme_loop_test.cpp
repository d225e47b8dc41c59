// Groups with so many rounds that a backend skips whole stretches of them.
#include "examples/engine/headless_vulkan.hpp"
#include "tests/support/faulty_drivers.hpp"
#include "tests/support/scheme_steps.hpp"

#include <algorithm>

namespace ingot::test::scheme_loop_test {
namespace {

Words assigned_times(Words words, std::uint32_t salt, std::uint32_t rounds) {
    for (std::uint32_t round = 0; round < rounds; ++round) {
        words = assigned(words, salt);
    }
    return words;
}

CONDITION_TEST("a long group runs each count of rounds, and a patch leaves the frames in flight alone") {
    constexpr std::uint32_t most = 200;
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const Buffer count = gpu.zeros(1);
    Words expected = sequence(300);
    const PingPong pair(gpu.buffer(expected), gpu.zeros(300));
    const SchemeParameter salt(0U);
    Scheme scheme(gpu.device);
    const Deposit given = scheme.deposit(count);
    scheme.repeat(GpuCount(count, 0, most), [&](const Repeat& /*round*/) {
        add_step(scheme, assign, pair.current(), pair.next(), 0, 300).set("salt", salt);
        scheme.swap(pair);
    });
    const Withdrawal result = scheme.withdraw(pair.current());
    const Delay delay(gpu);
    std::vector<std::pair<Claim, Words>> frames;
    for (const std::uint32_t rounds :
         {200U, 0U, 1U, 2U, 3U, 9U, 10U, 11U, 50U, 51U, 199U, 1U, 201U, 0xffffffffU, 130U}) {
        if (frames.size() == 1) {
            delay.hold(gpu.device.context());
        }
        salt.set(rounds + 1);
        ok(given.write(Words{rounds}));
        expected = assigned_times(expected, rounds + 1, std::min(rounds, most));
        frames.emplace_back(ok(result.claim(ok(scheme.submit()))), expected);
    }
    for (auto& [claim, words] : frames) {
        CHECK(ok(claim.read<std::uint32_t>()) == words);
    }
    CHECK(tally(scheme) == Words{1, 14, 0});
}

CONDITION_TEST("long loops on flags and counts nest, and can be timed") {
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const ComputePipeline tick = ok(gpu.device.create_pipeline(
        {"RWStructuredBuffer<uint> left; [numthreads(1, 1, 1)] void main() { left[0] -= 1; }"}));
    const Buffer left = gpu.zeros(1);
    const Buffer log = gpu.zeros(1024);
    for (const bool timing : {false, true}) {
        Scheme scheme(gpu.device, {.timing = timing});
        scheme.repeat_while(GpuFlag(left), 20, [&](const Repeat& outer) {
            scheme.repeat(GpuCount(left, 0, 14), [&](const Repeat& inner) {
                add_note(scheme, note, log).set("major", outer.index()).set("minor", inner.index());
            });
            scheme.node("tick", tick).bind(left).groups(1);
        });
        add_note(scheme, note, log, 99, 99);
        for (const std::uint32_t start : {25U, 0U, 1U, 2U, 7U, 20U, 3U}) {
            Words expected;
            for (std::uint32_t outer = 0; outer < std::min(start, 20U); ++outer) {
                std::ranges::copy(sequence(std::min(start - outer, 14U), 100 * outer), std::back_inserter(expected));
            }
            expected.push_back(9999);
            ok(left.write(Words{start}));
            const Submission submission = ok(scheme.submit());
            CHECK(take_notes(log) == expected);
            if (timing) {
                const std::vector<NodeTime> times = ok(submission.timings());
                CHECK(std::ranges::all_of(times, [&](const NodeTime& each) { return each.start >= times[0].start; }));
            }
        }
    }
}

CONDITION_TEST("a group of large dispatches runs each count of rounds") {
    // On a CPU the large dispatches would take minutes.
    const std::uint32_t groups = gpu.device.adapter().type == AdapterType::cpu ? 4 : 60000;
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const Buffer count = gpu.zeros(1);
    Words expected = sequence(200);
    const PingPong pair(gpu.buffer(expected), gpu.zeros(200));
    Scheme scheme(gpu.device);
    scheme.repeat(GpuCount(count, 0, 24), [&](const Repeat& /*round*/) {
        add_step(scheme, assign, pair.current(), pair.next(), 5, 200).groups(groups);
        scheme.swap(pair);
    });
    for (std::uint32_t rounds = 25; rounds-- != 0;) {
        ok(count.write(Words{rounds}));
        run(scheme);
        expected = assigned_times(expected, 5, rounds);
        CHECK(read(pair.buffer()) == expected);
    }
}

CONDITION_TEST("a transient that skipped nodes would have written is zeros") {
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const Buffer flag = gpu.zeros(1);
    const Buffer start = gpu.buffer(sequence(64));
    Scheme scheme(gpu.device);
    Resource last = start;
    scheme.when(GpuFlag(flag), [&] {
        for (int stage = 0; stage < 3; ++stage) {
            const Resource first = last;
            const Transient made = scheme.transient<std::uint32_t>(64);
            for (int i = 0; i < 10; ++i) {
                add_step(scheme, assign, first, made, 3, 64);
            }
            last = made;
        }
    });
    const Withdrawal result = scheme.withdraw(last);
    ok(scheme.wait_for_fusion());
    for (const std::uint32_t is_set : {1U, 0U, 1U, 0U}) {
        ok(flag.write(Words{is_set}));
        CHECK(ok(ok(result.claim(ok(scheme.submit()))).read<std::uint32_t>()) ==
              (is_set != 0 ? assigned_times(sequence(64), 3, 3) : Words(64)));
    }
}

// The zero fill of each inner transient ends a stretch that may be skipped, and that stretch has the inner group's
// latch.
SKIPPING_TEST("a group inside a round that does not run keeps nothing from the submission before") {
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const Buffer flag = gpu.zeros(1);
    const Buffer count = gpu.buffer(Words{1});
    const Buffer start = gpu.buffer(sequence(64));
    const Buffer log = gpu.zeros(256);
    Scheme scheme(gpu.device);
    Words expected;
    const std::function<void(std::uint32_t)> add_level = [&](std::uint32_t level) {
        for (std::uint32_t i = 0; i < 12; ++i) {
            add_note(scheme, note, log, level, i);
            expected.push_back((100 * level) + i);
        }
        const auto body = [&] {
            add_step(scheme, assign, start, scheme.transient<std::uint32_t>(64), 3, 64);
            add_level(level + 1);
        };
        if (level % 2 == 0) {
            scheme.when(GpuFlag(count), body);
        } else if (level < 9) {
            scheme.repeat(GpuCount(count, 0, 1), [&](const Repeat& /*round*/) { body(); });
        }
    };
    scheme.when(GpuFlag(flag), [&] { add_level(0); });
    for (std::uint32_t turn = 0; turn < 40; ++turn) {
        ok(flag.write(Words{turn % 2}));
        run(scheme);
        CHECK(take_notes(log) == (turn % 2 != 0 ? expected : Words()));
    }
}

CONDITION_TEST("counts past the limit are refused only in a round that runs, and only in that submission") {
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const Buffer count = gpu.zeros(1);
    const Buffer groups = gpu.zeros(3);
    const Buffer log = gpu.zeros(64);
    Scheme scheme(gpu.device);
    scheme.repeat(GpuCount(count, 0, 30), [&](const Repeat& round) {
        add_note(scheme, note, log).set("minor", round.index()).indirect(groups);
    });
    for (const auto& [rounds, height] : {std::pair(30U, 1U), {0U, 0xffffffffU}, {20U, 0xffffffffU}, {12U, 1U}}) {
        ok(count.write(Words{rounds}));
        ok(groups.write(Words{1, height, 1}));
        const Result<void> done = ok(scheme.submit()).wait();
        rounds != 0 && height != 1 ? refused(done, ErrorCode::limit_exceeded) : ok(done);
        CHECK(take_notes(log) == sequence(height == 1 ? rounds : 0));
    }
}

CONDITION_TEST("the nodes of one round are fused, and different rounds are not") {
    const ComputePipeline step = ok(gpu.device.create_pipeline({R"(
        StructuredBuffer<uint> input;
        RWStructuredBuffer<uint> output;
        [numthreads(64, 1, 1)] void main(uint3 id : SV_DispatchThreadID) { output[id.x] = input[id.x] * 3 + 1; })"}));
    const Buffer count = gpu.zeros(1);
    Words expected = sequence(128);
    const Buffer data = gpu.buffer(expected);
    Scheme scheme(gpu.device);
    const Transient between = scheme.transient<std::uint32_t>(128);
    scheme.repeat(GpuCount(count, 0, 20), [&](const Repeat& /*round*/) {
        scheme.node("there", step).bind(data).bind(between).threads(128);
        scheme.node("back", step).bind(between).bind(data).threads(128);
    });
    ok(scheme.wait_for_fusion());
    for (const std::uint32_t rounds : {20U, 0U, 1U, 13U}) {
        ok(count.write(Words{rounds}));
        run(scheme);
        for (std::uint32_t i = 0; i < 2 * rounds; ++i) {
            std::ranges::for_each(expected, [](std::uint32_t& word) { word = (word * 3) + 1; });
        }
        CHECK(read(data) == expected);
    }
    const bool has_gates = contains(ok(scheme.graphviz()), "gate of");
    CHECK(scheme.counters().fused_nodes == (has_gates ? 0 : 40));
    CHECK((!has_gates || !gpu.is_cuda()));
}

TEST_CASE("vulkan: an engine's device needs gates only if the engine left out conditional rendering") {
    const auto own = backend_or_skip("vulkan");
    if (!own) {
        return;
    }
    for (const bool conditions : {true, false}) {
        engine::HeadlessVulkan vulkan(
            {.validation = validation_sink(), .uuid = own->adapters()[0].uuid, .conditions = conditions});
        const auto backend = ok(adopt_vulkan(vulkan.adoption()));
        const Gpu gpu{backend, ok(Device::open_on(backend))};
        const Buffer log = gpu.zeros(16);
        const Buffer count = gpu.buffer(Words{3});
        const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
        Scheme scheme(gpu.device);
        scheme.repeat(GpuCount(count, 0, 10), [&](const Repeat& /*round*/) { add_note(scheme, note, log); });
        run(scheme);
        CHECK(take_notes(log).size() == 3);
        CHECK(contains(ok(scheme.graphviz()), "gate of") == !vulkan.has_conditions());
    }
}

GPU_TEST("a loop follows its transients as they move, and names the round of a fault") {
    const Gpu checked{gpu.backend, gpu.another_device({.checked = true})};
    const ComputePipeline assign = checked.load("scheme_steps.slang", "assign");
    const ComputePipeline note = checked.load("scheme_steps.slang", "note");
    const Buffer count = checked.zeros(1);
    const Buffer log = checked.zeros(16);
    Words expected = sequence(40);
    const Buffer data = checked.buffer(expected);
    Scheme scheme(checked.device);
    const Transient between = scheme.transient<std::uint32_t>(40);
    scheme.repeat(GpuCount(count, 0, 30), [&](const Repeat& /*round*/) {
        add_step(scheme, assign, data, between, 2, 40);
        add_step(scheme, assign, between, data, 2, 40);
        add_note(scheme, note, log);
    });
    for (const std::uint32_t rounds : {15U, 1U, 12U, 0U}) {
        between.resize(160 + (rounds * 100000));
        ok(count.write(Words{rounds}));
        run(scheme);
        expected = assigned_times(expected, 2, 2 * rounds);
        CHECK(read(data) == expected);
        CHECK(take_notes(log).size() == rounds);
    }
    ok(count.write(Words{16}));
    refused(ok(scheme.submit()).wait(), ErrorCode::shader_fault, {"note[15]"});
}

GPU_TEST("groups that the GPU counts can be empty, and are refused at once if they have too many rounds") {
    const Buffer count = gpu.buffer(Words{5});
    Scheme empty(gpu.device);
    empty.repeat(GpuCount(count, 0, 1000), [](const Repeat& /*round*/) {});
    empty.repeat_while(GpuFlag(count), 3, [](const Repeat& /*round*/) {});
    run(empty);

    Scheme deep(gpu.device);
    const std::function<void(int)> nest = [&](int depth) {
        deep.repeat(GpuCount(count, 0, depth != 0 ? 4000000 : 1),
                    [&](const Repeat& /*round*/) { depth != 0 ? nest(depth - 1) : void(); });
    };
    nest(500);
    refused(deep.submit(), ErrorCode::limit_exceeded, {"rounds in all"});
}

}  // namespace
}  // namespace ingot::test::scheme_loop_test
