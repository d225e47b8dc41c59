#include "tests/support/kernels.hpp"
#include "tests/support/scheme_steps.hpp"
#include "tests/support/stages.hpp"

#include <algorithm>
#include <thread>

namespace ingot::test::fusion_test {
namespace {

using Entries = std::vector<std::string>;

/// Each stage reads what the one before it wrote to a transient of `words`. It goes from buffer 0 to buffer 1.
void add_chain(Stages& stages, Twin& twin, const Entries& entries, std::uint32_t count, std::uint32_t words) {
    Resource from = twin.buffers[0];
    for (const std::string& entry : entries) {
        const Resource to = &entry == &entries.back() ? Resource(twin.buffers[1]) : twin.transient(words);
        twin.nodes.push_back(stages.add(twin.scheme, entry, from, to, count));
        from = to;
    }
}

Twins chain(const Gpu& gpu, Stages& stages, const Entries& entries, std::uint32_t count, std::uint32_t words) {
    Twins twins(gpu);
    twins.each([&](Twin& twin) { add_chain(stages, twin, entries, count, words); });
    return twins;
}

void make_grid(Twins& twins, std::uint32_t width, std::uint32_t rows, std::uint32_t layers = 1) {
    twins.each([&](Twin& twin) {
        for (Node& node : twin.nodes) {
            node.set("width", width).set("count", rows).set("shift", layers).threads(width, rows, layers);
        }
    });
}

SHADER_TEST("stages with other group sizes and guards become one kernel, and their transients take no memory") {
    Stages stages(gpu);
    Twins twins = chain(gpu, stages, {"scale", "offset", "accumulate", "sparse", "shifted"}, 1000, 1000);
    CHECK(twins.fused_nodes() == 5);
    CHECK(twins.fused.scheme.counters().transient_bytes == 0);
    CHECK(twins.plain.scheme.counters().transient_bytes >= 8000);
    CHECK(twins.why_not(0, 4) == "");
    CHECK(read(twins.fused.buffers[1]) != float_words(Twin::words, 2));
    CHECK(edges(twins.fused.scheme) == "1>3 3>5 5>7 7>8");
    const std::string drawing = ok(twins.fused.scheme.graphviz());
    CHECK(contains(drawing, "subgraph cluster_"));
    CHECK_FALSE(contains(drawing, "zero"));
}

SHADER_TEST("a product and a sum on either side of a seam each round") {
    Stages stages(gpu);
    Twins twins = chain(gpu, stages, {"scale", "offset"}, 2048, 2048);
    CHECK(twins.fused_nodes() == 2);
    std::vector<float> expected = read<float>(twins.fused.buffers[0]);
    for (float& each : expected) {
        const volatile float product = each * 1.37F;
        each = product + 1.37F;
    }
    CHECK(read<float>(twins.fused.buffers[1]) == expected);
}

SHADER_TEST("grids, volumes and structs are fused") {
    Stages stages(gpu);
    Twins grid = chain(gpu, stages, {"tint", "vignette", "tint"}, 0, 21 * 13);
    make_grid(grid, 21, 13);
    CHECK(grid.fused_nodes() == 3);
    CHECK(grid.fused.scheme.counters().transient_bytes == 0);

    Twins volume = chain(gpu, stages, {"volume", "volume"}, 0, 5 * 6 * 7);
    make_grid(volume, 5, 6, 7);
    CHECK(volume.fused_nodes() == 2);

    Twins structs = chain(gpu, stages, {"pairs", "bodies", "pairs", "bytes"}, 333, 666);
    CHECK(structs.fused_nodes() == 4);
    CHECK(structs.fused.scheme.counters().transient_bytes == 4 * 666);
}

GPU_TEST("what is not proved is not fused, and a call says why") {
    Stages stages(gpu);
    const auto reason = [&](const Entries& entries, const std::function<void(Twins&)>& change = {}) {
        Twins twins = chain(gpu, stages, entries, 400, 400);
        if (change) {
            change(twins);
        }
        CHECK(twins.fused_nodes() == 0);
        return twins.why_not(0, 1);
    };
    const std::string crossing =
        R"(writes through parameter "b", another thread of the second may read through parameter "a")";
    CHECK(contains(reason({"scale", "reverse"}), crossing));
    CHECK(contains(reason({"scale", "gather"}), "node \"gather\""));
    CHECK(contains(reason({"scale", "pairs"}), crossing));
    CHECK(contains(reason({"rotate", "scale"}), "groupshared"));
    CHECK(contains(reason({"transpose", "tint"}, [](Twins& twins) { make_grid(twins, 20, 20); }), crossing));
    CHECK(contains(reason({"tint", "blur"}, [](Twins& twins) { make_grid(twins, 20, 20); }), crossing));
    CHECK(contains(
        reason({"scale", "scale"}, [](Twins& twins) { twins.each([](Twin& twin) { twin.nodes[1].threads(64); }); }),
        "448 x 1 x 1 and 64 x 1 x 1 threads"));

    Twins apart(gpu);
    apart.each([&](Twin& twin) {
        twin.nodes = {stages.add(twin.scheme, "scale", twin.buffers[0], twin.buffers[1], 100),
                      stages.add(twin.scheme, "scale", twin.buffers[0], twin.buffers[2], 100)};
    });
    CHECK(apart.fused_nodes() == 0);
    CHECK(contains(apart.why_not(1, 0), "neither needs"));
    CHECK(contains(ok(apart.plain.scheme.why_not_fused(apart.plain.nodes[0], apart.plain.nodes[1])), "options"));
    refused(apart.fused.scheme.why_not_fused(apart.fused.nodes[0], apart.plain.nodes[0]), ErrorCode::invalid_argument,
            {"\"scale\""});
}

GPU_TEST("a later stage must not overwrite what an earlier one's other threads still read") {
    Stages stages(gpu);
    Twins twins(gpu);
    twins.each([&](Twin& twin) {
        const Transient middle = twin.transient(1000);
        twin.nodes = {stages.add(twin.scheme, "shifted", twin.buffers[0], middle, 1000).set("shift", 1),
                      stages.add(twin.scheme, "scale", middle, twin.buffers[0], 1000)};
    });
    CHECK(twins.fused_nodes() == 0);
    CHECK(contains(twins.why_not(0, 1), "the first reads"));
}

GPU_TEST("transients that one kernel reads and writes do not share memory") {
    Stages stages(gpu);
    Twins twins(gpu);
    twins.each([&](Twin& twin) {
        const std::array parts{twin.transient(2000), twin.transient(2000), twin.transient(2000)};
        stages.add(twin.scheme, "scale", twin.buffers[0], parts[0], 2000);
        stages.add(twin.scheme, "gather", parts[0], parts[1], 2000);
        stages.add(twin.scheme, "scale", parts[1], parts[2], 2000);
        stages.add(twin.scheme, "gather", parts[2], twin.buffers[1], 2000);
    });
    CHECK(twins.fused_nodes() == 2);
    CHECK(twins.fused.scheme.counters().transient_bytes == 2 * 8000);
}

GPU_TEST("a transient stays in memory if anything else needs it, and in registers if each round starts it anew") {
    Stages stages(gpu);
    for (const char* first : {"scale", "accumulate"}) {
        Twins twins(gpu);
        twins.each([&](Twin& twin) {
            const Transient middle = twin.transient(512);
            twin.scheme.repeat(3, [&](const Repeat& /*round*/) {
                stages.add(twin.scheme, first, twin.buffers[0], middle, 512);
                stages.add(twin.scheme, "scale", middle, twin.buffers[1], 512);
                stages.add(twin.scheme, "rotate", twin.buffers[1], twin.buffers[0], 512);
            });
        });
        CHECK(twins.fused_nodes() == 6);
        CHECK(twins.fused.scheme.counters().transient_bytes == (std::string(first) == "scale" ? 0 : 2048));
    }
    Twin twin(gpu, {}, 1);
    const Transient middle = twin.transient(100);
    stages.add(twin.scheme, "offset", twin.buffers[0], middle, 100).set("k", 0);
    stages.add(twin.scheme, "scale", middle, twin.buffers[1], 100);
    const Withdrawal withdrawal = twin.scheme.withdraw(middle);
    ok(twin.scheme.wait_for_fusion());
    CHECK(ok(withdrawal.claim(ok(twin.scheme.submit())).read<std::uint32_t>()) == float_words(100, 1));
    CHECK(twin.scheme.counters().fused_nodes == 2);
}

GPU_TEST("a zero fill goes if the first node is proved to overwrite the transient, and comes back after a patch") {
    Stages stages(gpu);
    const auto is_filled = [](Twins& twins) {
        CHECK(twins.agree());
        return contains(ok(twins.fused.scheme.graphviz()), "zero");
    };
    Twins twins = chain(gpu, stages, {"scale", "gather"}, 500, 500);
    CHECK_FALSE(is_filled(twins));
    twins.each([](Twin& twin) { twin.nodes[0].set("count", 499); });
    CHECK(is_filled(twins));
    CHECK(tally(twins.fused.scheme) == Words{1, 1, 0});

    for (const auto& [entry, words, needs_fill] : {std::tuple("sparse", 500U, true),
                                                   {"accumulate", 500U, true},
                                                   {"pairs", 1000U, false},
                                                   {"pairs", 1002U, true},
                                                   {"bodies", 1000U, true},
                                                   {"bytes", 1000U, false},
                                                   {"rotate", 500U, false}}) {
        Twins each = chain(gpu, stages, {entry, "gather"}, 500, words);
        CHECK_MESSAGE(is_filled(each) == needs_fill, std::string(entry));
    }
    Twins grid = chain(gpu, stages, {"transpose", "blur"}, 0, 21 * 13);
    make_grid(grid, 21, 13);
    CHECK_FALSE(is_filled(grid));
}

GPU_TEST("a zero fill stays if a byte-addressed transient ends in a part of a word") {
    const ComputePipeline ones =
        Kernel{"ByteAddress data, ThreadId id", "data.Store(4 * id.x, 0x01010101);", "", 64}.on(gpu);
    const Buffer stain = gpu.buffer(std::vector<std::uint8_t>(10, 99));
    const Buffer seen = gpu.zeros<std::uint8_t>(10);
    Scheme scheme{gpu.device};
    const Transient bytes = scheme.transient({.size = 10});
    scheme.node("ones", ones).bind(bytes).groups(1);
    scheme.copy("look", bytes, 0, seen, 0);
    scheme.copy("stain", stain, 0, bytes, 0);
    run(scheme);
    run(scheme);
    CHECK(read<std::uint8_t>(seen) == std::vector<std::uint8_t>{1, 1, 1, 1, 1, 1, 1, 1, 0, 0});
}

GPU_TEST("the switch comes by itself, counts by itself, and calls no native node again") {
    Stages stages(gpu);
    Twins twins(gpu);
    int calls = 0;
    twins.each([&](Twin& twin) {
        const Transient start = twin.transient(600);
        const Transient middle = twin.transient(600);
        twin.scheme
            .native("fill",
                    [&](const NativeRecording& recording) {
                        ++calls;
                        return native_fill(recording, recording.buffers[0], 0x3e000000);
                    })
            .uses(start);
        twin.nodes = {stages.add(twin.scheme, "accumulate", start, middle, 600),
                      stages.add(twin.scheme, "shifted", middle, twin.buffers[1], 600)};
    });
    CHECK(twins.agree());
    const SchemeCounters before = twins.fused.scheme.counters();
    CHECK(before.fused_nodes == 0);
    std::uint32_t replays = 0;
    for (; replays < 6000 && twins.fused.scheme.counters().fused_nodes == 0; ++replays) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        REQUIRE(twins.agree());
    }
    CHECK(tally(twins.fused.scheme) == Words{1, 0, replays});
    CHECK(twins.fused.scheme.counters().fusion_switches == 1);
    CHECK(twins.fused.scheme.counters().transient_bytes == 2400);

