#pragma once

/// The kernels of everyday.slang in CUDA C++, with the same groups and the same work for each thread. No kernel checks
/// its bounds, so a grid must fit its data exactly.

namespace ingot::bench::everyday {

/// `bytes4` and `bytes_struct` have no kernels of their own, as CUDA has only one kind of pointer.
inline constexpr const char* buffer_kernels = R"(
constexpr unsigned N = 1 << 26;
constexpr unsigned GROUP = 256;
constexpr unsigned ALL_LANES = 0xffffffff;

#define KERNEL extern "C" __global__ __launch_bounds__(GROUP) void

__device__ unsigned thread_id() { return blockIdx.x * GROUP + threadIdx.x; }

// The shuffle's own predicate says whether its source lane exists, which saves a comparison in each step.
__device__ unsigned warp_inclusive_sum(unsigned value) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        asm volatile("{ .reg .u32 below; .reg .pred exists;"
                     "  shfl.sync.up.b32 below|exists, %0, %1, 0, 0xffffffff;"
                     "  @exists add.u32 %0, %0, below; }"
                     : "+r"(value) : "r"(distance));
    }
    return value;
}

#if __CUDA_ARCH__ >= 800
__device__ unsigned warp_sum(unsigned value) { return __reduce_add_sync(ALL_LANES, value); }
__device__ unsigned warp_max(unsigned value) { return __reduce_max_sync(ALL_LANES, value); }
#else
__device__ unsigned warp_sum(unsigned value) { return __shfl_sync(ALL_LANES, warp_inclusive_sum(value), 31); }
__device__ unsigned warp_max(unsigned value) {
    for (unsigned mask = 1; mask < 32; mask *= 2) value = max(value, __shfl_xor_sync(ALL_LANES, value, mask));
    return value;
}
#endif

KERNEL copy4(const uint4* __restrict__ a, uint4* __restrict__ b) {
    const uint4 v = a[thread_id()];
    b[thread_id()] = make_uint4(v.x + 1, v.y + 1, v.z + 1, v.w + 1);
}

struct Particle { float4 position, velocity; };

KERNEL structs(const Particle* __restrict__ a, Particle* __restrict__ b) {
    const float4 p = a[thread_id()].position;
    const float4 v = a[thread_id()].velocity;
    b[thread_id()] = {make_float4(p.x + v.x, p.y + v.y, p.z + v.z, p.w + v.w), v};
}

KERNEL wave_scan(const unsigned* __restrict__ a, unsigned* __restrict__ b) {
    const unsigned v = a[thread_id()];
    b[thread_id()] = warp_inclusive_sum(v) - v + warp_max(v);
}

// A lane that the shader's branch leaves out adds zero, so the warp never diverges.
KERNEL wave_branch(const unsigned* __restrict__ a, unsigned* __restrict__ b) {
    const unsigned v = a[thread_id()];
    const unsigned share = v & 1 ? v : 0;
    const unsigned result = warp_inclusive_sum(share) - share + warp_sum(share);
    b[thread_id()] = v & 1 ? result : 0;
}

// Each warp scans its own values, and adds the totals of the warps before it.
KERNEL group_scan(const unsigned* __restrict__ a, unsigned* __restrict__ b) {
    __shared__ unsigned totals[GROUP / 32];
    const unsigned lane = threadIdx.x % 32;
    const unsigned warp = threadIdx.x / 32;
    const unsigned sum = warp_inclusive_sum(a[thread_id()]);
    if (lane == 31) totals[warp] = sum;
    __syncthreads();
    b[thread_id()] = sum + warp_sum(lane < warp ? totals[lane] : 0);
}

// All sixteen loads are in flight before the first is needed.
KERNEL histogram(const unsigned* __restrict__ a, unsigned* __restrict__ b) {
    __shared__ unsigned bins[GROUP];
    const unsigned* first = a + thread_id();
    unsigned values[16];
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) values[i] = first[i * (N / 16)];
    bins[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) atomicAdd(&bins[values[i] & 255], 1);
    __syncthreads();
    atomicAdd(&b[threadIdx.x], bins[threadIdx.x]);
}

KERNEL shading(const unsigned* __restrict__ a, float* __restrict__ b) {
    float3 p = make_float3((a[thread_id()] & 255) * (1.0f / 256), threadIdx.x * (1.0f / 256), 1.0f / 256);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        const float scale = 1 / (1.5f + p.x);
        const float3 q = make_float3(sinf(p.y * 3) * scale, expf(-p.x) * scale, powf(fabsf(p.z) + 0.1f, 2.2f) * scale);
        const float inverse_length = rsqrtf(q.x * q.x + q.y * q.y + q.z * q.z);
        p = make_float3(q.x * inverse_length, q.y * inverse_length, q.z * inverse_length);
    }
    b[thread_id()] = p.x + p.y;
}
)";

/// Its result has four 8-bit channels.
inline constexpr const char* blur_kernel = R"(
// A mean of texels needs no clamping. Adding 2^23 rounds it to an integer, which lands in the float's low byte.
__device__ unsigned mean_in_low_byte(float sum) { return __float_as_uint(fmaf(sum, 255.0f / 9, 8388608.0f)); }

extern "C" __global__ __launch_bounds__(256) void blur(cudaTextureObject_t image, cudaSurfaceObject_t result) {
    const int column = blockIdx.x * 16 + threadIdx.x;
    const int row = blockIdx.y * 16 + threadIdx.y;
    float4 sum = {};
#pragma unroll
    for (int y = -1; y <= 1; ++y) {
#pragma unroll
        for (int x = -1; x <= 1; ++x) {
            const float4 texel =
                tex2DLod<float4>(image, (column + x * 1.5f) * (1.0f / 4096), (row + y * 1.5f) * (1.0f / 4096), 0);
            sum = make_float4(sum.x + texel.x, sum.y + texel.y, sum.z + texel.z, sum.w + texel.w);
        }
    }
    const unsigned low = __byte_perm(mean_in_low_byte(sum.x), mean_in_low_byte(sum.y), 0x40);
    const unsigned high = __byte_perm(mean_in_low_byte(sum.z), mean_in_low_byte(sum.w), 0x40);
    surf2Dwrite(__byte_perm(low, high, 0x5410), result, column * 4, row, cudaBoundaryModeZero);
}
)";

}  // namespace ingot::bench::everyday
