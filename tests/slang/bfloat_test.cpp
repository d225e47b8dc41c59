#include "tests/support/tensors.hpp"

#include <cmath>

namespace ingot::test::bfloat_test {
namespace {

constexpr const char* bfloat_shader = R"(
struct Pair { BFloat16 low; float high; }
groupshared BFloat16 passed[4];

[shader("compute")] [numthreads(4, 1, 1)]
void scale(uniform StructuredBuffer<vector<BFloat16, 4>> weights, uniform StructuredBuffer<float> values,
           uniform BFloat16 factor, uniform RWStructuredBuffer<float4> widened,
           uniform RWStructuredBuffer<BFloat16> rounded, uniform RWStructuredBuffer<Pair> pairs, uint t : SV_GroupThreadID) {
    widened[t] = float4(weights[t]) * float(factor);
    passed[t] = BFloat16(values[t]);
    GroupMemoryBarrierWithGroupSync();
    rounded[t] = passed[3 - t];
    pairs[t] = { weights[t].y, float(weights[t].z) };
})";

SHADER_TEST("bf16 is a scalar and a vector in shaders, and a bf16 tensor binds to it") {
    struct Pair {
        BFloat16 low;
        float high;
    };
    const ComputePipeline scale = ok(gpu.device.create_pipeline({bfloat_shader}));
    const Tensor widened = ok(Tensor::zeros(gpu.device, DType::f32, {16}));
    const Tensor rounded = ok(Tensor::zeros(gpu.device, DType::bf16, {4}));
    const Buffer pairs = gpu.zeros<Pair>(4);
    Dispatch dispatch(scale);
    dispatch.bind("weights", counting(gpu.device, DType::bf16, {16})).set("factor", -0.5).groups(1);
    dispatch.bind("values", tensor_of(gpu.device, DType::f32, {4}, {257, 259, 3.4e38, NAN}));
    gpu.run(dispatch.bind("widened", widened).bind("rounded", rounded).bind("pairs", pairs));
    CHECK(reals(widened) == reals(ok(ops::multiply(counting({}, DType::f32, {16}), -0.5))));
    check_near(reals(rounded), {NAN, INFINITY, 260, 256}, 0);
    const Pair last = read<Pair>(pairs)[3];
    CHECK((static_cast<float>(last.low) == 13 && last.high == 14));
    refused(dispatch.bind("rounded", counting(gpu.device, DType::f16, {4})).check(), ErrorCode::type_mismatch,
            {"rounded", "holds f16"});
}

TEST_CASE("a vector of bf16 is one load on CUDA") {
    const std::string ptx = text_of(ok(compile_shader({bfloat_shader}, {Target::ptx, 90})));
    CHECK((contains(ptx, "ld.global.v2.u32") && !contains(ptx, "ld.global.u16")));
}

}  // namespace
}  // namespace ingot::test::bfloat_test
