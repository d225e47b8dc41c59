// The layouts that shaders for Vulkan expect, and constants. Offsets are written out, as a Vulkan program has them.
#include "tests/support/harness.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ingot::test::layout_test {
namespace {

constexpr const char* light = R"(import ingot;
    struct Inner { float2 pair; float last; };
    struct Light { float power; float3 colour; bool on; float weights[2]; float2x3 turn; Inner inner; float end; };
    RWStructuredBuffer<float> seen;
    void show(Light light) {
        float all[] = {light.power, light.colour.y, float(light.on), light.weights[1], light.turn[1][2], light.turn[0][1],
                       light.inner.last, light.end};
        for (int i = 0; i < 8; ++i) seen[i] = all[i];
    }
)";

/// What the shader reads of memory in which each float is its own offset.
std::vector<float> offsets_read(const Gpu& gpu, const std::string& parameter, const std::string& value,
                                const ShaderOptions& options) {
    std::vector<float> memory(128);
    std::ranges::generate(memory, [offset = -4.0F]() mutable { return offset += 4; });
    const Buffer data = ok(gpu.device.create_buffer({.size = 512}));
    ok(data.write(memory));
    const Buffer seen = gpu.zeros<float>(8);
    const std::string entry =
        fmt::format("[numthreads(1, 1, 1)] void main(uniform {} data) {{ show({}); }}", parameter, value);
    gpu.run(Dispatch(ok(gpu.device.create_pipeline({.source = light + entry, .options = options})))
                .bind("data", data)
                .bind("seen", seen)
                .groups(1));
    return read<float>(seen);
}

SHADER_TEST("std430 and std140 are chosen for a whole shader, or named on one buffer") {
    const ShaderOptions vulkan{.layout = DataLayout::std430};
    const std::vector<float> second_in_std430{112, 132, 1, 148, 184, 164, 200, 208};
    const std::vector<float> in_std140{0, 20, 1, 48, 88, 68, 104, 112};
    CHECK(offsets_read(gpu, "StructuredBuffer<Light>", "data[1]", vulkan) == second_in_std430);
    CHECK(offsets_read(gpu, "Handle<Light>", "data[data.count - 3]", vulkan) == second_in_std430);
    CHECK(offsets_read(gpu, "HandleRO<Light>", "data[1]", vulkan) == second_in_std430);
    CHECK(offsets_read(gpu, "ConstantBuffer<Light>", "data", vulkan) == in_std140);
    CHECK(offsets_read(gpu, "StructuredBuffer<Light, Std430DataLayout>", "data[1]", {}) == second_in_std430);
    CHECK(offsets_read(gpu, "ConstantBuffer<Light, Std140DataLayout>", "data", {}) == in_std140);
    CHECK(offsets_read(gpu, "StructuredBuffer<Light, Std140DataLayout>", "data[0]", vulkan) == in_std140);
    CHECK(offsets_read(gpu, "StructuredBuffer<Light, ScalarDataLayout>", "data[1]", vulkan) ==
          std::vector<float>{68, 76, 1, 92, 116, 100, 128, 132});
}

TEST_CASE("std140 pads a handle, as it does any struct") {
    const Reflection reflection = ok(compile_shader({R"(import ingot;
        struct Mesh { float scale; Handle<float> points; float shift; };
        [numthreads(1, 1, 1)] void main(uniform StructuredBuffer<Mesh, Std140DataLayout> meshes) {
            meshes[0].points[0] = meshes[0].shift;
        })"},
                                                    {}))
                                      .reflection;
    CHECK(reflection.types[reflection.parameters.at(0).type].fields.at(2).offset == 32);
}

SHADER_TEST("matrices are column-major by default if that is asked for") {
    const ShaderOptions in_c{.matrix_layout = MatrixLayout::column};
    const ShaderOptions in_std430{.layout = DataLayout::std430, .matrix_layout = MatrixLayout::column};
    for (const char* parameter : {"StructuredBuffer<Light>", "Handle<Light>"}) {
        CHECK(offsets_read(gpu, parameter, "data[0]", in_c) == std::vector<float>{0, 8, 0, 24, 48, 36, 60, 64});
        CHECK(offsets_read(gpu, parameter, "data[0]", in_std430) == std::vector<float>{0, 20, 1, 36, 60, 48, 72, 80});
    }
}

