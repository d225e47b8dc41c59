// Under default settings a result is right or refused, and a refusal loses nothing.
#include "tests/support/command.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/scheme_steps.hpp"
#include "tests/support/tensors.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace ingot::test::default_data_test {
namespace {

namespace fs = std::filesystem;

Tensor all_ones(const Place& place, const Shape& shape) {
    return ok(tensor_of(place, DType::f32, {1}, {1}).broadcast(shape));
}

GPU_TEST("a transient starts each submission as zeros, at no cost if its first node overwrites it") {
    const ComputePipeline count =
        Kernel{"Scattered<uint> bins, ThreadId id", "InterlockedAdd(bins[id.x % 2], 1);", "", 8}.on(gpu);
    const ComputePipeline store = Kernel{"Scattered<uint> to, ThreadId id", "to[id.x] = 9;", "", 4}.on(gpu);
    const Buffer fives = gpu.buffer(Words(4, 5));
    const Buffer output = gpu.zeros(4);
    struct Case {
        std::function<void(Scheme&, const Transient&)> first;
        Words expected;
        bool is_zeroed;
    };
    for (const Case& each : std::vector<Case>{
             {[](Scheme&, const Transient&) {}, {0, 0, 0, 0}, true},
             {[&](Scheme& s, const Transient& t) { s.node("count", count).bind(t).groups(1); }, {4, 4, 0, 0}, true},
             {[&](Scheme& s, const Transient& t) { s.copy("part", fives, 0, t, 4, 8); }, {0, 5, 5, 0}, true},
             {[&](Scheme& s, const Transient& t) { s.node("store", store).bind(t, Access::write).groups(1); },
              {9, 9, 9, 9},
              true},
             {[&](Scheme& s, const Transient& t) { s.copy("whole", fives, 0, t, 0); }, {5, 5, 5, 5}, false},
             {[](Scheme& s, const Transient& t) { s.fill("fill", t, 7); }, {7, 7, 7, 7}, false},
             {[&](Scheme& s, const Transient& t) { s.node("store", store).bind(t, Access::overwrite).groups(1); },
              {9, 9, 9, 9},
              false}}) {
        Scheme scheme{gpu.device, {.fusion = false}};
        const Transient earlier = scheme.transient<std::uint32_t>(4);
        const Transient own = scheme.transient<std::uint32_t>(4);
        scheme.fill("litter", earlier, 1);
        scheme.copy("use", earlier, 0, output, 0);
        each.first(scheme, own);
        scheme.copy("keep", own, 0, output, 0);
        for (int frame = 0; frame < 3; ++frame) {
            run(scheme);
            CHECK(read(output) == each.expected);
        }
        CHECK(contains(ok(scheme.graphviz()), "zero") == each.is_zeroed);
    }
}

GPU_TEST("tensor: it binds only to scalars and vectors of its own type, and its buffer to any") {
    const Tensor floats = tensor_of(gpu.device, DType::f32, {4}, {1, 2, 3, 4});
    const auto submit = [&](const std::string& type, const auto& data) {
        const ComputePipeline clear =
            Kernel{type + " data", "data[0] = data[1];", "struct Pair { float a; uint b; }"}.on(gpu);
        return gpu.device.submit(CommandList().add(Dispatch(clear).bind("data", data).groups(1)));
    };
    for (const char* type : {"Scattered<uint>", "Scattered<int2>", "Handle<uint>", "Scattered<uint64_t>"}) {
        refused(submit(type, floats), ErrorCode::type_mismatch, {"\"data\"", "f32"});
    }
    CHECK(reals(floats) == Reals{1, 2, 3, 4});
    ok(submit("Scattered<uint>", ok(floats.buffer())));
    CHECK(reals(floats) == Reals{2, 2, 3, 4});
    ok(submit("Scattered<float2>", floats));
    ok(submit("Scattered<Pair>", floats));
    CHECK(reals(floats) == Reals{3, 4, 3, 4});

    Scheme scheme{gpu.device};
    scheme.node("store", Kernel{"Scattered<float> to", "to[0] = 1;"}.on(gpu))
        .bind("to", tensor_of(gpu.device, DType::i32, {1}, {0}))
        .groups(1);
    refused(scheme.submit(), ErrorCode::type_mismatch, {"\"to\"", "i32"});
}

GPU_TEST("tensor: an einsum of halves is right where only its intermediate results would overflow") {
    for (const Place& place : places(gpu)) {
        const Tensor large = tensor_of(place, DType::f16, {2, 512}, Reals(1024, 256));
        const Tensor small = tensor_of(place, DType::f16, {2}, Reals(2, 1.0 / 4096));
        CHECK(reals(ok(ops::einsum("ij,k->ik", {large, small}))) == Reals(4, 32));
        const Tensor square = tensor_of(place, DType::f16, {2, 2}, Reals(4, 512));
        const Tensor wide = tensor_of(place, DType::f16, {2, 8}, Reals(16, 1.0 / 4096));
        CHECK(reals(ok(ops::einsum("ab,bc,cd->ad", {square, square, wide}))) == Reals(16, 256));
    }
}

GPU_TEST("tensor: long sums and products are whole, even with no workspace") {
    constexpr std::uint64_t count = 12'000'000;
    CHECK(reals(ok(ops::sum(all_ones(gpu.device, {count}), {}, {.max_workspace = 0}))) == Reals{count});
    constexpr std::uint64_t inner = 1'200'000;
    CHECK(reals(ok(ops::matmul(all_ones(gpu.device, {4, inner}), all_ones(gpu.device, {inner, 4}),
                               {.max_workspace = 0}))) == Reals(16, inner));
}

GPU_TEST("a shader's loops run to their end, or its submission fails and names the limit") {
    const std::string step = "state = state * 3 + (to[1] & state) + 1;";
    for (const std::string& loops :
         {"for (uint i = 0; i < rounds * 100; ++i) " + step,
          "for (uint i = 0; i < rounds; ++i) for (uint j = 0; j < 100 + to[1]; ++j) " + step,
          "for (uint i = 0;; ++i) { if (i == rounds * 100) { to[0] = state; return; }" + step + "}"}) {
        const ComputePipeline pipeline =
            Kernel{"Scattered<uint> to, uint rounds", "uint state = 0;" + loops + "to[0] = state;"}.on(gpu);
        for (const std::uint32_t rounds : {500U, 900U}) {
            INFO(loops, rounds);
            const Buffer output = gpu.zeros(2);
            ok(gpu.device.submit(
                CommandList().add(Dispatch(pipeline).bind("to", output).set("rounds", rounds).groups(1))));
            std::uint32_t expected = 0;
            for (std::uint32_t i = 0; i < rounds * 100; ++i) {
                expected = (expected * 3) + 1;
            }
            // Newer lavapipes have no such limit.
            const Result<Words> words = output.read<std::uint32_t>();
            if (!words && rounds == 900 && gpu.device.adapter().type == AdapterType::cpu) {
                refused(words, ErrorCode::limit_exceeded, {"65,535"});
            } else {
                CHECK(ok(words)[0] == expected);
            }
        }
    }
}

SHADER_TEST("collectives take only the group's values from scratch that is longer") {
    const Buffer output = gpu.zeros(96);
    const Kernel kernel{"Scattered<uint> to, GroupThreadId id", R"(
        for (uint i = id.x; i < 128; i += 48) scratch[i] = 999;
        GroupMemoryBarrierWithGroupSync();
        to[id.x] = workgroup_reduce(2u, id.x, scratch);
        to[48 + id.x] = workgroup_inclusive_scan(1u, id.x, scratch);)",
                        "groupshared uint scratch[128];", 48};
    gpu.run(Dispatch(kernel.on(gpu)).bind("to", output).groups(1));
    Words expected = sequence(48, 96, -2U);
    std::ranges::copy(sequence(48, 1), std::back_inserter(expected));
    CHECK(read(output) == expected);
}

