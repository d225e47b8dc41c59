// The start of all generated CUDA. Integers are unsigned and of their exact width, and floats of under 32 bits are held
// as their bits. It includes no header, so NVRTC needs none. What only a GPU can do stands under __CUDACC__;
// tests/host/shim.hpp has the same for the host.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;

#define INGOT_INLINE __device__ __forceinline__

template <class T, u32 count>
struct IngotArray {
    T e[count];
};

// How a launch is tied to the work around it. `LaunchLink` in backend/cuda/pipeline.hpp explains these flags.
enum : u32 { ingot_waits = 1, ingot_starts_next = 2, ingot_prefetches = 4, ingot_tests_early = 8, ingot_tests_late = 16 };

#ifdef __CUDACC__

INGOT_INLINE void* ingot_global(u64 address) { return __cvta_global_to_generic(address); }

// Not volatile and with no memory operand, so that the compiler may share and hoist the load. It is no ld.global.nc:
// ptxas moves those above a dependent launch's wait, and a check of the cubins cannot tell which of them are safe.
INGOT_INLINE u32 ingot_constant(const u32* address) {
    u32 value;
    asm("ld.global.u32 %0, [%1];" : "=r"(value) : "l"(__cvta_generic_to_global(address)));
    return value;
}

INGOT_INLINE u64 ingot_constant(const u64* address) {
    u64 value;
    asm("ld.global.u64 %0, [%1];" : "=l"(value) : "l"(__cvta_generic_to_global(address)));
    return value;
}

// ptxas takes an absolute value to have its top bit clear, though that of the lowest integer has not. With the negation
// hidden, NVRTC forms no absolute values. ptxas also drops a neg.s32 whose result goes into a maximum of three.
INGOT_INLINE u32 ingot_negate(u32 value) {
    asm("add.s32 %0, %0, -1; not.b32 %0, %0;" : "+r"(value));
    return value;
}

INGOT_INLINE u64 ingot_negate(u64 value) {
    asm("neg.s64 %0, %0;" : "+l"(value));
    return value;
}

// NVRTC may move this above an addition that wraps.
INGOT_INLINE u64 ingot_extend(i32 value) {
    u64 wide;
    asm("cvt.s64.s32 %0, %1;" : "=l"(wide) : "r"(value));
    return wide;
}

// NVRTC would split some of these into a store for each word. The words are paired first, because ptxas can give a
// vector of them registers that the GPU refuses.
INGOT_INLINE void ingot_store(uint2* address, uint2 words) {
    asm volatile("{ .reg .b64 a; mov.b64 a, {%1, %2}; st.global.b64 [%0], a; }"
                 :: "l"(__cvta_generic_to_global(address)), "r"(words.x), "r"(words.y) : "memory");
}

INGOT_INLINE void ingot_store(uint4* address, uint4 words) {
    asm volatile("{ .reg .b64 a, b; mov.b64 a, {%1, %2}; mov.b64 b, {%3, %4}; st.global.v2.b64 [%0], {a, b}; }"
                 :: "l"(__cvta_generic_to_global(address)), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w)
                 : "memory");
}

// A kernel may be started while the one before it still runs, and waits for that one before it touches memory that
// unfinished work may write. In a graph's chain it first lets the next one start. Both cost time in every group, so only
// small kernels do them.
INGOT_INLINE void ingot_start_next(u32 link) {
#if __CUDA_ARCH__ >= 900
    if ((link & ingot_starts_next) != 0) {
        asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
    }
#endif
}

INGOT_INLINE void ingot_wait(u32 link) {
#if __CUDA_ARCH__ >= 900
    if ((link & ingot_waits) != 0) {
        asm volatile("griddepcontrol.wait;" ::: "memory");
    }
#endif
}

// The address and the size are multiples of 16.
INGOT_INLINE void ingot_prefetch(u64 address, u32 size) {
#if __CUDA_ARCH__ >= 900
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" :: "l"(address), "r"(size) : "memory");
#endif
}

INGOT_INLINE bool ingot_is_set(u64 address) {
    u32 word;
    asm volatile("ld.global.u32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
    return word != 0;
}

// These keep the compiler from computing the value any later than here.
INGOT_INLINE void ingot_have(u64& address) { asm volatile("" : "+l"(address)); }

INGOT_INLINE void ingot_have(bool& condition) {
    u32 word = condition;
    asm volatile("" : "+r"(word));
    condition = word != 0;
}

// A barrier that threads may reach at different places in the code. Returns whether all of them are finished.
INGOT_INLINE bool ingot_meet(bool finished) {
    u32 all;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.and.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
                 : "=r"(all) : "r"(u32(finished)) : "memory");
    return all != 0;
}

INGOT_INLINE u32 ingot_lane() {
    u32 lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    __builtin_assume(lane < 32);
    return lane;
}

#endif

// In a loop over groups, a thread that returns early does not exit, so it must go on meeting the others' barriers.
INGOT_INLINE void ingot_barrier(bool looping) {
    if (looping) {
        ingot_meet(false);
    } else {
        __syncthreads();
    }
}