SHADER_TEST("values are set by name or as plain ranges, whatever padding their layout has") {
    const ComputePipeline pipeline = ok(gpu.device.create_pipeline({.source = R"(
        uniform float weights[3];
        cbuffer Frame { bool on; float3x3 turn; }
        cbuffer Packed { float placed : packoffset(c5.y); float2 other : packoffset(c0); }
        [numthreads(1, 1, 1)] void main(uniform RWStructuredBuffer<float3> seen, uniform bool also, uniform float3 points[2]) {
            seen[0] = float3(weights[2], float(on && also), placed);
            seen[1] = turn[2] + points[1];
        })",
                                                                    .options = {.layout = DataLayout::std430}}));
    const Buffer seen = gpu.zeros<std::array<float, 4>>(2);
    gpu.run(Dispatch(pipeline)
                .bind("seen", seen)
                .set("weights", std::array{1.F, 2.F, 3.F})
                .set("on", true)
                .set("also", true)
                .set("placed", 7)
                .set("other", std::array{0.F, 0.F})
                .set("turn", std::array{1.F, 2.F, 3.F, 4.F, 5.F, 6.F, 7.F, 8.F, 9.F})
                .set("points", std::array{0.F, 0.F, 0.F, 10.F, 20.F, 30.F})
                .groups(1));
    CHECK(read<float>(seen) == std::vector<float>{3, 1, 7, 0, 17, 28, 39, 0});
    refused(gpu.device.submit(CommandList().add(Dispatch(pipeline).set("weights", std::array{1.F, 2.F}))),
            ErrorCode::type_mismatch, {"\"weights\""});
}

TEST_CASE("a file is GLSL by its #version line, whatever its name") {
    const auto compiled = [](const std::string& source) { return compile_shader({source, "dir/blur.comp"}, {}); };
    const std::string hlsl = "RWStructuredBuffer<float> o;\n[numthreads(3, 1, 1)] void main() { o[0] = ";
    CHECK(ok(compiled(hlsl + "frac(o[1]); }")).reflection.group_size[0] == 3);
    refused(compiled(hlsl + "fract_of(o[1]); }"), ErrorCode::compile_failed, {"dir/blur.comp:2:"});
    const std::string glsl =
        "#version 450\nlayout(local_size_x = 5) in; buffer Data { float o[]; };\nvoid main() { o[0] = ";
    CHECK(ok(compiled(glsl + "gl_WorkGroupSize.x; }")).reflection.group_size[0] == 5);
    refused(compiled(glsl + "o.length(); }"), ErrorCode::unsupported, {"length()"});
}

TEST_CASE("a constant that the shader lacks, or that cannot hold its value, is refused") {
    const auto compiled = [](const std::vector<Constant>& constants) {
        return compile_shader({.source = R"(
            [vk::constant_id(3)] const int width = 4;
            extern static const uint8_t step;
            RWStructuredBuffer<uint> o;
            [numthreads(width, 1, 1)] void main() { o[0] = step; })",
                               .options = {.constants = constants}},
                              {});
    };
    CHECK(ok(compiled({{"step", 1}})).reflection.group_size[0] == 4);
    CHECK(ok(compiled({{"step", 1}, {"width", 16.0}})).reflection.group_size[0] == 16);
    refused(compiled({{"step", 1}, {"widht", 2}}), ErrorCode::invalid_argument, {"\"widht\"", "step, width (ID 3)"});
    refused(compiled({{"step", 256}}), ErrorCode::type_mismatch, {"\"step\"", "uint8_t", "256"});
    refused(compiled({{"step", 1}, {"width", 1.5}}), ErrorCode::type_mismatch, {"\"width\"", "1.5"});
    refused(compiled({{"step", 1}, {"width", 0}}), ErrorCode::invalid_argument, {"size of a group is 0"});
    refused(compiled({{"step", 1}, {"width", 2}, {"3", 8}}), ErrorCode::invalid_argument, {"twice"});
    refused(compiled({}), ErrorCode::unsupported, {"link-time constant", "step"});
}

TEST_CASE("a global that cannot be bound is refused once the code uses it, and reflection says what is not portable") {
    const auto compiled = [](const std::string& global, const std::string& use, Target target = Target::spirv) {
        return compile_shader(
            {global + "; RWStructuredBuffer<double> o;\n[numthreads(1, 1, 1)] void main() { o[0] = " + use + "; }"},
            {target});
    };
    refused(compiled("uniform Optional<float> maybe", "maybe.value"), ErrorCode::unsupported,
            {"cannot be shared with the host"});
    refused(compiled("StructuredBuffer<float> many[300]", "many[1][0]"), ErrorCode::limit_exceeded,
            {"shader.slang:2:", "\"many\""});
    refused(compiled("[format(\"rgb10_a2\")] RWBuffer<float4> packed", "packed[0].x"), ErrorCode::unsupported,
            {"shader.slang:2:", "rgb10_a2", "unpack"});
    CHECK(contains(ok(compiled("uniform double x", "sin(x)", Target::cuda)).reflection.not_portable,
                   "shader.slang:2: on Vulkan"));
    CHECK(ok(compiled("uniform double x", "sqrt(x)", Target::cuda)).reflection.not_portable.empty());
}

}  // namespace
}  // namespace ingot::test::layout_test
