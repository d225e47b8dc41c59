#pragma once

/// The kernels of examples/fluid.slang in CUDA C++, for groups of 32 x 8 threads. That file says what each does.
/// Each starts with the macro FOLLOW_CHAIN.

namespace ingot::bench {

inline constexpr const char* fluid_kernels = R"(
constexpr int SIZE = 256;
constexpr int DYE_SIZE = 512;
constexpr float DYE_SCALE = float(DYE_SIZE) / SIZE;
constexpr int JETS = 3;
constexpr float PI = 3.14159265358979323846f;

__device__ float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
__device__ float2 operator-(float2 a, float2 b) { return {a.x - b.x, a.y - b.y}; }
__device__ float2 operator*(float s, float2 a) { return {s * a.x, s * a.y}; }
__device__ float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float3 operator*(float s, float3 a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ float length(float2 a) { return sqrtf(a.x * a.x + a.y * a.y); }
__device__ float length(float3 a) { return sqrtf(a.x * a.x + a.y * a.y + a.z * a.z); }

template <class T>
__device__ T blend(T a, T b, float t) { return a + t * (b - a); }

__device__ int2 own_cell() {
    FOLLOW_CHAIN
    return {int(blockIdx.x * blockDim.x + threadIdx.x), int(blockIdx.y * blockDim.y + threadIdx.y)};
}

__device__ int at(int x, int y, int size = SIZE) {
    return min(max(y, 0), size - 1) * size + min(max(x, 0), size - 1);
}

__device__ float2 flow(const float2* velocity, int x, int y) {
    const float2 faces = velocity[at(x, y)];
    return {x > 0 && x < SIZE ? faces.x : 0.0f, y > 0 && y < SIZE ? faces.y : 0.0f};
}

template <class T>
__device__ T bilinear(const T* field, float2 point, int size) {
    const float2 corner{floorf(point.x), floorf(point.y)};
    const float2 t = point - corner;
    const int x = int(corner.x), y = int(corner.y);
    return blend(blend(field[at(x, y, size)], field[at(x + 1, y, size)], t.x),
                 blend(field[at(x, y + 1, size)], field[at(x + 1, y + 1, size)], t.x), t.y);
}

__device__ float2 flow_at(const float2* velocity, float2 point) {
    return {bilinear(velocity, float2{point.x, point.y - 0.5f}, SIZE).x,
            bilinear(velocity, float2{point.x - 0.5f, point.y}, SIZE).y};
}

struct Jet {
    float2 direction;
    float strength;
};

__device__ Jet jet_at(int index, float time, float2 point) {
    const float angle = 2 * PI * index / JETS + 0.009f * time;
    const float aim = angle + PI + 0.3f + 0.35f * sinf(0.11f * time + 2 * index);
    const float2 offset = point - SIZE * float2{0.5f + 0.4f * cosf(angle), 0.5f + 0.4f * sinf(angle)};
    return {{cosf(aim), sinf(aim)}, expf(-(offset.x * offset.x + offset.y * offset.y) / 30)};
}

extern "C" __global__ void find_curl(const float2* __restrict__ velocity, float* __restrict__ curl) {
    const auto [x, y] = own_cell();
    const float2 here = flow(velocity, x, y);
    curl[y * SIZE + x] = here.y - flow(velocity, x - 1, y).y - here.x + flow(velocity, x, y - 1).x;
}

extern "C" __global__ void stir(const float* __restrict__ curl, float2* __restrict__ velocity, float time) {
    const auto [x, y] = own_cell();
    const int i = y * SIZE + x;
    const float2 slope{fabsf(curl[at(x + 1, y)]) - fabsf(curl[at(x - 1, y)]),
                       fabsf(curl[at(x, y + 1)]) - fabsf(curl[at(x, y - 1)])};
    float2 result = velocity[i] + 0.16f * curl[i] / (length(slope) + 1e-3f) * float2{slope.y, -slope.x};
#pragma unroll
    for (int index = 0; index < JETS; ++index) {
        const Jet jet = jet_at(index, time, {float(x), float(y)});
        result = blend(result, 6 * jet.direction, jet.strength);
    }
    velocity[i] = result;
}

extern "C" __global__ void advect(const float2* __restrict__ velocity, float2* __restrict__ result) {
    const auto [x, y] = own_cell();
    const float2 left{float(x), y + 0.5f};
    const float2 top{x + 0.5f, float(y)};
    result[y * SIZE + x] = {flow_at(velocity, left - flow_at(velocity, left)).x,
                            flow_at(velocity, top - flow_at(velocity, top)).y};
}

extern "C" __global__ void find_divergence(const float2* __restrict__ velocity, float* __restrict__ divergence) {
    const auto [x, y] = own_cell();
    const float2 here = flow(velocity, x, y);
    divergence[y * SIZE + x] = flow(velocity, x + 1, y).x - here.x + flow(velocity, x, y + 1).y - here.y;
}

extern "C" __global__ void relax(const float* __restrict__ divergence, const float* __restrict__ pressure,
                                 float* __restrict__ result) {
    const auto [x, y] = own_cell();
    const int i = y * SIZE + x;
    const float around =
        pressure[at(x - 1, y)] + pressure[at(x + 1, y)] + pressure[at(x, y - 1)] + pressure[at(x, y + 1)];
    result[i] = blend(pressure[i], (around - divergence[i]) / 4, 0.95f);
}

extern "C" __global__ void project(const float* __restrict__ pressure, float2* __restrict__ velocity) {
    const auto [x, y] = own_cell();
    const int i = y * SIZE + x;
    const float2 gradient{pressure[i] - pressure[at(x - 1, y)], pressure[i] - pressure[at(x, y - 1)]};
    const float2 result = velocity[i] - gradient;
    velocity[i] = {x > 0 ? result.x : 0.0f, y > 0 ? result.y : 0.0f};
}

extern "C" __global__ void carry(const float2* __restrict__ velocity, const float3* __restrict__ dye,
                                 float3* __restrict__ result, float time) {
    const float3 colors[JETS]{{1.0f, 0.36f, 0.05f}, {0.04f, 0.55f, 1.0f}, {0.9f, 0.06f, 0.42f}};
    const auto [x, y] = own_cell();
    const float2 point{(x + 0.5f) / DYE_SCALE, (y + 0.5f) / DYE_SCALE};
    const float2 origin = DYE_SCALE * (point - flow_at(velocity, point)) - float2{0.5f, 0.5f};
    float3 color = 0.985f * bilinear(dye, origin, DYE_SIZE);
#pragma unroll
    for (int index = 0; index < JETS; ++index) {
        color = color + 1.2f * jet_at(index, time, point).strength * colors[index];
    }
    result[y * DYE_SIZE + x] = color;
}

__device__ unsigned to_byte(float light) { return unsigned(255 * powf(1 - expf(-1.3f * light), 0.75f)); }

extern "C" __global__ void shade(const float3* __restrict__ dye, unsigned* __restrict__ pixels) {
    const auto [x, y] = own_cell();
    const int i = y * DYE_SIZE + x;
    const float relief = length(dye[at(x + 1, y + 1, DYE_SIZE)]) - length(dye[at(x - 1, y - 1, DYE_SIZE)]);
    const float3 light = float3{0.006f, 0.008f, 0.02f} + fminf(fmaxf(1 + 2 * relief, 0.6f), 1.6f) * dye[i];
    pixels[i] = to_byte(light.x) | to_byte(light.y) << 8 | to_byte(light.z) << 16 | 0xff000000u;
}
)";

}  // namespace ingot::bench
