// With default settings, an access outside a buffer, a texture or an array harms nothing.
#include "tests/support/scheme_steps.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace ingot::test::bounds_test {
namespace {

using Floats = std::vector<float>;

Dispatch access(const Gpu& gpu, const std::string& entry) {
    return Dispatch(gpu.load("bounds.slang", entry)).groups(1);
}

SHADER_TEST("bounds: outside a buffer a load gives zero, and a store or an atomic does nothing") {
    Dispatch dispatch = access(gpu, "elements");
    for (const std::int64_t at : {2LL, 3LL, -1LL, 1LL << 31, 1LL << 32, (1LL << 59) + 1, -(1LL << 32)}) {
        INFO(at);
        const Buffer whole = gpu.buffer(sequence(64, 1));
        const Buffer items = ok(whole.view({.offset = 32, .size = 64, .stride = 32}));
        const Buffer counters = ok(whole.view({.offset = 160, .size = 8}));
        const Buffer seen = gpu.buffer(Words{9, 9});
        gpu.run(dispatch.bind("items", items).bind("counters", counters).bind("seen", seen).set("at", at));
        CHECK(read(seen) == Words{0, 0});
        CHECK(read(whole) == sequence(64, 1));
    }
}

SHADER_TEST("bounds: a handle reaches only its own buffer, and a null or stale one reaches nothing") {
    Dispatch dispatch = access(gpu, "handles");
    const Buffer whole = gpu.buffer(sequence(32, 1));
    // Its offset does not suit a wide load, and the host cannot know what it will be read as.
    const Buffer view = ok(whole.view({.offset = 20, .size = 36}));
    const auto run = [&](BindlessIndex index, int at) {
        const Buffer table = gpu.buffer(Words{index.bits});
        const Buffer seen = gpu.buffer(Words{9, 9, 9});
        gpu.run(dispatch.bind("table", table).bind("seen", seen).set("at", at));
        return read(seen);
    };
    const BindlessIndex live = ok(view.bindless_index());
    for (const int at : {2, -1, INT32_MAX, INT32_MIN}) {
        CHECK(run(live, at) == Words{0, 0, 2});
        CHECK(run({}, at) == Words{0, 0, 0});
    }
    CHECK(run({}, 0) == Words{0, 0, 0});
    CHECK(run({live.bits + (1U << BindlessIndex::slot_bits)}, 0) == Words{0, 0, 0});
    CHECK(read(whole) == sequence(32, 1));
    CHECK(run(live, 1) == Words{11, 7, 2});
    CHECK(read(view) == Words{6, 7, 8, 9, 12, 7, 7, 7, 14});
}

GPU_TEST("bounds: a handle is stale for the next submission, while earlier work still uses it") {
    const Delay delay(gpu);
    const Context other = ok(gpu.device.create_context());
    const Buffer table = gpu.zeros(1);
    const Buffer early = gpu.zeros(3);
    const Buffer late = gpu.zeros(3);
    const ResourceSet none = ok(gpu.device.create_resource_set());
    Dispatch dispatch = access(gpu, "handles").bind("table", table).set("at", 0);
    Scheme scheme{gpu.device, {.context = other}};
    scheme.node("late", gpu.load("bounds.slang", "handles")).bind(table).bind(late).set("at", 0).groups(1).uses(none);
    run(scheme);
    for (const bool is_replayed : {false, true}) {
        const Buffer whole = gpu.buffer(sequence(4, 1));
        ok(late.fill(9));
        {
            const Buffer view = ok(whole.view({}));
            ok(table.write(Words{ok(view.bindless_index()).bits}));
            delay.hold(gpu.device.context());
            ok(gpu.device.submit(CommandList().add(Dispatch(dispatch).bind("seen", early).uses(view))));
        }
        if (is_replayed) {
            ok(scheme.submit());
        } else {
            ok(gpu.device.submit(CommandList().add(dispatch.bind("seen", late))));
        }
        CHECK(read(late) == Words{0, 0, 0});
        CHECK(read(early) == Words{2, 7, 1});
        CHECK(read(whole) == Words{12, 7, 7, 7});
    }
}

SHADER_TEST("bounds: each word of a byte buffer's access is bounded by itself, at any alignment") {
    Dispatch dispatch = access(gpu, "bytes");
    for (const std::uint32_t start : {16U, 20U}) {
        for (const std::uint32_t at : {0U, 4U, 12U, 16U, 20U, 28U, 32U, 0x7ffffff0U, 0xfffffff0U}) {
            INFO(start, " ", at);
            Words expected = sequence(20, 100);
            const Buffer whole = gpu.buffer(expected);
            const Buffer view = ok(whole.view({.offset = start, .size = 32}));
            const Buffer seen = gpu.zeros<std::array<std::uint32_t, 4>>(1);
            gpu.run(dispatch.bind("data", view).bind("seen", seen).set("at", at));
            Words loaded(4);
            for (std::uint32_t i = 0; i < 4 && (at / 4) + i < 8; ++i) {
                loaded[i] = std::exchange(expected[((start + at) / 4) + i], 11 + i);
            }
            CHECK(read(seen) == loaded);
            CHECK(read(whole) == expected);
        }
    }
}

SHADER_TEST("a struct in a byte buffer has the layout that it has in C++") {
    struct Record {
        std::uint64_t start;
        std::uint64_t count;
        bool first;
        bool second;
        std::uint16_t narrow;
        std::array<float, 3> where;
        bool operator==(const Record&) const = default;
    };
    const Record in_bytes{1ULL << 40, 2, false, true, 3, {4, 5, 6}};
    const Record in_elements{7, 8, true, false, 9, {10, 11, 12}};
    Dispatch dispatch = access(gpu, "records");
    for (const std::uint32_t at : {4U, 16U}) {
        Words words(32);
        std::memcpy(&words[at / 4], &in_bytes, sizeof in_bytes);
        const Buffer data = gpu.buffer(words);
        const Buffer typed = gpu.buffer(std::vector{in_elements, Record{}});
        gpu.run(dispatch.bind("data", data).bind("typed", typed).set("at", at));
        std::memcpy(&words[(at / 4) + 8], &in_elements, sizeof in_elements);
        words[0] = 1;
        CHECK(read(data) == words);
        CHECK((read<Record>(typed)[1] == in_bytes));
    }
}

SHADER_TEST("bounds: an index outside an array stays inside it, and checked mode reports it") {
    const Gpu checked{gpu.backend, gpu.another_device({.checked = true})};
    const std::array given{5U, 6U, 7U, 8U};
    for (const int at : {4, -1, 1 << 30}) {
        const Buffer seen = gpu.zeros(4);
        gpu.run(access(gpu, "arrays").set("given", given).set("at", at).bind("seen", seen));
        CHECK(read(seen) == Words{40, 8, 110, 9});
    }
    const Buffer seen = checked.zeros(4);
    const Dispatch dispatch = access(checked, "arrays").set("given", given).set("at", -2).bind("seen", seen);
    refused(checked.device.wait(ok(checked.device.submit(CommandList().add(dispatch)))), ErrorCode::shader_fault,
            {"index -2 of an array at line", "length is 4"});
}

SHADER_TEST("bounds: without the checks, accesses that are in bounds are the same") {
    const ComputePipeline pipeline =
        ok(gpu.device.load_pipeline(shader_path("bounds.slang"), {.entry = "bytes", .bounds_checks = false}));
    const Buffer data = gpu.buffer(sequence(6, 1));
    const Buffer seen = gpu.zeros<std::array<std::uint32_t, 4>>(1);
    gpu.run(Dispatch(pipeline).bind("data", data).bind("seen", seen).set("at", 4).groups(1));
    CHECK(read(seen) == Words{2, 3, 4, 5});
    CHECK(read(data) == Words{1, 11, 12, 13, 14, 6});
}

GPU_TEST("bounds: outside a texture's level a load gives zero and a store does nothing, and checked mode reports it") {
    for (const bool is_checked : {false, true}) {
        const Gpu own{gpu.backend, gpu.another_device({.checked = is_checked})};
        const Texture image =
            ok(own.device.create_texture({.size = {4, 4}, .format = TextureFormat::r32_float, .mip_levels = 2}));
        const Texture target = ok(own.device.create_texture({.size = {2, 2}, .format = TextureFormat::r32_float}));
        ok(image.clear({3, 0, 0, 0}));
        const Buffer seen = own.zeros<std::array<float, 4>>(1);
        Dispatch dispatch = access(own, "texels").bind("image", image).bind("target", target).bind("seen", seen);
        using At = std::array<int, 3>;
        for (const At& at : {At{4, 0, 0}, At{-1, 0, 0}, At{0, 2, 1}, At{2, 2, 2}, At{2, 2, -1}, At{1 << 30, 0, 0}}) {
            const Result<void> done = own.device.wait(ok(own.device.submit(CommandList().add(dispatch.set("at", at)))));
            is_checked ? refused(done, ErrorCode::shader_fault, {"texel (" + std::to_string(at[0]), "\"image\""})
                       : ok(done);
            CHECK(read<float>(seen) == Floats{0, 0, 0, 0});
        }
        CHECK(ok(target.read<float>()) == Floats{0, 0, 0, 0});
        own.run(dispatch.set("at", At{1, 1, 1}));
        CHECK(read<float>(seen) == Floats{3, 0, 0, 1});
        CHECK(ok(target.read<float>()) == Floats{0, 0, 0, 5});
    }
}

GPU_TEST("bounds: a null texture handle, or a buffer's, gives zero") {
    if (!needs("texture_handles", gpu.device.adapter().capabilities.texture_handles)) {
        return;
    }
    const Buffer seen = gpu.buffer(std::vector<std::array<float, 4>>{{1, 1, 1, 1}});
    for (const BindlessIndex index : {BindlessIndex{}, ok(seen.bindless_index())}) {
        const Buffer images = gpu.buffer(Words{index.bits});
        gpu.run(access(gpu, "texture_handle").bind("images", images).bind("filter", Sampler{}).bind("seen", seen));
        CHECK(read<float>(seen) == Floats{0, 0, 0, 0});
    }
}

}  // namespace
}  // namespace ingot::test::bounds_test