    // A patch keeps the kernel, unless it makes a thread read another's element.
    twins.each([](Twin& twin) { twin.nodes[0].set("k", 0.3F).set("count", 77); });
    CHECK(twins.agree());
    CHECK(twins.fused.scheme.counters().fused_nodes == 2);
    twins.each([](Twin& twin) { twin.nodes[1].set("shift", 1); });
    CHECK(twins.agree());
    const SchemeCounters after = twins.fused.scheme.counters();
    CHECK(after.fused_nodes == 0);
    CHECK(after.fusion_switches == 2);
    CHECK(after.allocations == before.allocations);
    CHECK(tally(twins.fused.scheme) == Words{1, 2, replays});
    CHECK(calls == 2);

    twins.each([](Twin& twin) { twin.nodes[1].set("shift", 0); });
    CHECK(twins.fused_nodes() == 2);
}

GPU_TEST("a fused kernel follows resized buffers, and a mistake names the node that has it") {
    Stages stages(gpu);
    Twins twins = chain(gpu, stages, {"offset", "shifted"}, 1024, 1024);
    CHECK(twins.fused_nodes() == 2);
    twins.each([](Twin& twin) { ok(twin.buffers[1].set_size(400)); });
    CHECK(twins.agree());
    CHECK(twins.fused.scheme.counters().fused_nodes == 2);

    const Buffer wide = gpu.zeros<double>(1024, {.name = "wide"});
    twins.fused.nodes[0].bind("a", wide);
    refused(twins.fused.scheme.submit(), ErrorCode::stride_mismatch, {"node \"offset\"", "\"a\"", "wide"});
    twins.fused.nodes[0].bind("a", twins.fused.buffers[0]);
    CHECK(twins.fused_nodes() == 2);
}

GPU_TEST("timings name each node of a fused kernel") {
    Stages stages(gpu);
    Twin twin(gpu, {.timing = true}, 1);
    add_chain(stages, twin, {"scale", "offset"}, 2048, 2048);
    ok(twin.scheme.wait_for_fusion());
    const std::vector<NodeTime> times = ok(ok(twin.scheme.submit()).timings());
    CHECK(twin.scheme.counters().fused_nodes == 2);
    REQUIRE(times.size() == 3);
    CHECK(times[1].name == "scale");
    CHECK(times[2].name == "offset");
    CHECK(times[2].start == times[1].start + times[1].duration);
}

GPU_TEST("a reload reaches a fused kernel, and a file that has changed without one does not") {
    const TemporaryFolder folder;
    folder.write("amount.slang", "static const uint amount = 1;");
    const auto path = folder.write("add.slang", R"(import amount;
        RWStructuredBuffer<uint> data;
        [numthreads(4, 1, 1)] void main(uint3 id : SV_DispatchThreadID) { data[id.x] += amount; })");
    const ComputePipeline add = ok(gpu.device.load_pipeline(path));
    const Buffer data = gpu.zeros(4);
    Scheme scheme(gpu.device);
    const std::array nodes{scheme.node("one", add).bind(data).groups(1), scheme.node("two", add).bind(data).groups(1)};
    const auto fused_sum = [&] {
        ok(scheme.wait_for_fusion());
        run(scheme);
        return Words{static_cast<std::uint32_t>(scheme.counters().fused_nodes), read(data)[3]};
    };
    folder.write("amount.slang", "static const uint amount = 10;");
    CHECK(fused_sum() == Words{0, 2});
    CHECK(contains(ok(scheme.why_not_fused(nodes[0], nodes[1])), "has changed"));
    ok(gpu.device.reload_pipelines());
    CHECK(fused_sum() == Words{2, 22});
    folder.write("amount.slang", "static const uint amount = 100;");
    ok(gpu.device.reload_pipelines());
    run(scheme);
    CHECK(read(data)[3] == 222);
}

GPU_TEST("checked nodes run by themselves, so that a fault names its node") {
    const Gpu checked{gpu.backend, gpu.another_device({.checked = true})};
    Stages stages(checked);
    Twin twin(checked, {}, 1);
    add_chain(stages, twin, {"scale", "offset"}, 100, 100);
    ok(twin.scheme.wait_for_fusion());
    CHECK(contains(ok(twin.scheme.why_not_fused(twin.nodes[0], twin.nodes[1])), "is checked"));
    refused(ok(twin.scheme.submit()).wait(), ErrorCode::shader_fault, {"\"offset\""});
}

GPU_TEST("textures, samplers, handles, constant buffers and counts from the GPU go through a fused kernel") {
    const ShaderDesc shader{R"(import ingot;
        cbuffer Frame { uint count; float4 tint; }
        [ingot_compute] [numthreads(8, 1, 1)]
        void fetch(Interpolated<float4> image, Filter filter, Scattered<float4> colours, ThreadId id) {
            if (id.x < count) colours[id.x] = image.SampleLevel(filter, float2(id.x + 0.5, 0.5) / 4, 0) * tint;
        }
        [ingot_compute] [numthreads(8, 1, 1)]
        void paint(BufRO<float4> colours, DirectSpatial<float4> picture, Handle<uint> painted, ThreadId id) {
            if (id.x < count) {
                picture[uint2(id.x, 0)] = colours[id.x] + tint;
                InterlockedAdd(painted[0], 1u);
            }
        })"};
    const TextureDesc desc{.size = {4, 1}, .format = TextureFormat::rgba32_float};
    const Texture image = ok(gpu.device.create_texture(desc));
    const Texture picture = ok(gpu.device.create_texture(desc));
    ok(image.write(std::vector<float>{1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4}));
    const Buffer painted = gpu.zeros(1);
    const Buffer threads = gpu.buffer(Words{4});
    Scheme scheme(gpu.device);
    const Transient colours = scheme.transient<std::array<float, 4>>(4);
    const auto add = [&](const char* entry, float red) {
        Node node =
            scheme.node(entry, ok(gpu.device.create_pipeline(shader, {.entry = entry}))).bind("colours", colours);
        return node.set("count", 3).set("tint", std::array{red, 1.F, 1.F, 0.F}).indirect_threads(threads);
    };
    add("fetch", 10)
        .bind("image", image)
        .bind("filter", Sampler{.filter = Filter::nearest, .mip_filter = Filter::nearest});
    add("paint", 5).bind("picture", picture).bind("painted", painted);
    ok(scheme.wait_for_fusion());
    run(scheme);
    CHECK(scheme.counters().fused_nodes == 2);
    CHECK(scheme.counters().transient_bytes == 0);
    CHECK(read(painted) == Words{3});
    CHECK(ok(picture.read<float>()) == std::vector<float>{15, 2, 2, 0, 25, 3, 3, 0, 35, 4, 4, 0, 0, 0, 0, 0});
}

GPU_TEST("elementwise operations on tensors are fused") {
    for (const std::uint64_t count : {10'000U, 777U}) {
        const Words words = float_words(count, 1);
        std::vector<float> values(words.size());
        std::ranges::transform(words, values.begin(), [](std::uint32_t each) { return std::bit_cast<float>(each); });
        const Tensor x = ok(Tensor::from(gpu.device, values, {count}));
        const Tensor result = ok(Tensor::zeros(gpu.device, DType::f32, {count}));
        Scheme scheme(gpu.device);
        const auto next = [&] { return ok(Tensor::transient(scheme, DType::f32, {count})); };
        const Tensor square = ok(ops::multiply(x, x, {.out = next(), .scheme = scheme}));
        const Tensor sum = ok(ops::add(square, x, {.out = next(), .scheme = scheme}));
        ok(ops::multiply(sum, square, {.out = result, .scheme = scheme}));
        ok(scheme.wait_for_fusion());
        run(scheme);
        CHECK(scheme.counters().fused_nodes == 3);
        CHECK(scheme.counters().transient_bytes == 0);
        for (float& each : values) {
            const volatile float squared = each * each;
            each = (squared + each) * squared;
        }
        CHECK(ok(result.read<float>()) == values);
    }
}

}  // namespace
}  // namespace ingot::test::fusion_test
