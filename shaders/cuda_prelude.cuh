// Follows Slang's CUDA prelude. A shader's code defines IngotArguments and IngotProgram, and ends with one of the three
// kernel macros below. IngotProgram has the arguments, blockIdx and gridDim as members, which hide CUDA's own; so the
// same code serves a launch, a loop over groups and a batch, and no launch depends on a module's constant memory.

// Slang reads all that is read-only through __ldg, which faults on globals that live among the kernel's arguments.
template <class T>
__device__ __forceinline__ T ingot_load_read_only(const T* address) {
    return __isGlobal(address) ? __ldg(address) : *address;
}
#define __ldg(address) ingot_load_read_only(address)

// Not volatile and with no memory operand, so that the compiler may share and hoist the load.
__device__ __forceinline__ unsigned long long ingot_load_invariant(const unsigned long long* address) {
    unsigned long long value;
    asm("ld.global.nc.u64 %0, [%1];" : "=l"(value) : "l"(__cvta_generic_to_global(address)));
    return value;
}

// A kernel may be started while the one before it still runs. It waits here, and in a graph's chain lets the next one
// start. Both cost time in every group, so only small kernels do them. `link` is the backend's `KernelCall::Link`.
__device__ __forceinline__ void ingot_follow(unsigned link) {
#if __CUDA_ARCH__ >= 900
    if (link == 2) {
        asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
    }
    if (link != 0) {
        asm volatile("griddepcontrol.wait;" ::: "memory");
    }
#endif
}

// A barrier that threads may reach at different places in the code. Returns whether all of them are finished.
__device__ __forceinline__ bool ingot_meet(bool finished) {
    unsigned all;
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.and.pred p, 0, p; selp.u32 %0, 1, 0, p; }"
        : "=r"(all) : "r"(unsigned(finished)) : "memory");
    return all != 0;
}

// In a loop over groups, a thread that returns early does not exit, so it must go on meeting the others' barriers.
__device__ __forceinline__ void ingot_barrier(bool looping) {
    if (looping) {
        ingot_meet(false);
    } else {
        __syncthreads();
    }
}

// For each thread: zero, the mask of the ballot that it waits at, or once it has returned the complement of its own bit.
template <unsigned threads>
__device__ __forceinline__ volatile unsigned* ingot_lane_states() {
    __shared__ volatile unsigned states[threads];
    return states;
}

__device__ __forceinline__ unsigned ingot_thread() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

template <unsigned threads>
__device__ __noinline__ unsigned ingot_ballot_of_the_rest(unsigned mask, bool vote) {
    const unsigned first = ingot_thread() & ~31U;
    volatile unsigned* states = ingot_lane_states<threads>();
    states[ingot_thread()] = mask;
    unsigned rest = 0;
    for (unsigned lane = 0; lane < 32 && first + lane < threads; ++lane) {
        const unsigned bit = 1U << lane;
        for (unsigned state = 0; (mask & ~rest & bit) != 0 && state != ~bit;) {
            state = states[first + lane];
            rest |= state == mask ? bit : 0;
        }
    }
    const unsigned result = __ballot_sync(rest, vote);
    states[ingot_thread()] = 0;
    __syncwarp(rest);
    return result;
}

// Slang's ballots name lanes that have returned from the entry point, and count on their having exited. In a loop over
// groups they have not, so the others must find out who is left.
template <class Program>
__device__ __forceinline__ unsigned ingot_ballot(bool looping, unsigned mask, bool vote) {
    if (looping && (__activemask() & mask) != mask) {
        return ingot_ballot_of_the_rest<Program::threads>(mask, vote);
    }
    return __ballot_sync(mask, vote);
}

__device__ __forceinline__ uint3 ingot_group_at(unsigned long long index, uint3 groups) {
    if (groups.y == 1 && groups.z == 1) {
        return make_uint3(unsigned(index), 0, 0);
    }
    const unsigned row = unsigned(index / groups.x);
    return make_uint3(unsigned(index % groups.x), row % groups.y, row / groups.y);
}

template <class Program, class Arguments>
__device__ __forceinline__ void ingot_run_indirect(const Arguments& arguments, const unsigned* counts,
                                                   unsigned* refused) {
    const uint3 groups = make_uint3(counts[0], counts[1], counts[2]);
    if (groups.x > 0x7fffffffU || groups.y > 0xffffU || groups.z > 0xffffU) {
        if (blockIdx.x == 0 && (threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
            refused[0] = groups.x;
            refused[1] = groups.y;
            refused[2] = groups.z;
        }
        return;
    }
    const unsigned long long total = 1ULL * groups.x * groups.y * groups.z;
    for (unsigned long long index = blockIdx.x; index < total; index += gridDim.x) {
        if (Program::votes) {
            ingot_lane_states<Program::threads>()[ingot_thread()] = 0;
            __syncwarp();
        }
        Program(arguments, ingot_group_at(index, groups), groups, true).run();
        if (Program::votes) {
            ingot_lane_states<Program::threads>()[ingot_thread()] = ~(1U << (ingot_thread() % 32));
        }
        if (Program::cooperates) {
            while (!ingot_meet(true)) {
            }
        } else {
            __syncwarp();
        }
    }
}

struct IngotBatchTail {
    uint3 groups;
    unsigned first_group;
};

template <class Program, class Arguments>
__device__ __forceinline__ void ingot_run_batch(const char* records, unsigned stride, unsigned count,
                                                unsigned groups_each) {
    const char* tails = records + stride - sizeof(IngotBatchTail);
    unsigned item = groups_each != 0 ? blockIdx.x / groups_each : 0;
    for (unsigned end = groups_each != 0 ? 0 : count; item + 1 < end;) {
        const unsigned middle = (item + end) / 2;
        if (((const IngotBatchTail*)(tails + size_t(middle) * stride))->first_group <= blockIdx.x) {
            item = middle;
        } else {
            end = middle;
        }
    }
    const IngotBatchTail tail = *(const IngotBatchTail*)(tails + size_t(item) * stride);
    const Arguments& arguments = *(const Arguments*)(records + size_t(item) * stride);
    Program(arguments, ingot_group_at(blockIdx.x - tail.first_group, tail.groups), tail.groups, false).run();
}

#define INGOT_DIRECT_KERNEL(name, threads)                                                                  \
    extern "C" __global__ void __launch_bounds__(threads)                                                   \
    name(const __grid_constant__ IngotArguments arguments, unsigned link) {                                 \
        ingot_follow(link);                                                                                 \
        IngotProgram(arguments, blockIdx, gridDim, false).run();                                            \
    }

#define INGOT_INDIRECT_KERNEL(name, threads)                                                                \
    extern "C" __global__ void __launch_bounds__(threads)                                                   \
    name(const __grid_constant__ IngotArguments arguments, const unsigned* counts, unsigned* refused) {     \
        ingot_run_indirect<IngotProgram>(arguments, counts, refused);                                       \
    }

#define INGOT_BATCH_KERNEL(name, threads)                                                                   \
    extern "C" __global__ void __launch_bounds__(threads)                                                   \
    name(const char* __restrict__ records, unsigned stride, unsigned count, unsigned groups_each,           \
         unsigned link) {                                                                                   \
        ingot_follow(link);                                                                                 \
        ingot_run_batch<IngotProgram, IngotArguments>(records, stride, count, groups_each);                 \
    }
