// Groups that a flag in GPU memory controls.
#include "tests/support/faulty_drivers.hpp"
#include "tests/support/scheme_steps.hpp"

namespace ingot::test::scheme_flag_test {
namespace {

/// Takes one from its first word, and keeps the second set while the first is not zero.
ComputePipeline countdown(const Gpu& gpu) {
    return ok(gpu.device.create_pipeline({R"(RWStructuredBuffer<uint> state;
        [numthreads(1, 1, 1)] void main() { state[1] = --state[0] != 0 ? 0x100 : 0; })"}));
}

CONDITION_TEST("a loop runs until a shader clears its flag, or until its maximum") {
    const Buffer state = gpu.zeros(2);
    const Buffer log = gpu.zeros(64);
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const ComputePipeline tick = countdown(gpu);
    Scheme scheme(gpu.device);
    const Repeat loop = scheme.repeat_while(GpuFlag(state, 4), 4, [&](const Repeat& round) {
        add_note(scheme, note, log).set("minor", round.index());
        scheme.node("tick", tick).bind(state).groups(1);
    });
    for (const auto& [start, rounds] :
         {std::pair(Words{3, 7}, 3U), {{1, 1}, 1U}, {{5, 0}, 0U}, {{4, 1}, 4U}, {{9, 1}, 4U}}) {
        ok(state.write(start));
        run(scheme);
        CHECK(take_notes(log) == sequence(rounds));
    }
    CHECK(tally(scheme) == Words{1, 0, 4});
    loop.set_count(7);
    run(scheme);
    CHECK(take_notes(log) == sequence(5));
}

CONDITION_TEST("a loop that has stopped stays stopped, and leaves a pair as its rounds would") {
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const ComputePipeline tick = countdown(gpu);
    const Buffer state = gpu.zeros(2);
    const PingPong pair(gpu.buffer(sequence(50)), gpu.zeros(50));
    Scheme scheme(gpu.device);
    scheme.repeat_while(GpuFlag(state, 4), 5, [&](const Repeat& /*round*/) {
        add_step(scheme, assign, pair.current(), pair.next(), 9, 50);
        scheme.swap(pair);
        scheme.node("tick", tick).bind(state).groups(1);
    });
    Words expected = sequence(50);
    for (const std::uint32_t rounds : {2U, 3U, 0U, 5U, 4U}) {
        ok(state.write(Words{rounds, rounds}));
        run(scheme);
        for (std::uint32_t i = 0; i < rounds; ++i) {
            expected = assigned(expected, 9);
        }
        CHECK(read(pair.buffer()) == expected);
    }
}

CONDITION_TEST("a group runs only if its flag is set, and such groups nest with loops") {
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const ComputePipeline tick = countdown(gpu);
    const Buffer allowed = gpu.zeros(1);
    const Buffer state = gpu.zeros(2);
    const Buffer log = gpu.zeros(64);
    Scheme scheme(gpu.device);
    scheme.when(GpuFlag(allowed), [&] {
        scheme.repeat_while(GpuFlag(state, 4), 3, [&](const Repeat& /*round*/) {
            scheme.node("tick", tick).bind(state).groups(1);
            add_note(scheme, note, log, 1);
            scheme.when(GpuFlag(state, 4), [&] { add_note(scheme, note, log, 2); });
        });
    });
    for (const auto& [flag, notes] : {std::pair(0U, Words{}), {0x80000000U, {100, 200, 100}}}) {
        ok(allowed.write(Words{flag}));
        ok(state.write(Words{2, 1}));
        run(scheme);
        CHECK(take_notes(log) == notes);
    }

    Scheme wrong(gpu.device);
    wrong.repeat_while(GpuFlag(state, 8), 2, [&](const Repeat& /*round*/) { add_note(wrong, note, log); });
    refused(wrong.submit(), ErrorCode::out_of_range, {"flag[0]"});
}

GPU_TEST("under a flag, copies and fills reach buffers of every kind, and a pair must be of whole words") {
    const Buffer flag = gpu.zeros(1);
    const Buffer source = gpu.buffer(Words{4, 5});
    const Buffer constants = gpu.zeros(3, {.kind = BufferKind::broadcast});
    const Buffer readback = gpu.zeros(3, {.kind = BufferKind::readback});
    Scheme scheme{gpu.device};
    scheme.when(GpuFlag{flag}, [&] {
        scheme.copy("update", source, 0, constants, 0);
        scheme.fill("mark", constants, 6, 8);
        scheme.copy("report", constants, 0, readback, 0);
    });
    run(scheme);
    CHECK(read(readback) == Words{0, 0, 0});
    ok(flag.fill(1));
    run(scheme);
    CHECK(read(readback) == Words{4, 5, 6});

    const PingPong halves(gpu.zeros<std::uint16_t>(3), gpu.zeros<std::uint16_t>(3));
    scheme.when(GpuFlag{flag}, [&] { scheme.swap(halves); });
    refused(scheme.submit(), ErrorCode::unsupported, {"6 bytes", "swap it twice"});
}

}  // namespace
}  // namespace ingot::test::scheme_flag_test