GPU_TEST("a refused einsum, or a refused group of unequal buffers, changes nothing") {
    Scheme scheme{gpu.device};
    const std::string empty = ok(scheme.graphviz());
    CHECK(!ops::einsum("ab,c->bc", {all_ones(gpu.device, {3, 1 << 22}), all_ones(gpu.device, {1 << 28})},
                       {.scheme = scheme}));
    CHECK(ok(scheme.graphviz()) == empty);

    const PingPong pair{gpu.buffer(Words{1}), gpu.buffer(Words{2, 2})};
    const Buffer count = gpu.buffer(Words{1});
    scheme.repeat(GpuCount{count, 0, 4}, [&](const Repeat&) {
        scheme.copy("copy", pair.current(), 0, pair.next(), 0, 4);
        scheme.swap(pair);
    });
    CHECK(!scheme.submit());
    CHECK(read(pair.buffer()) == Words{1});
}

GPU_TEST("tensor: lists and nodes that are edited keep following the right slices") {
    const Tensor all = ok(Tensor::zeros(gpu.device, DType::u32, {4}));
    const SliceOffset at;
    const Tensor slice = ok(all.slice(0, at, 1));
    const ComputePipeline add = Kernel{"Scattered<uint> to", "to[0] += 1;"}.on(gpu);
    CommandList list;
    for (const std::uint64_t position : {3U, 1U, 3U}) {
        ok(at.set(position));
        list.add(Dispatch(add).bind("to", slice).groups(1));
    }
    gpu.run(list);
    CHECK(reals(all) == Reals{0, 1, 0, 2});

    Scheme scheme{gpu.device};
    Node node = scheme.node("add", add).bind("to", slice).bind("absent", slice).groups(1);
    refused(scheme.submit(), ErrorCode::extra_binding, {"absent"});
    run(scheme);
    node.pipeline(Kernel{"Scattered<uint> other", "other[0] += 10;"}.on(gpu)).bind("other", slice);
    ok(at.set(0));
    run(scheme);
    CHECK(reals(all) == Reals{10, 1, 0, 3});
}

