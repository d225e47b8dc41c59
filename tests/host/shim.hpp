#pragma once

/// Lets a C++ compiler take generated CUDA, but for textures. A group's threads take turns on one host thread, so plain
/// code serves for atomics, and a static variable for groupshared memory.

#include "calls.hpp"

#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())

extern "C" {
HostCalls* ingot_host;
int printf(const char*, ...);
}
#define threadIdx (ingot_host->thread)
#define blockIdx (ingot_host->group)
#define gridDim (ingot_host->groups)

using uint3 = HostIndex;
using Wide = unsigned long long;
// The compiler checks these alignments at each access, as the GPU does.
struct alignas(8) uint2 {
    unsigned x, y;
};
struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

inline void* ingot_global(Wide address) { return reinterpret_cast<void*>(address); }
template <class T>
T ingot_constant(const T* address) {
    return *address;
}
template <class T>
void ingot_store(T* address, T words) {
    *address = words;
}
template <class T>
T ingot_negate(T value) {
    return 0 - value;
}
inline Wide ingot_extend(int value) { return static_cast<Wide>(value); }
inline void ingot_start_next(unsigned /*link*/) {}
inline void ingot_wait(unsigned /*link*/) {}
inline void ingot_prefetch(Wide /*address*/, unsigned /*size*/) {}
inline bool ingot_is_set(Wide address) { return *static_cast<const unsigned*>(ingot_global(address)) != 0; }
template <class T>
void ingot_have(T& /*value*/) {}
inline bool ingot_meet(bool finished) { return ingot_host->meet(finished); }
inline unsigned ingot_lane() { return ingot_host->lane; }
inline void __syncthreads() { ingot_meet(false); }
inline void __threadfence() {}
inline void __threadfence_block() {}

// Bits and numbers

inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
inline double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __clz(unsigned bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline unsigned __brev(unsigned bits) {
    unsigned reversed = 0;
    for (int i = 0; i < 32; ++i) {
        reversed = reversed << 1 | (bits >> i & 1);
    }
    return reversed;
}
inline Wide __umul64hi(Wide a, Wide b) { return static_cast<unsigned __int128>(a) * b >> 64; }
inline long long __mul64hi(long long a, long long b) { return static_cast<__int128>(a) * b >> 64; }
inline long long min(long long a, long long b) { return a < b ? a : b; }
inline long long max(long long a, long long b) { return a > b ? a : b; }
inline long long clock64() {
    static long long ticks;
    return ++ticks;
}

#define INGOT_MATH(name)                       \
    template <class... T>                      \
    auto name(T... values) {                   \
        return __builtin_##name(values...);    \
    }                                          \
    template <class... T>                      \
    auto name##f(T... values) {                \
        return __builtin_##name##f(values...); \
    }
// clang-format off
INGOT_MATH(fmod) INGOT_MATH(rint) INGOT_MATH(trunc) INGOT_MATH(floor) INGOT_MATH(ceil) INGOT_MATH(fabs) INGOT_MATH(sqrt)
INGOT_MATH(fma) INGOT_MATH(ldexp) INGOT_MATH(ilogb) INGOT_MATH(sin) INGOT_MATH(cos) INGOT_MATH(tan) INGOT_MATH(asin)
INGOT_MATH(acos) INGOT_MATH(atan) INGOT_MATH(atan2) INGOT_MATH(sinh) INGOT_MATH(cosh) INGOT_MATH(tanh) INGOT_MATH(asinh)
INGOT_MATH(acosh) INGOT_MATH(atanh) INGOT_MATH(pow) INGOT_MATH(exp) INGOT_MATH(exp2) INGOT_MATH(log) INGOT_MATH(log2)
    // clang-format on
    // The C library's minimum and maximum let a signalling NaN win.
    inline double fmin(double a, double b) {
    return b < a || a != a ? b : a;
}
inline double fmax(double a, double b) { return b > a || a != a ? b : a; }
inline float fminf(float a, float b) { return fmin(a, b); }
inline float fmaxf(float a, float b) { return fmax(a, b); }
inline float rsqrtf(float value) { return 1 / sqrtf(value); }
inline double rsqrt(double value) { return 1 / sqrt(value); }
inline bool isinf(double value) { return __builtin_isinf(value) != 0; }
inline bool isfinite(double value) { return __builtin_isfinite(value) != 0; }

using Half = unsigned short;
inline float ingot_from_half(Half bits) { return __builtin_bit_cast(_Float16, bits); }
inline Half ingot_to_half(double value) { return __builtin_bit_cast(Half, static_cast<_Float16>(value)); }
inline Half ingot_half_add(Half a, Half b) { return ingot_to_half(ingot_from_half(a) + ingot_from_half(b)); }
inline Half ingot_half_sub(Half a, Half b) { return ingot_to_half(ingot_from_half(a) - ingot_from_half(b)); }
inline Half ingot_half_mul(Half a, Half b) { return ingot_to_half(ingot_from_half(a) * ingot_from_half(b)); }
inline Half ingot_half_fma(Half a, Half b, Half c) {
    return ingot_to_half(fma(ingot_from_half(a), ingot_from_half(b), ingot_from_half(c)));
}

// Atomics

#define INGOT_ATOMIC(name, result) \
    template <class T>             \
    T name(T* cell, T value) {     \
        const T before = *cell;    \
        *cell = result;            \
        return before;             \
    }
INGOT_ATOMIC(atomicAdd, before + value)
INGOT_ATOMIC(atomicMin, before < value ? before : value)
INGOT_ATOMIC(atomicMax, before > value ? before : value)
INGOT_ATOMIC(atomicAnd, (before & value))
INGOT_ATOMIC(atomicOr, before | value)
INGOT_ATOMIC(atomicXor, before ^ value)
INGOT_ATOMIC(atomicExch, value)
INGOT_ATOMIC(ingot_half_atomic_add, ingot_half_add(before, value))

template <class T>
T atomicCAS(T* cell, T expected, T value) {
    return atomicExch(cell, *cell == expected ? value : *cell);
}

// Waves

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
    Wide values[32] = {};
    __builtin_memcpy(values, &value, sizeof value);
    ingot_host->exchange(mask, values[0], values);
    __builtin_memcpy(&value, &values[lane & 31], sizeof value);
    return value;
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
    return __shfl_sync(mask, value, ingot_lane() >= distance ? ingot_lane() - distance : ingot_lane());
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
    return __shfl_sync(mask, value, ingot_lane() ^ bits);
}

inline unsigned ingot_lanes_with(unsigned mask, Wide value, Wide wanted) {
    Wide values[32];
    unsigned lanes = ingot_host->exchange(mask, value, values);
    for (unsigned lane = 0; lane < 32; ++lane) {
        lanes &= values[lane] == wanted ? ~0U : ~(1U << lane);
    }
    return lanes;
}

inline unsigned __match_any_sync(unsigned mask, Wide value) { return ingot_lanes_with(mask, value, value); }
inline unsigned __ballot_sync(unsigned mask, bool vote) { return ingot_lanes_with(mask, vote, true); }
inline void __syncwarp(unsigned mask = ~0U) { __ballot_sync(mask, false); }
