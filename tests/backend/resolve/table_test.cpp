// Unbounded arrays of textures, and the other parameters that shaders for renderers have, in lists and schemes.
#include "tests/support/harness.hpp"

#include <fmt/core.h>

namespace ingot::test::table_test {
namespace {

constexpr const char* table_source = R"(
    Texture2D<uint> sources[];
    RWTexture2D<uint> targets[];
    cbuffer Step { uint add; }
    RWStructuredBuffer<uint> seen;
    [numthreads(64, 1, 1)] void look(uint t : SV_DispatchThreadID) { seen[t] = sources[t][uint2(0)] + add; }
    [numthreads(64, 1, 1)] void mark(uint t : SV_DispatchThreadID) { targets[t][uint2(0)] = targets[t][uint2(0)] * 2 + t; }
)";

struct Tables {
    Tables(const Device& device, std::uint32_t count)
        : look(ok(device.create_pipeline({table_source}, {.entry = "look"}))),
          mark(ok(device.create_pipeline({table_source}, {.entry = "mark"}))),
          seen(ok(device.create_buffer<std::uint32_t>(count))) {
        for (std::uint32_t i = 0; i < count; ++i) {
            textures.push_back(ok(device.create_texture({.format = TextureFormat::r32_uint})));
            ok(textures.back().write(std::array{i}));
        }
    }

    template <class Target>
    Target& bind_all(Target& target, const char* table) const {
        for (std::size_t i = 0; i < textures.size(); ++i) {
            target.bind(fmt::format("{}[{}]", table, i), textures[i]);
        }
        return target;
    }

    ComputePipeline look;
    ComputePipeline mark;
    Buffer seen;
    std::vector<Texture> textures;
};

bool has_tables(const Gpu& gpu) {
    const bool capable = gpu.device.adapter().capabilities.texture_handles;
    if (!capable) {
        refused(gpu.device.create_pipeline({table_source}, {.entry = "look"}), ErrorCode::unsupported,
                {"texture_handles"});
    }
    return needs("texture_handles", capable);
}

GPU_TEST("the elements of a table are ordered and patched like any binding") {
    if (!has_tables(gpu)) {
        return;
    }
    const Tables tables(gpu.device, 300);
    Scheme scheme(gpu.device);
    Node marking = scheme.node("mark", tables.mark).threads(300);
    Node looking = scheme.node("look", tables.look).bind("seen", tables.seen).threads(300);
    tables.bind_all(marking, "targets");
    tables.bind_all(looking, "sources").set("add", 1);
    ok(scheme.submit());
    CHECK(read(tables.seen) == sequence(300, 1, 3));
    looking.bind("sources[0]", tables.textures[299]);
    ok(scheme.submit());
    Words expected = sequence(300, 1, 7);
    expected[0] = expected[299];
    CHECK(read(tables.seen) == expected);

    Dispatch mark(tables.mark);
    Dispatch look(tables.look);
    look.set("add", 0).bind("sources[5]", tables.textures[0]);
    ok(ok(gpu.device.create_context()).submit(CommandList().add(tables.bind_all(mark, "targets").threads(300))));
    gpu.run(tables.bind_all(look, "sources").bind("seen", tables.seen).threads(300));
    CHECK(read(tables.seen) == sequence(300, 0, 15));
}

GPU_TEST("a table takes a buffer of bindless indices, and is then ordered as handles in memory are") {
    if (!has_tables(gpu)) {
        return;
    }
    const Tables tables(gpu.device, 100);
    std::vector<BindlessIndex> indices;
    const ResourceSet set = ok(gpu.device.create_resource_set());
    for (const Texture& texture : tables.textures) {
        indices.push_back(ok(texture.bindless_index()));
        ok(set.add(texture));
    }
    const Buffer table = gpu.buffer(indices);
    Scheme scheme(gpu.device);
    scheme.node("mark", tables.mark).bind("targets", table).threads(100);
    scheme.node("look", tables.look)
        .bind("sources", table)
        .uses(set, Access::read)
        .bind("seen", tables.seen)
        .set("add", 0)
        .threads(100);
    ok(ok(gpu.device.create_context())
           .submit(CommandList().add(Dispatch(tables.mark).bind("targets", table).threads(100))));
    ok(scheme.submit());
    CHECK(read(tables.seen) == sequence(100, 0, 7));
    CHECK(ok(tables.textures[2].read<std::uint32_t>()) == Words{14});
}

GPU_TEST("a wrong element of a table is refused by its number, and checked mode reports a missing one") {
    if (!has_tables(gpu)) {
        return;
    }
    const Device device = gpu.another_device({.checked = true});
    const Tables tables(device, 64);
    const auto submit = [&](const Dispatch& dispatch) { return device.submit(CommandList().add(dispatch)); };
    Dispatch look(tables.look);
    look.bind("seen", tables.seen).set("add", 0).groups(1);
    refused(submit(look), ErrorCode::missing_binding, {"\"sources\""});
    refused(submit(Dispatch(look).bind("sources", tables.textures[0])), ErrorCode::type_mismatch, {"\"sources[0]\""});
    refused(submit(Dispatch(look).bind("sources[1]", tables.seen)), ErrorCode::type_mismatch, {"takes a texture"});
    refused(submit(Dispatch(look).bind("sources[1]", Sampler{})), ErrorCode::type_mismatch, {"no sampler"});
    refused(submit(Dispatch(look).bind("sources[4000000000]", tables.textures[0])), ErrorCode::extra_binding);
    const Texture colours = ok(device.create_texture({.name = "colours"}));
    refused(submit(Dispatch(look).bind("sources[9]", colours)), ErrorCode::type_mismatch,
            {"\"sources\"", "element 9", "\"colours\""});
    CHECK(!device.wait(ok(submit(Dispatch(look).bind("sources[9]", tables.textures[9])))));
    ok(device.wait(ok(submit(tables.bind_all(look, "sources")))));
}

SHADER_TEST("an append buffer's counter sizes the next node of a scheme, through a transient") {
    constexpr const char* source = R"(
        Buffer<uint> numbers;
        AppendStructuredBuffer<uint> odd;
        ConsumeStructuredBuffer<uint> rest;
        RWBuffer<uint> sum;
        [numthreads(64, 1, 1)] void keep(uint t : SV_DispatchThreadID) { if (numbers[t] % 2 != 0) odd.Append(numbers[t]); }
        [numthreads(1, 1, 1)] void add() { InterlockedAdd(sum[0], rest.Consume()); })";
    const Buffer numbers = gpu.buffer(sequence(1000));
    const Buffer sum = gpu.zeros(1);
    Scheme scheme(gpu.device);
    const Transient items = scheme.transient<std::uint32_t>(1000);
    const Transient count = scheme.transient<std::uint32_t>(1);
    scheme.node("keep", ok(gpu.device.create_pipeline({source}, {.entry = "keep"})))
        .bind("numbers", numbers)
        .bind("odd", items)
        .bind("odd.counter", count)
        .threads(1000);
    scheme.node("add", ok(gpu.device.create_pipeline({source}, {.entry = "add"})))
        .bind("rest", items)
        .bind("rest.counter", count)
        .bind("sum", sum)
        .indirect_threads(count);
    ok(scheme.submit());
    ok(scheme.submit());
    CHECK(read(sum) == Words{2 * 500 * 500});
}

}  // namespace
}  // namespace ingot::test::table_test
