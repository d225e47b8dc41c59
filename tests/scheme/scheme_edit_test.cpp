// Edits of large schemes, and of what they are bound to. Each changes only its own part of the graph.
#include "tests/support/command.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/manual_driver.hpp"
#include "tests/support/scheme_steps.hpp"

#include <ingot/tensor.hpp>

#include <random>

namespace ingot::test::scheme_edit_test {
namespace {

GPU_TEST("patches all along a long chain reach their nodes, with earlier submissions in flight") {
    constexpr std::uint32_t words = 64;
    constexpr std::uint32_t links = 200;
    const ComputePipeline mix = gpu.load("steps.slang", "mix");
    const std::array sources{sequence(words, 1, 3), sequence(words, 1000, 7)};
    const std::array inputs{gpu.buffer(sources[0]), gpu.buffer(sources[1])};
    const Buffer output = gpu.zeros(words);
    const Delay delay(gpu);
    Scheme scheme{gpu.device};
    std::vector<Node> nodes;
    nodes.reserve(links);
    for (std::uint32_t i = 0; i < links; ++i) {
        nodes.push_back(add_step(scheme, mix, inputs[0], output, 0, words));
    }
    Words salts(links);
    Words sides(links);
    Words expected(words);
    std::mt19937 random(1);
    for (std::uint32_t frame = 0; frame < 30; ++frame) {
        if (frame % 10 == 0) {
            delay.hold(gpu.device.context());
        }
        for (const std::size_t link : {random() % links, std::size_t{frame % 2 == 0 ? 0 : links - 1}}) {
            nodes[link].set("salt", salts[link] = frame + 1).bind("input", inputs.at(sides[link] ^= 1));
        }
        ok(scheme.submit());
        for (std::uint32_t link = 0; link < links; ++link) {
            mix_on_host(sources.at(sides[link]), expected, salts[link]);
        }
    }
    CHECK(read(output) == expected);
    CHECK(tally(scheme) == Words{1, 29, 0});
}

GPU_TEST("hundreds of writers, readers of all that they wrote, and writers again are in order") {
    constexpr std::uint32_t count = 150;
    const ComputePipeline digest = gpu.load("scheme_steps.slang", "digest");
    const Buffer middle = gpu.zeros(count);
    const Buffer results = gpu.zeros(std::uint64_t{2} * count);
    std::vector<Buffer> views;
    Scheme scheme{gpu.device, {.timing = gpu.is_cuda()}};
    const auto write_all = [&](std::uint32_t first) {
        for (std::uint32_t i = 0; i < count; ++i) {
            scheme.fill("write", middle, first + i, std::uint64_t{4} * i, 4);
        }
    };
    write_all(1);
    Words expected;
    for (std::uint64_t i = 0; i < count; ++i) {
        scheme.node("read", digest).bind(middle).bind(views.emplace_back(ok(results.view({8 * i, 8})))).groups(1);
        std::ranges::copy(digest_of(sequence(count, 1)), std::back_inserter(expected));
    }
    write_all(500);
    for (int round = 0; round < 2; ++round) {
        run(scheme);
        CHECK(read(results) == expected);
        CHECK(read(middle) == sequence(count, 500));
    }
    CHECK(contains(ok(scheme.graphviz()), "j0 -> n150;"));
}

TEST_CASE("a rebinding records again only if the recorded order does not suit it") {
    const Manual gpu;
    const std::array buffers{gpu.zeros(1), gpu.zeros(1), gpu.zeros(1), gpu.zeros(1)};
    Scheme scheme{gpu.device};
    scheme.fill("first", buffers[0], 7);
    Node copy = scheme.copy("copy", buffers[1], 0, buffers[2], 0);
    run(scheme);
    copy.bind("destination", buffers[3]);
    run(scheme);
    CHECK(tally(scheme) == Words{1, 1, 0});
    copy.bind("source", buffers[0]);
    run(scheme);
    CHECK(tally(scheme) == Words{2, 1, 0});
    CHECK(read(buffers[3]) == Words{7});
    copy.bind("source", buffers[1]);
    run(scheme);
    copy.bind("source", buffers[0]);
    run(scheme);
    CHECK(tally(scheme) == Words{2, 3, 0});
}

TEST_CASE("a scheme follows its sets' members, also when it has missed very many changes") {
    const Manual gpu;
    const ComputePipeline note = gpu.load("scheme_steps.slang", "note");
    const ResourceSet set = ok(gpu.device.create_resource_set());
    const Buffer log = gpu.zeros(4);
    const Buffer member = gpu.zeros(1);
    const Buffer stranger = gpu.zeros(1);
    Scheme scheme{gpu.device};
    scheme.fill("fill", member, 1);
    add_note(scheme, note, log).uses(set);
    run(scheme);
    ok(set.add(stranger));
    run(scheme);
    CHECK(tally(scheme) == Words{1, 0, 1});

    Scheme busy{gpu.device};
    busy.fill("fill", stranger, 1);
    run(busy);
    ok(set.add(member));
    for (std::uint64_t i = 0; i < 20000; ++i) {
        static_cast<void>(stranger.set_size(4 * (i % 2)));
    }
    run(scheme);
    CHECK(tally(scheme) == Words{2, 0, 1});
    CHECK(edges(scheme) == "0>1");
}

GPU_TEST("a transient is not zeroed in the memory of the counts that its node's gate has yet to read") {
    const ComputePipeline census = gpu.load("steps.slang", "census");
    const Buffer rounds = gpu.buffer(Words{1});
    const Buffer groups = gpu.buffer(Words{3, 1, 1});
    Scheme scheme{gpu.device};
    const Transient counts = scheme.transient<std::uint32_t>(3);
    const Transient totals = scheme.transient<std::uint32_t>(3);
    scheme.copy("counts", groups, 0, counts, 0);
    scheme.repeat(GpuCount{rounds, 0, 1},
                  [&](const Repeat&) { scheme.node("census", census).bind(totals).indirect(counts); });
    const Withdrawal result = scheme.withdraw(totals);
    CHECK(ok(result.claim(ok(scheme.submit())).read<std::uint32_t>()) == Words{3, 3, 0});
}

GPU_TEST("a copy behind a count follows its source's size") {
    const Buffer rounds = gpu.buffer(Words{1});
    const Buffer source = gpu.buffer(sequence(600, 1));
    const Buffer destination = gpu.zeros(600);
    Scheme scheme{gpu.device};
    scheme.repeat(GpuCount{rounds, 0, 2}, [&](const Repeat&) { scheme.copy("copy", source, 0, destination, 0); });
    for (const std::uint32_t words : {2U, 600U}) {
        ok(source.set_size<std::uint32_t>(words));
        run(scheme);
        Words expected = sequence(words, 1);
        expected.resize(600);
        CHECK(read(destination) == expected);
    }
}

TEST_CASE("a scheme that is included along very many paths is edited at once") {
    const Manual gpu;
    const Buffer buffer = gpu.zeros(1);
    std::vector<Scheme> levels{Scheme(gpu.device)};
    Node fill = levels[0].fill("fill", buffer, 1);
    for (int i = 0; i < 60; ++i) {
        Scheme outer{gpu.device};
        outer.include(levels.back());
        outer.repeat(0, [&](const Repeat&) { outer.include(levels.back()); });
        levels.push_back(outer);
    }
    run(levels.back());
    fill.set("pattern", 2);
    run(levels.back());
    CHECK(read(buffer) == Words{2});
    CHECK(tally(levels.back()) == Words{1, 1, 0});
}

GPU_TEST("transients share memory again once the node that could reach them declares its uses") {
    const Buffer data = gpu.zeros(256);
    Scheme scheme{gpu.device};
    for (int i = 0; i < 2; ++i) {
        const Transient between = scheme.transient<std::uint32_t>(256);
        scheme.copy("out", data, 0, between, 0);
        scheme.copy("back", between, 0, data, 0);
    }
    Node native = scheme.native("native", [](const NativeRecording&) { return Result<void>(); });
    run(scheme);
    CHECK(scheme.counters().transient_bytes == 2048);
    native.uses(data);
    run(scheme);
    CHECK(scheme.counters().transient_bytes == 1024);
}

TEST_CASE("an indirect node gets a copy of its counts once its shader can reach them") {
    const Manual gpu;
    const Buffer counts = gpu.buffer(Words{1, 1, 1});
    const Buffer table = gpu.buffer(std::vector{ok(gpu.zeros(1).shader_handle<std::uint32_t>())});
    Scheme scheme{gpu.device};
    const ComputePipeline follow = Kernel{"BufRO<Handle<uint>> table", "table[0][0] = 0;"}.on(gpu);
    scheme.node("follow", follow).bind("table", table).indirect(counts);
    const auto copies = [&] {
        run(scheme);
        return std::ranges::count(gpu.state->operations, 'C');
    };
    const auto before = copies();
    ok(counts.bindless_index());
    CHECK(copies() == before + 1);
}

GPU_TEST(
    "a parameter's new value reaches every round and includer, in order with other edits, and a bad one is refused") {
    const ComputePipeline note = ok(gpu.device.create_pipeline({R"(
        struct Pair { uint low; uint16_t high; }
        [shader("compute")] [numthreads(1, 1, 1)]
        void note(uniform RWStructuredBuffer<uint> notes, uniform Pair pair, uniform uint at) {
            notes[at] += pair.low + 1000 * pair.high;
        })"}));
    const Buffer notes = gpu.zeros(2);
    const SchemeParameter whole{std::as_bytes(std::span<const std::uint32_t>(Words{1, 2}))};
    const SchemeParameter high{3};
    Scheme inner{gpu.device};
    Node first =
        inner.node("first", note).bind("notes", notes).set("pair", whole).set("pair.high", high).set("at", 0).groups(1);
    Scheme outer{gpu.device};
    outer.include(inner);
    outer.repeat(2, [&](const Repeat&) {
        outer.node("rounds", note)
            .bind("notes", notes)
            .set("pair.low", high)
            .set("pair.high", 0)
            .set("at", 1)
            .groups(1);
    });
    const auto run = [&](Scheme& scheme) {
        ok(notes.fill(0));
        ok(scheme.submit());
        return read(notes);
    };
    CHECK(run(outer) == Words{3001, 6});
    high.set(4);
    CHECK(run(outer) == Words{4001, 8});
    high.set(5);
    whole.set(std::as_bytes(std::span<const std::uint32_t>(Words{6, 7})));
    CHECK(run(outer) == Words{7006, 10});
    CHECK(run(inner) == Words{7006, 0});
    for (std::uint32_t value = 0; value <= 60; ++value) {
        high.set(value);
    }
    first.set("at", 1);
    CHECK(run(outer) == Words{0, 60126});
    CHECK(run(inner) == Words{0, 60006});
    high.set(60);
    const std::uint64_t replays = outer.counters().replays;
    CHECK(run(outer) == Words{0, 60126});
    CHECK((outer.counters().replays == replays + 1 && outer.counters().recordings == 1));
    high.set(70000);
    refused(outer.submit(), ErrorCode::type_mismatch, {"pair.high", "70000"});
    high.set(1);
    CHECK(run(outer) == Words{0, 1008});
}

GPU_TEST("a parameter's handle is checked and tracked once a reload has begun to follow it") {
    const TemporaryFolder folder;
    const auto save = [&](const std::string& body) {
        return folder.write("poke.slang", Kernel{"Handle<uint> target", body}.shader().source);
    };
    const ComputePipeline poke = ok(gpu.device.load_pipeline(save("")));
    const std::array buffers{gpu.zeros(1), gpu.zeros(1)};
    const SchemeParameter target(ok(buffers[0].shader_handle<std::uint32_t>()));
    Scheme scheme{gpu.device};
    scheme.node("poke", poke).set("target", target).groups(1);
    run(scheme);
    save("target[0] = 5;");
    ok(gpu.device.reload_pipelines());
    run(scheme);
    target.set(ok(buffers[1].shader_handle<std::uint32_t>()));
    ok(scheme.submit());
    CHECK(read(buffers[1]) == Words{5});
    target.set(ok(gpu.zeros(1).shader_handle<std::uint32_t>()));
    refused(scheme.submit(), ErrorCode::stale_handle, {"\"target\""});
}

GPU_TEST("nodes and dispatches are checked against the code that a reload has brought") {
    const TemporaryFolder folder;
    const auto save = [&](const std::string& type, const std::string& value) {
        const Kernel kernel{"Scattered<" + type + "> result", "result[0] = " + value + ";", "uniform uint gain;"};
        return folder.write("store.slang", kernel.shader().source);
    };
    const ComputePipeline store = ok(gpu.device.load_pipeline(save("float", "1")));
    const Reflection& first = store.reflection();
    const Tensor floats = ok(Tensor::zeros(gpu.device, DType::f32, {1}));
    const Tensor integers = ok(Tensor::zeros(gpu.device, DType::i32, {1}));
    const Dispatch earlier = Dispatch(store).bind("result", floats).groups(1);
    Scheme scheme{gpu.device};
    Node node = scheme.node("store", store).bind("result", floats).groups(1);
    run(scheme);

    save("int", "int(gain)");
    ok(gpu.device.reload_pipelines());
    refused(earlier.check(), ErrorCode::missing_binding, {"\"gain\""});
    refused(Dispatch(store).bind("result", floats).check(), ErrorCode::type_mismatch, {"takes int"});
    refused(scheme.submit(), ErrorCode::type_mismatch, {"takes int"});
    node.bind("result", integers);
    refused(scheme.submit(), ErrorCode::missing_binding, {"\"gain\""});
    node.set("gain", 7);
    run(scheme);
    CHECK(ok(integers.read<int>()) == std::vector{7});
    CHECK_FALSE(first.parameters.at(0).used);
}

}  // namespace
}  // namespace ingot::test::scheme_edit_test
