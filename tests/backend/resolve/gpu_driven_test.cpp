#include "tests/support/manual_driver.hpp"
#include "tests/support/steps.hpp"

#include <array>

namespace ingot::test::gpu_driven_test {
namespace {

/// What the census kernel adds up for these counts.
Words census_of(Groups groups) {
    const auto triangle = [](std::uint64_t count) { return count * (count - 1) / 2; };
    const auto [x, y, z] = std::array<std::uint64_t, 3>{groups.x, groups.y, groups.z};
    return {static_cast<std::uint32_t>(x * y * z),
            static_cast<std::uint32_t>((triangle(x) * y * z) + (100 * triangle(y) * x * z) +
                                       (10000 * triangle(z) * x * y))};
}

SHADER_TEST("an indirect dispatch reads three counts at an offset, and zero skips it") {
    const ComputePipeline census = gpu.load("steps.slang", "census");
    for (const Groups groups : {Groups{1}, Groups{5, 3, 2}, Groups{1, 1, 7}, Groups{20000}, Groups{70, 30, 11},
                                Groups{0, 4, 4}, Groups{4, 4, 0}}) {
        const Buffer counts = gpu.buffer(Words{9, groups.x, groups.y, groups.z});
        const Buffer totals = gpu.zeros(2);
        gpu.run(Dispatch(census).bind("totals", totals).indirect(counts, 4));
        CHECK(read(totals) == census_of(groups));
    }
}

SHADER_TEST("a dispatch takes one, two or three numbers of threads from a buffer, and rounds them up") {
    const ComputePipeline census = gpu.load("steps.slang", "census");
    const std::vector<std::pair<Words, Groups>> cases{
        {{1}, {1}},       {{2}, {1}},    {{40001}, {20001}},     {{0}, {0}},
        {{9, 6}, {5, 3}}, {{9, 0}, {0}}, {{4, 5, 7}, {2, 3, 7}}, {{4, 5, 0}, {0}}};
    for (const auto& [threads, groups] : cases) {
        // The counts end the buffer, so reading three of them would be refused.
        const Buffer counts = gpu.zeros(1 + threads.size());
        const Buffer totals = gpu.zeros(2);
        const auto axes = static_cast<std::uint32_t>(threads.size());
        gpu.run(CommandList()
                    .write(counts, 4, threads)
                    .add(Dispatch(census).bind("totals", totals).indirect_threads(counts, 4, axes)));
        CHECK(read(totals) == census_of(groups));
    }
    const Buffer counts = gpu.buffer(Words{3});
    const ComputePipeline grow = gpu.load("steps.slang", "grow_counts");
    CommandList list;
    list.set_pipeline(grow).bind({counts});
    for (int i = 0; i < 10; ++i) {
        list.dispatch_indirect_threads(counts);
    }
    gpu.run(list);
    CHECK(read(counts) == Words{3 << 10});
}

SHADER_TEST("numbers of threads that are huge or badly placed are refused, and do not wrap") {
    const ComputePipeline census = gpu.load("steps.slang", "census");
    const Buffer counts = gpu.buffer(Words{1, UINT32_MAX});
    const Buffer totals = gpu.zeros(2);
    const auto submit = [&](std::uint64_t offset, std::uint32_t axes) {
        return gpu.device.submit(
            CommandList().add(Dispatch(census).bind("totals", totals).indirect_threads(counts, offset, axes)));
    };
    refused(gpu.device.wait(ok(submit(0, 2))), ErrorCode::limit_exceeded, {"1 x 2147483648 x 1 groups"});
    refused(submit(0, 0), ErrorCode::invalid_argument, {"1, 2 or 3 axes"});
    refused(submit(0, 4), ErrorCode::invalid_argument, {"1, 2 or 3 axes"});
    refused(submit(0, 3), ErrorCode::out_of_range);
    refused(submit(2, 1), ErrorCode::misaligned, {"thread counts"});
    CHECK(read(totals) == Words{0, 0});
}

SHADER_TEST("each indirect dispatch sets the next one's counts, even in the buffer that it came from") {
    const ComputePipeline grow =
        ok(gpu.device.load_pipeline(shader_path("steps.slang"), {.entry = "grow_counts", .prepare_indirect = true}));
    const Buffer counts = gpu.buffer(Words{3, 1, 1});
    CommandList list;
    list.set_pipeline(grow).bind({counts});
    for (int i = 0; i < 14; ++i) {
        list.dispatch_indirect(counts);
    }
    gpu.run(list);
    CHECK(read(counts) == Words{3 << 14, 1, 1});
}

SHADER_TEST("indirect groups keep their groupshared memory, barriers, waves and globals apart") {
    constexpr std::uint32_t groups = 9000;
    // Vulkan leaves a barrier undefined once some threads have returned. NVIDIA's GPUs go on without them.
    const std::uint32_t lanes = gpu.device.adapter().vendor == "NVIDIA" ? 40 : 64;
    const Buffer counts = gpu.buffer(Words{groups, 1, 1});
    const Buffer values = gpu.zeros(std::uint64_t{groups} * lanes);
    gpu.run(Dispatch(gpu.load("features.slang", "early_return"))
                .bind("values", values)
                .set("lanes", lanes)
                .indirect(counts));
    Words expected;
    for (std::uint32_t i = 0; i < groups * lanes; ++i) {
        expected.push_back((i / lanes * 100) + lanes - ((i + 1) % lanes));
    }
    CHECK(read(values) == expected);

    const Buffer result = gpu.zeros(3);
    gpu.run(Dispatch(gpu.load("features.slang", "waves")).bind("result", result).indirect(counts));
    constexpr std::uint32_t active = groups * 32;
    CHECK(read(result) == Words{active * (active - 1), active, gpu.device.adapter().limits.wave_size});

    const Buffer input = gpu.buffer(sequence(std::size_t{groups} * 64));
    const Buffer output = gpu.zeros(std::uint64_t{groups} * 64);
    gpu.run(Dispatch(gpu.load("plain.slang", "accumulate"))
                .bind("input", input)
                .bind("output", output)
                .set("loose", 2)
                .indirect(counts));
    CHECK(read(output) == sequence(std::size_t{groups} * 64, 2, 3));
}

SHADER_TEST("lanes that return inside loops and branches leave their waves, in direct and indirect dispatches") {
    const std::uint32_t groups = gpu.backend->name() == "host" ? 90 : 9000;
    Words expected(2);
    for (std::uint32_t lane = 0; lane < 40; ++lane) {
        expected[0] += groups * (lane % 2 == 0 ? lane % 5 : 0);
        expected[1] += groups * lane * (lane % 2 == 0 ? lane % 5 : 5);
    }
    const Buffer counts = gpu.buffer(Words{groups, 1, 1});
    const Buffer total = gpu.zeros(2);
    Dispatch dispatch(gpu.load("features.slang", "leaving_lanes"));
    gpu.run(dispatch.bind("total", total).groups(groups));
    CHECK(read(total) == expected);
    gpu.run(CommandList().clear(total).add(dispatch.indirect(counts)));
    CHECK(read(total) == expected);
}

SHADER_TEST("indirect counts past the limit skip the dispatch and fail the submission") {
    const ComputePipeline census = gpu.load("steps.slang", "census");
    const std::uint32_t too_many = gpu.device.adapter().limits.max_groups[1] + 1;
    const Buffer counts = gpu.buffer(Words{2, too_many, 1, 1, 1});
    const Buffer totals = gpu.zeros(2);
    CommandList list;
    list.set_pipeline(census)
        .bind({totals})
        .dispatch_indirect(counts, 8)
        .dispatch_indirect(counts, 0, {.label = "wild"})
        .dispatch({});
    const TimelineValue bad = ok(gpu.device.submit(list));
    const TimelineValue good = ok(gpu.device.submit({}));
    ok(gpu.device.wait(good));
    const std::string shape = "2 x " + std::to_string(too_many) + " x 1";
    refused(gpu.device.wait_idle(), ErrorCode::limit_exceeded, {"\"wild\"", shape});
    refused(gpu.device.wait(bad), ErrorCode::limit_exceeded, {"\"wild\""});
    ok(gpu.device.wait_idle());
    CHECK(read(totals) == Words{2, 0});
    const std::vector<Signal> signals = ok(gpu.device.context().poll_signals());
    REQUIRE(signals.size() == 3);
    CHECK(signals[0].kind == SignalKind::failed);
    CHECK(signals[0].value == bad);

    list.reset();
    list.set_pipeline(census).bind({totals});
    refused(gpu.device.submit(CommandList(list).dispatch_indirect(counts, 12)), ErrorCode::out_of_range);
    refused(gpu.device.submit(CommandList(list).dispatch_indirect(counts, 2)), ErrorCode::misaligned,
            {"multiple of 4"});
}

TEST_CASE("an indirect dispatch does not make the host wait for its counts") {
    const Manual gpu;
    const Buffer counts = gpu.zeros(3);
    const Buffer totals = gpu.zeros(2);
    const ComputePipeline census = gpu.load("steps.slang", "census");
    const TimelineValue producer = ok(gpu.other.submit(CommandList().fill(counts, 1)));
    ok(gpu.device.submit(CommandList().add(Dispatch(census).bind("totals", totals).indirect(counts))));
    CHECK(gpu.state->waits == 1);
    CHECK(!gpu.is_done(producer));
}

SHADER_TEST("each item of a batch has its own bindings, words and counts") {
    const ComputePipeline mix = gpu.load("steps.slang", "mix");
    const Words source = sequence(300, 5, 7);
    const Buffer input = gpu.buffer(source);
    for (const bool same_size : {true, false}) {
        std::vector<Buffer> outputs;
        std::vector<Dispatch> items;
        for (std::uint32_t i = 0; i < 500; ++i) {
            const std::uint32_t count = same_size ? 100 : i * 37 % 300;
            items.push_back(Dispatch(mix)
                                .bind("input", input)
                                .bind("output", outputs.emplace_back(gpu.zeros(count)))
                                .set("salt", i)
                                .set("count", count)
                                .threads(count));
        }
        gpu.run(CommandList().add_batch(items).add_batch(items));
        for (std::uint32_t i = 0; i < 500; i += 3) {
            Words expected(outputs[i].size() / 4);
            mix_on_host(source, expected, i);
            mix_on_host(source, expected, i);
            CHECK(read(outputs[i]) == expected);
        }
    }
}

SHADER_TEST("a batch has three-dimensional counts, blocks and handles") {
    const ComputePipeline census =
        ok(gpu.device.load_pipeline(shader_path("steps.slang"), {.entry = "census", .prepare_batch = true}));
    const std::array shapes{Groups{2, 3, 4}, Groups{0}, Groups{4, 3, 2}, Groups{1, 1, 9}};
    std::vector<Buffer> totals;
    std::array<Binding, shapes.size()> bindings;
    std::vector<BatchItem> items;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        bindings.at(i) = totals.emplace_back(gpu.zeros(2));
        items.push_back({{&bindings.at(i), 1}, {}, shapes.at(i)});
    }
    gpu.run(CommandList().set_pipeline(census).dispatch_batch(items).dispatch_batch({}));
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        CHECK(read(totals[i]) == census_of(shapes.at(i)));
    }
    items[2].bindings = {};
    refused(gpu.device.submit(CommandList().set_pipeline(census).dispatch_batch(items)), ErrorCode::missing_binding,
            {"item 2"});

    const ComputePipeline blocks = gpu.load("plain.slang", "blocks");
    const ComputePipeline handles = gpu.load("handles.slang", "in_broadcast");
    std::vector<Dispatch> first;
    std::vector<Dispatch> second;
    for (std::uint32_t i = 0; i < 2; ++i) {
        first.push_back(Dispatch(blocks)
                            .set("block.add", i)
                            .bind("block.target", totals[i])
                            .set("block.scale", std::array<std::uint32_t, 8>{0, 0, 0, 0, 10 + i})
                            .groups(1));
        second.push_back(Dispatch(handles).set("pair.bias", 100 * (i + 1)).bind("pair.target", totals[i]).groups(1));
    }
    gpu.run(CommandList().add_batch(first).add_batch(second));
    CHECK(read(totals[0]) == Words{100, 10});
    CHECK(read(totals[1]) == Words{201, 12});
    refused(gpu.device.submit(CommandList().add_batch(std::array{first[0], second[0]})), ErrorCode::invalid_argument,
            {"item 1", "one pipeline"});
}

}  // namespace
}  // namespace ingot::test::gpu_driven_test
