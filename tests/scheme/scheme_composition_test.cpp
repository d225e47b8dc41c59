// Included schemes, repeated groups, ping-pong pairs and scheme parameters.
#include "tests/support/command.hpp"
#include "tests/support/manual_driver.hpp"
#include "tests/support/scheme_steps.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace ingot::test::scheme_composition_test {
namespace {

GPU_TEST("an included scheme runs in place, twice if asked, and its later changes show") {
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const Buffer log = gpu.zeros(32);
    Scheme inner{gpu.device, {.context = ok(gpu.device.create_context())}};
    Node changing = add_note(inner, note, log, 0, 2);
    Scheme outer{gpu.device};
    add_note(outer, note, log, 0, 1);
    outer.include(inner);
    add_note(outer, note, log, 0, 3);
    outer.include(inner);
    run(outer);
    CHECK(take_notes(log) == Words{1, 2, 3, 2});

    changing.set("minor", 4);
    run(inner);
    run(outer);
    CHECK(take_notes(log) == Words{4, 1, 4, 3, 4});
    add_note(inner, note, log, 0, 5);
    run(outer);
    run(outer);
    CHECK(take_notes(log) == Words{1, 4, 5, 3, 4, 5, 1, 4, 5, 3, 4, 5});
    CHECK(tally(outer) == Words{2, 1, 1});
    CHECK(tally(inner) == Words{1, 0, 0});

    Scheme outermost{gpu.device};
    outermost.repeat(2, [&](const Repeat&) { outermost.include(outer); });
    changing.set("minor", 6);
    run(outermost);
    CHECK(take_notes(log) == Words{1, 6, 5, 3, 6, 5, 1, 6, 5, 3, 6, 5});
}

TEST_CASE("an included scheme brings its transients, deposits and withdrawals, and outlives its owner") {
    const Manual gpu;
    const Buffer input = gpu.zeros(2);
    const Buffer output = gpu.zeros(3);
    Scheme outer{gpu.device};
    const auto [deposit, withdrawal] = [&] {
        Scheme inner{gpu.device};
        const Transient scratch = inner.transient<std::uint32_t>(3, {.zeroed = true});
        inner.copy("in", input, 0, scratch, 4);
        inner.copy("out", scratch, 0, output, 0);
        outer.include(inner);
        return std::pair{inner.deposit(input), inner.withdraw(output)};
    }();
    const Words data{7, 8};
    ok(deposit.write(std::span(data)));
    CHECK(ok(withdrawal.claim(ok(outer.submit())).read<std::uint32_t>()) == Words{0, 7, 8});
}

TEST_CASE("every edit and deposit of an included scheme arrives, however many edits lie between submissions") {
    // Walks over schemes are numbered from the start of the process, and those of edits must meet those of submissions.
    if (!in_own_process()) {
        return;
    }
    constexpr std::uint32_t most_edits = 8;
    const Manual gpu;
    const Buffer filled = gpu.zeros(most_edits);
    const Buffer deposited = gpu.zeros(1);
    Scheme inner{gpu.device};
    std::vector<Node> nodes;
    nodes.reserve(most_edits);
    for (std::uint64_t i = 0; i < most_edits; ++i) {
        nodes.push_back(inner.fill("fill", filled, 0, 4 * i, 4));
    }
    const Deposit deposit = inner.deposit(deposited);
    Scheme outer{gpu.device};
    outer.include(inner);

    // The edits fall behind the submissions and overtake them, again and again.
    Words expected(most_edits);
    std::uint32_t frame = 0;
    for (std::uint32_t length = 1; length <= 20; ++length) {
        for (const std::uint32_t edits : {5U, 0U, most_edits, 3U, 6U, 1U, 7U, 2U, 4U}) {
            for (std::uint32_t i = 0; i < length; ++i) {
                const Words number{++frame};
                for (std::uint32_t node = 0; node < edits; ++node) {
                    nodes[node].set("pattern", expected[node] = frame);
                }
                ok(deposit.write(std::span(number)));
                run(outer);
                REQUIRE(read(filled) == expected);
                REQUIRE(read(deposited) == number);
            }
        }
    }
}

TEST_CASE("a long chain of schemes that each include the last one runs in order, and can be dropped") {
    const Manual gpu;
    const Buffer data = gpu.zeros(2);
    Scheme last{gpu.device};
    last.fill("first", data, 1);
    for (int level = 0; level < 50'000; ++level) {
        Scheme next{gpu.device};
        next.include(last);
        last = next;
    }
    last.fill("second", data, 2, 4, 4);
    run(last);
    CHECK(read(data) == Words{1, 2});
}

GPU_TEST("groups nest, know their round, and take a new count from the host") {
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const Buffer log = gpu.zeros(32);
    Scheme scheme{gpu.device};
    std::optional<Repeat> columns;
    int bodies = 0;
    const Repeat rows = scheme.repeat(2, [&](const Repeat& row) {
        columns = scheme.repeat(3, [&](const Repeat& column) {
            ++bodies;
            add_note(scheme, note, log).set("major", row.index()).set("minor", column.index());
        });
        add_note(scheme, note, log, 0, 99).set("major", row.index());
    });
    add_note(scheme, note, log, 9, 9);
    run(scheme);
    CHECK(take_notes(log) == Words{0, 1, 2, 99, 100, 101, 102, 199, 909});
    CHECK(edges(scheme) == "0>1 1>2 2>3 3>4 4>5 5>6 6>7 7>8");

    rows.set_count(3);
    columns->set_count(1);
    run(scheme);
    CHECK(take_notes(log) == Words{0, 99, 100, 199, 200, 299, 909});
    columns->set_count(0);
    run(scheme);
    CHECK(take_notes(log) == Words{99, 199, 299, 909});
    rows.set_count(0);
    run(scheme);
    run(scheme);
    CHECK(take_notes(log) == Words{909, 909});
    CHECK(tally(scheme) == Words{4, 0, 1});
    CHECK(bodies == 1);
}

GPU_TEST("a pair's current side is right after odd counts, across submissions and across schemes") {
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    Words expected = sequence(70, 1);
    const std::array sides{gpu.buffer(expected), gpu.zeros(70)};
    const PingPong pair(sides[0], sides[1]);
    Scheme scheme{gpu.device};
    const Repeat group = scheme.repeat(3, [&](const Repeat& round) {
        add_step(scheme, assign, pair.current(), pair.next(), 0, 70).set("salt", round.index());
        scheme.swap(pair);
    });
    const Withdrawal result = scheme.withdraw(pair.current());
    const Buffer seen = gpu.zeros(70);
    Scheme observer{gpu.device, {.context = ok(gpu.device.create_context())}};
    observer.copy("look", pair.current(), 0, seen, 0);

    std::size_t swaps = 0;
    const auto step = [&](std::uint32_t rounds) {
        const Submission submission = ok(scheme.submit());
        ok(observer.submit());
        for (std::uint32_t round = 0; round < rounds; ++round) {
            expected = assigned(expected, round);
        }
        swaps += rounds;
        CHECK(pair.buffer().handle() == sides.at(swaps % 2).handle());
        CHECK(ok(result.claim(submission).read<std::uint32_t>()) == expected);
        CHECK(read(seen) == expected);
    };
    for (int i = 0; i < 7; ++i) {
        step(3);
    }
    CHECK(tally(scheme) == Words{2, 0, 5});
    group.set_count(2);
    for (int i = 0; i < 3; ++i) {
        step(2);
    }
    CHECK(tally(scheme) == Words{3, 0, 7});
}

GPU_TEST("a pair that ends in its transient is withdrawn by its buffer, and by each side") {
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    for (const std::uint32_t words : {70U, 20'000U}) {
        Words expected = sequence(words, 1);
        const Buffer data = gpu.buffer(expected);
        const Buffer length = gpu.buffer(Words{words});
        Scheme scheme{gpu.device};
        const PingPong pair(data, scheme.transient<std::uint32_t>(words));
        add_step(scheme, assign, pair.current(), pair.next(), 3, words);
        scheme.swap(pair);
        const auto both_ways = [&](const Resource& source) {
            return std::array{scheme.withdraw(source), scheme.withdraw(source, GpuLength{length})};
        };
        const std::array withdrawals{both_ways(data), both_ways(pair.current()), both_ways(pair.next())};
        for (int frame = 0; frame < 2; ++frame) {
            const Words before = std::exchange(expected, assigned(expected, 3));
            const Submission submission = ok(scheme.submit());
            for (std::size_t source = 0; source < withdrawals.size(); ++source) {
                for (const Withdrawal& each : withdrawals.at(source)) {
                    CHECK(ok(each.claim(submission).read<std::uint32_t>()) == (source < 2 ? expected : before));
                }
            }
        }
    }
}

TEST_CASE("a scheme lets go of the pairs that it no longer names") {
    const Manual gpu;
    const Buffer seen = gpu.zeros(1);
    Scheme scheme{gpu.device};
    Node look = scheme.copy("look", seen, 0, seen, 0, 4);
    for (int frame = 0; frame < 10; ++frame) {
        const PingPong shown(gpu.zeros(1024), gpu.zeros(1024));
        const PingPong saved(gpu.zeros(1024), gpu.zeros(1024));
        look.bind("source", shown.current());
        const Withdrawal withdrawal = scheme.withdraw(saved.current());
        run(scheme);
    }
    CHECK(ok(gpu.device.memory_stats()).device.live < 3 * 4096);
}

GPU_TEST("a group whose body throws still runs only when the GPU says so") {
    const Buffer flag = gpu.zeros(1);
    const Buffer marks = gpu.zeros(3);
    Scheme scheme{gpu.device};
    const auto mark = [&](std::uint64_t word) {
        scheme.fill("mark", marks, 9, 4 * word, 4);
        throw std::runtime_error("the body ends early");
    };
    CHECK_THROWS(scheme.when(GpuFlag{flag}, [&] { mark(0); }));
    CHECK_THROWS(scheme.repeat(GpuCount{flag, 0, 2}, [&](const Repeat&) { mark(1); }));
    CHECK_THROWS(scheme.repeat_while(GpuFlag{flag}, 2, [&](const Repeat&) { mark(2); }));
    run(scheme);
    CHECK(read(marks) == Words{0, 0, 0});
    ok(flag.fill(1));
    run(scheme);
    CHECK(read(marks) == Words{9, 9, 9});
}

TEST_CASE("a scheme follows three pairs through every choice of their sides") {
    const Manual gpu;
    const Buffer seen = gpu.zeros(3);
    Scheme observer{gpu.device};
    std::vector<Scheme> swappers;
    for (std::uint64_t i = 0; i < 3; ++i) {
        const PingPong pair(gpu.buffer(Words{0}), gpu.buffer(Words{1}));
        observer.copy("look", pair.current(), 0, seen, 4 * i);
        swappers.emplace_back(gpu.device).swap(pair);
    }
    Words expected(3);
    for (std::uint32_t turn = 1; turn <= 24; ++turn) {
        const auto changed = static_cast<std::size_t>(std::min(std::countr_zero(turn), 2));
        ok(swappers[changed].submit());
        expected[changed] ^= 1U;
        ok(observer.submit());
        CHECK(read(seen) == expected);
    }
}

GPU_TEST("the GPU counts a group's rounds up to its maximum, with a pair inside") {
    const ComputePipeline assign = gpu.load("scheme_steps.slang", "assign");
    const Buffer wanted = gpu.zeros(1);
    const Buffer count = gpu.zeros(2);
    Words expected = sequence(70, 1);
    const PingPong pair(gpu.buffer(expected), gpu.zeros(70));
    Scheme scheme{gpu.device};
    scheme.copy("decide", wanted, 0, count, 4);
    const Repeat group = scheme.repeat(GpuCount{count, 4, 5}, [&](const Repeat& round) {
        add_step(scheme, assign, pair.current(), pair.next(), 0, 70).set("salt", round.index());
        scheme.swap(pair);
        // The count was read on the way in, so this does not end the group.
        scheme.clear("spoil", count);
    });
    const Withdrawal result = scheme.withdraw(pair.current());

    for (const std::uint32_t max : {5U, 4U}) {
        group.set_count(max);
        const std::uint64_t recordings = scheme.counters().recordings;
        for (const std::uint32_t rounds : {0U, 1U, 2U, 3U, 0U, 4U, 5U, 6U, 0xffffffffU, 1U}) {
            CAPTURE(max);
            CAPTURE(rounds);
            ok(wanted.fill(rounds));
            const Submission submission = ok(scheme.submit());
            for (std::uint32_t round = 0; round < std::min(rounds, max); ++round) {
                expected = assigned(expected, round);
            }
            CHECK(ok(result.claim(submission).read<std::uint32_t>()) == expected);
            CHECK(read(pair.buffer()) == expected);
        }
        CHECK(scheme.counters().recordings - recordings <= 2);
    }
    CHECK(scheme.counters().patches == 0);
}

GPU_TEST("groups that the GPU counts nest, and hold indirect nodes, batches, copies and fills") {
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const Buffer log = gpu.zeros(64);
    const Buffer rounds = gpu.zeros(2);
    const Buffer groups = gpu.buffer(Words{3, 1, 1});
    const Buffer totals = gpu.zeros(2);
    const Buffer marks = gpu.zeros(3);
    Scheme scheme{gpu.device};
    scheme.repeat(GpuCount{rounds, 0, 3}, [&](const Repeat& row) {
        scheme.repeat(GpuCount{rounds, 4, 2}, [&](const Repeat& column) {
            add_note(scheme, note, log).set("major", row.index()).set("minor", column.index());
            scheme.node("census", gpu.load("steps.slang", "census")).bind(totals).indirect(groups);
            scheme.fill("inner mark", marks, 7, 0, 4);
        });
        scheme.repeat(2, [&](const Repeat& fixed) { add_note(scheme, note, log, 8).set("minor", fixed.index()); });
        scheme.batch("batch", std::array{Dispatch(note).bind("log", log).set("major", 9).set("minor", 0).groups(1)});
        scheme.copy("outer mark", groups, 0, marks, 4, 8);
    });

    for (const Words& counts : {Words{0, 2}, Words{2, 0}, Words{1, 1}, Words{3, 2}, Words{9, 9}, Words{0, 0}}) {
        CAPTURE(counts);
        ok(rounds.write(std::span(counts)));
        ok(totals.clear());
        ok(marks.clear());
        run(scheme);
        const std::uint32_t rows = std::min(counts[0], 3U);
        const std::uint32_t columns = std::min(counts[1], 2U);
        Words expected;
        for (std::uint32_t row = 0; row < rows; ++row) {
            for (std::uint32_t column = 0; column < columns; ++column) {
                expected.push_back((row * 100) + column);
            }
            expected.insert(expected.end(), {800, 801, 900});
        }
        CHECK(take_notes(log) == expected);
        CHECK(read(totals) == Words(2, 3 * rows * columns));
        CHECK(read(marks) == Words{rows * columns > 0 ? 7U : 0U, rows > 0 ? 3U : 0U, rows > 0 ? 1U : 0U});
    }
    CHECK(tally(scheme) == Words{1, 0, 5});
}

GPU_TEST("a scheme parameter changes all its nodes in one patch") {
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const Buffer log = gpu.zeros(32);
    const SchemeParameter frame(1);
    Scheme scheme{gpu.device};
    Node leaves = add_note(scheme, note, log, 0, 50).set("major", frame);
    scheme.repeat(
        2, [&](const Repeat& round) { add_note(scheme, note, log).set("major", frame).set("minor", round.index()); });
    Scheme other{gpu.device};
    add_note(other, note, log, 9).set("minor", frame);

    ok(scheme.submit());
    ok(other.submit());
    frame.set(2);
    ok(scheme.submit());
    ok(scheme.submit());
    ok(other.submit());
    CHECK(take_notes(log) == Words{150, 100, 101, 901, 250, 200, 201, 250, 200, 201, 902});
    CHECK(tally(scheme) == Words{1, 1, 1});
    CHECK(tally(other) == Words{1, 1, 0});

    leaves.set("major", 7);
    frame.set(-1);
    refused(scheme.submit(), ErrorCode::type_mismatch, {"\"major\"", "-1"});
    frame.set(3);
    run(scheme);
    CHECK(take_notes(log) == Words{750, 300, 301});
}

}  // namespace
}  // namespace ingot::test::scheme_composition_test
