// What shaders see of textures. Both backends are held to the same model on the CPU.
#include "support/texture_format.hpp"
#include "tests/support/command.hpp"
#include "tests/support/texels.hpp"

#include <algorithm>
#include <cstring>
#include <set>

namespace ingot::test::texture_shader_test {
namespace {

using Format = TextureFormat;

TextureDesc odd_desc(Format format, std::uint32_t dimensions) {
    return {.size = {13, 6, dimensions == 3 ? 5U : 1U}, .format = format, .dimensions = dimensions, .mip_levels = 3};
}

GPU_TEST("SampleLevel honours two samplers of one dispatch, in every format, filter and wrap mode") {
    std::mt19937 random(3);
    // These are never at the edge of a texel or halfway between levels, where the nearest is open to doubt.
    std::vector<Texel> places(128);
    for (Texel& at : places) {
        const auto off_edge = [&](std::initializer_list<int> sizes) {
            for (;;) {
                const float x = std::uniform_real_distribution(-1.5F, 2.5F)(random);
                if (std::ranges::all_of(sizes, [&](int size) {
                        return std::abs(std::remainder(x * static_cast<float>(size), 1.0F)) > 0.02F;
                    })) {
                    return x;
                }
            }
        };
        at = {off_edge({13, 6, 3}), off_edge({6, 3, 1}), off_edge({5, 2, 1}),
              (static_cast<float>(random() % 12) / 3) - 1};
    }
    const Buffer where = gpu.buffer(places);
    const Buffer result = gpu.zeros<Texel>(2 * places.size());
    const auto any = [&]<class Enum>(Enum last) {
        return static_cast<Enum>(random() % (static_cast<unsigned>(last) + 1));
    };
    for (const std::uint32_t dimensions : {2U, 3U}) {
        const ComputePipeline sample = gpu.load("textures.slang", dimensions == 2 ? "sample_2d" : "sample_3d");
        for (const Format format :
             {Format::r8_unorm, Format::rgba8_srgb, Format::bgra8_unorm, Format::rgba16_float, Format::r32_float}) {
            const ModelTexture model(odd_desc(format, dimensions), random);
            const Texture texture = model.upload(gpu.device);
            for (unsigned round = 0; round < (format == Format::rgba16_float ? 8U : 2U); ++round) {
                const unsigned mode = format == Format::rgba16_float ? round : 4 * round + 2;
                const std::array samplers{Sampler::of(static_cast<Filter>(mode / 4), static_cast<Wrap>(mode % 4)),
                                          Sampler{any(Filter::linear),
                                                  any(Filter::linear),
                                                  {any(Wrap::border), any(Wrap::border), any(Wrap::border)},
                                                  any(BorderColor::opaque_white)}};
                gpu.run(Dispatch(sample)
                            .bind("image", texture)
                            .bind("first", samplers[0])
                            .bind("second", samplers[1])
                            .bind("places", where)
                            .bind("result", result)
                            .threads(places.size()));
                const std::vector<Texel> got = read<Texel>(result);
                std::array<float, 2> worst{};
                for (std::size_t i = 0; i < got.size(); ++i) {
                    const Texel& at = places[i / 2];
                    worst.at(i % 2) =
                        std::max(worst.at(i % 2),
                                 distance(got[i], model.sample(samplers.at(i % 2), {{at[0], at[1], at[2]}, at[3]})));
                }
                INFO(std::string(to_string(format)), " in ", dimensions, "D, round ", round);
                CHECK(worst[0] < 0.02F);
                CHECK(worst[1] < 0.02F);
            }
        }
    }
}

GPU_TEST("GetDimensions gives the sizes and levels of textures and views") {
    const Texture flat = ok(gpu.device.create_texture({.size = {37, 20}, .mip_levels = remaining}));
    const Texture deep = ok(gpu.device.create_texture({.size = {9, 21, 14}, .dimensions = 3, .mip_levels = 4}));
    const Buffer result = gpu.zeros(4);
    const Texture tail = ok(flat.view({1, 3}));
    const Texture third = ok(deep.mip(2));
    gpu.run(Dispatch(gpu.load("textures.slang", "measure"))
                .bind("flat", tail)
                .bind("deep", deep)
                .bind("flat_image", flat)
                .bind("deep_image", third)
                .bind("result", result)
                .groups(1));
    CHECK(read(result) == Words{9'05'03, 4'10'07'04, 37'20, 2'05'03});
    CHECK(flat.desc().mip_levels == 6);
}

GPU_TEST("textures work as globals, in blocks and structs and through functions, whatever format is declared") {
    const auto solid = [&](Format format, const Color& color) {
        Texture texture = ok(gpu.device.create_texture({.size = {3, 1}, .format = format}));
        ok(texture.clear(color));
        return texture;
    };
    const Texture base = solid(Format::rgba16_float, {1, 2, 3, 4});
    const Texture top = solid(Format::r8_unorm, {1});
    const Texture detail = solid(Format::rgba32_float, {0.5, 0.25, 0.125, 9});
    const Texture canvas = solid(Format::rgba16_float, {100, 200, 300, 400});
    gpu.run(Dispatch(gpu.load("texture_forms.slang", "forms"))
                .bind("base.image", base)
                .bind("base.sampler", Sampler{})
                .set("base.weight", 2)
                .bind("top.image", top)
                .bind("top.sampler", Sampler{})
                .set("top.weight", 10)
                .bind("detail", detail)
                .bind("canvas", canvas)
                .groups(1));
    const Bytes stored = ok(canvas.read()).bytes;
    CHECK(distance(decode(Format::rgba16_float, &stored[8]), {112.5F, 204.25F, 306.125F, 418}) <= 0.125F);
    CHECK(decode(Format::rgba16_float, &stored[16]) == Texel{100, 200, 300, 400});
}

TEST_CASE("SPIR-V keeps no format that a shader declares or implies, but that of an image with atomics") {
    const std::string source = R"(import ingot;
        [format("rgba8")] Texture2D<float4> declared;
        [format("r32f")] RWTexture2D<float> target;
        [ingot_compute] [numthreads(1, 1, 1)]
        void mix(Texture2D<half4> implied, Texture2D<uint> words, BindlessTexture<RWTexture2D<uint>> cells, Filter f) {
            target[uint2(0)] = declared.SampleLevel(f, float2(0), 0).x + implied.SampleLevel(f, float2(0), 0).y;
            InterlockedAdd(cells.get()[uint2(0)], words[uint2(0)]);
        })";
    const CompiledShader shader = ok(compile_shader({source}, {Target::spirv}));
    Words code(shader.code.size() / 4);
    std::memcpy(code.data(), shader.code.data(), shader.code.size());
    // Each image type's usage, 1 for sampled and 2 for storage, then its format.
    std::multiset<Words> images;
    constexpr std::uint32_t op_type_image = 25;
    for (std::size_t at = 5; at < code.size(); at += code[at] >> 16) {
        if ((code[at] & 0xffff) == op_type_image) {
            images.insert({code[at + 7], code[at + 8]});
        }
    }
    constexpr std::uint32_t r32ui = 33;
    CHECK(images == std::multiset<Words>{{1, 0}, {1, 0}, {2, 0}, {2, r32ui}});
}

GPU_TEST("textures are bound in batches and indirect dispatches too") {
    const ComputePipeline shift = gpu.load("textures.slang", "shift");
    std::vector<Texture> textures;
    std::vector<Dispatch> items;
    for (std::uint32_t i = 0; i < 300; ++i) {
        textures.push_back(ok(gpu.device.create_texture({.size = {8, 8}, .format = Format::r32_uint})));
        items.push_back(Dispatch(shift).bind("from", textures[0]).bind("to", textures[i]).set("salt", i).groups(1));
    }
    const Buffer counts = gpu.buffer(Words{1, 1, 1});
    gpu.run(CommandList()
                .clear_texture(textures[0], {1000})
                .add_batch(std::span(items).subspan(2))
                .add(items[1].bind("from", textures[299]).indirect(counts)));
    for (const std::uint32_t i : {1U, 2U, 150U, 299U}) {
        std::uint32_t last = 0;
        std::memcpy(&last, &ok(textures[i].read()).bytes[252], 4);
        CHECK(last == (i == 1 ? (3 * 3299) + 1 : 3000 + i));
    }
}

GPU_TEST("each thread reaches its own textures through handles in a buffer") {
    const Texture volume = ok(
        gpu.device.create_texture({.size = {2, 2, 2}, .format = Format::r32_uint, .dimensions = 3, .name = "volume"}));
    const bool capable = gpu.device.adapter().capabilities.texture_handles;
    if (!capable) {
        refused(volume.bindless_index(), ErrorCode::unsupported, {"\"volume\"", "texture_handles"});
        refused(gpu.device.load_pipeline(shader_path("textures.slang"), {.entry = "through_handles"}),
                ErrorCode::unsupported);
    }
    if (!needs("texture_handles", capable)) {
        return;
    }
    ok(volume.clear({1000}));
    const ResourceSet set = ok(gpu.device.create_resource_set());
    std::vector<Texture> textures;
    std::vector<BindlessIndex> materials;
    for (std::uint32_t i = 0; i < 128; ++i) {
        textures.push_back(ok(gpu.device.create_texture(
            {.size = {4, 4}, .format = i % 2 == 0 ? Format::rgba16_float : Format::r32_float})));
        ok(textures[i].clear({0.5, static_cast<double>(i)}));
        ok(set.add(textures[i]));
        materials.push_back(i == 6 ? BindlessIndex{} : ok(textures[i].bindless_index()));
    }
    const Buffer table = ok(gpu.device.create_buffer({.size = 512}));
    ok(table.write(std::span(materials)));
    const Buffer result = gpu.zeros<float>(64);
    Dispatch dispatch(gpu.load("textures.slang", "through_handles"));
    dispatch.bind("materials", table)
        .bind("filter", Sampler{})
        .bind("volume", volume)
        .bind("result", result)
        .uses(set)
        .groups(1);
    ok(ok(gpu.device.create_context()).submit(CommandList().add(dispatch).add(dispatch)));
    const std::vector<float> seen = read<float>(result);
    for (std::size_t i = 0; i < 64; ++i) {
        CHECK(seen[i] == (i == 3 ? 999.0F : 1000 + (2 * static_cast<float>(i))));
        CHECK(decode(Format::r32_float, ok(textures[(2 * i) + 1].read()).bytes.data())[0] ==
              0.5F + (2 * static_cast<float>(i)));
    }
    refused(gpu.device.submit(CommandList().add(dispatch.bind("volume", textures[0]))), ErrorCode::type_mismatch,
            {"\"volume\"", "3D"});
    refused(gpu.device.submit(CommandList().add(dispatch.bind("volume", result))), ErrorCode::type_mismatch,
            {"takes a texture"});
}

TEST_CASE("what a backend cannot do with a texture is refused by name") {
    const auto compiled = [](const std::string& declaration, const std::string& use, Target target) {
        return compile_shader({declaration +
                               "; SamplerState s; RWStructuredBuffer<float4> o;\n[shader(\"compute\")] [numthreads(1, "
                               "1, 1)] void main() { o[0] = " +
                               use + "; }"},
                              {target, 90});
    };
    for (const Target target : {Target::spirv, Target::cubin}) {
        refused(compiled("Texture2DMS<float4> t", "t.Load(int2(0), 0)", target), ErrorCode::unsupported,
                {"shader.slang:2:", "\"t\"", "Texture2DMS", "a layer for each sample"});
        refused(compiled("RWTexture2D<uint64_t> t", "t[uint2(0)]", target), ErrorCode::unsupported, {"uint64_t"});
        refused(compiled("Texture2D<uint4> t", "t.SampleLevel(s, float2(0), 0)", target), ErrorCode::unsupported,
                {"integer texture"});
        refused(compiled("Texture2D t", "t.Sample(s, float2(0))", target), ErrorCode::unsupported,
                {"Sample", "use SampleLevel"});
    }
    const auto only_on_vulkan = [&](const std::string& declaration, const std::string& use, std::string_view reason) {
        refused(compiled(declaration, use, Target::cubin), ErrorCode::unsupported, {"shader.slang:2: on CUDA", reason});
        CHECK(
            contains(ok(compiled(declaration, use, Target::spirv)).reflection.not_portable, "shader.slang:2: on CUDA"));
    };
    only_on_vulkan("RWTexture2D<uint> t", "0; uint old; InterlockedAdd(t[uint2(0)], 1, old); o[1] = old",
                   "result is unused");
    only_on_vulkan("RWTexture2DArray<uint> t", "0; InterlockedAdd(t[uint3(0)], 1)", "no layers");
    CHECK(ok(compiled("Texture2D t", "t.Gather(s, float2(0))", Target::spirv)).reflection.not_portable.empty());
    refused(compiled("Texture2D t", "ddx(o[1])", Target::cubin), ErrorCode::unsupported, {"ddx"});
}

GPU_TEST("each thread chooses its texture and sampler") {
    std::vector<Texture> images;
    for (const float value : {1.F, 2.F}) {
        images.push_back(ok(gpu.device.create_texture({.format = TextureFormat::r32_float})));
        ok(images.back().write(std::array{value}));
    }
    const Buffer seen = gpu.zeros<float>(4);
    gpu.run(Dispatch(gpu.load("texture_forms.slang", "chosen"))
                .bind("first", images[0])
                .bind("second", images[1])
                .bind("clamps", Sampler::of(Filter::nearest, Wrap::clamp))
                .bind("borders", Sampler::of(Filter::nearest, Wrap::border))
                .bind("seen", seen)
                .groups(1));
    CHECK(read<float>(seen) == std::vector{11.F, 22.F, 1.F, 2.F});
}

GPU_TEST("ingot run reads and writes textures as PNG and .npy files") {
    const CommandFolder folder;
    std::filesystem::copy(shader_path("textures.slang"), folder.path());
    folder.write("in.npy",
                 npy_file({"'|u1'", "(1, 2, 4)"}, raw_bytes<std::uint8_t>({0, 51, 255, 255, 10, 20, 30, 40})));
    const std::string run = "run textures.slang --entry invert --threads 2,1 --backend " + gpu.backend->name() +
                            " --bind filter=nearest,repeat";
    folder.output_of(run + " --bind input=in.npy --bind output=zeros:2x1 --save output=once.png");
    CHECK(
        folder.output_of(run + " --bind input=once.png --bind output=once.png --print input --save output=twice.npy") ==
        "input: 255 204 0 255 245 235 225 40\n");
    CHECK(folder.read("twice.npy") == folder.read("in.npy"));
    folder.write("cut.png", folder.read("once.png").substr(0, 45));
    folder.check_fails(run + " --bind input=cut.png --bind output=zeros:2x1", 1, {"\"input\"", "cut.png", "PNG"});
    folder.check_fails(run + " --bind input=zeros:4 --bind output=zeros:2x1", 1, {"\"input\"", "zeros:WxH"});
    folder.check_fails(run + " --bind input=in.npy --bind output=once.png:srgb", 1, {"\"output\"", "rgba8_srgb"});
}

}  // namespace
}  // namespace ingot::test::texture_shader_test