TEST_CASE("a save that fails or is killed leaves the old file, and no other") {
    const CommandFolder folder;
    const fs::path file = folder.write("kept.npy", "the old contents");
    const Tensor tensor = ok(Tensor::zeros(Place::host(), DType::f32, {1 << 16}));
    for (const bool is_killed : {false, true}) {
        const pid_t child = fork();
        if (child == 0) {
            const rlimit little{4096, 4096};
            setrlimit(RLIMIT_FSIZE, &little);
            std::signal(SIGXFSZ, is_killed ? +[](int) { _exit(7); } : SIG_IGN);
            const Result<void> saved = save_npy(tensor, file);
            _exit(!saved && saved.error().code == ErrorCode::io_failed ? 0 : 1);
        }
        int status = -1;
        CHECK(waitpid(child, &status, 0) == child);
        CHECK(WEXITSTATUS(status) == (is_killed ? 7 : 0));
        CHECK(folder.read("kept.npy") == "the old contents");
        CHECK(folder.file_names() == std::vector<std::string>{"kept.npy"});
    }

    fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink("kept.npy", folder.path() / "link.npy");
    ok(save_npy(tensor, folder.path() / "link.npy"));
    CHECK(fs::is_symlink(folder.path() / "link.npy"));
    CHECK(fs::status(file).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
    CHECK(ok(load_npy(Place::host(), file)).count() == tensor.count());
}

GPU_TEST("a pipeline from a relative path is reloaded after the working directory has changed") {
    const TemporaryFolder folder;
    const auto save = [&](int value) {
        folder.write("value.slang", fmt::format("public static const uint value = {};", value));
    };
    save(1);
    folder.write("main.slang", Kernel{"Scattered<uint> to", "to[0] = value;", "import value;"}.shader().source);
    const fs::path home = fs::current_path();
    fs::current_path(folder.path());
    const Result<ComputePipeline> pipeline = gpu.device.load_pipeline("main.slang");
    fs::current_path(home);
    save(2);
    CHECK(ok(gpu.device.reload_pipelines()) == 1);
    const Buffer output = gpu.zeros(1);
    gpu.run(Dispatch(ok(pipeline)).bind("to", output).groups(1));
    CHECK(read(output) == Words{2});
}

}  // namespace
}  // namespace ingot::test::default_data_test
