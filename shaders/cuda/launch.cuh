// The end of all generated CUDA. The shader's code before it defines IngotArguments, ingot_body and these:
//
//     INGOT_NAME        the kernel's symbol
//     INGOT_THREADS     the threads of a group
//     INGOT_COOPERATES  whether it has barriers or groupshared memory
//     INGOT_BARE_NAME   if the body is short, the symbol of a second kernel
//
// The same body serves a launch, a loop over groups (INGOT_INDIRECT) and a batch (INGOT_BATCH).

struct IngotLink {
    u32 flags;
    u64 condition;
};

// The divisions are long, and a short kernel spends much of its time on fetching its code, so they stand apart.
__device__ __noinline__ uint3 ingot_group_in_box(u64 index, u32 width, u32 height) {
    const u32 row = u32(index / width);
    return uint3{u32(index) - row * width, row % height, row / height};
}

INGOT_INLINE uint3 ingot_group_at(u64 index, uint3 groups) {
    return groups.y == 1 && groups.z == 1 ? uint3{u32(index), 0, 0} : ingot_group_in_box(index, groups.x, groups.y);
}

#if defined(INGOT_INDIRECT)

extern "C" __global__ void __launch_bounds__(INGOT_BOUNDS)
    INGOT_NAME(const __grid_constant__ IngotArguments arguments, const u32* counts, u32* refused, IngotLink link) {
    ingot_start_next(link.flags);
    ingot_wait(link.flags);
    const uint3 groups{counts[0], counts[1], counts[2]};
    if (link.condition != 0 && !ingot_is_set(link.condition)) {
        return;
    }
    if (groups.x > 0x7fffffffU || groups.y > 0xffffU || groups.z > 0xffffU) {
        if (blockIdx.x == 0 && (threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
            refused[0] = groups.x;
            refused[1] = groups.y;
            refused[2] = groups.z;
        }
        return;
    }
    const u64 total = 1ULL * groups.x * groups.y * groups.z;
    for (u64 index = blockIdx.x; index < total; index += gridDim.x) {
        ingot_body(arguments, ingot_group_at(index, groups), groups, true, 0);
        if (INGOT_COOPERATES) {
            while (!ingot_meet(true)) {
            }
        } else {
            __syncwarp();
        }
    }
}

#elif defined(INGOT_BATCH)

struct IngotBatchTail {
    uint3 groups;
    u32 first_group;
};

extern "C" __global__ void __launch_bounds__(INGOT_BOUNDS)
    INGOT_NAME(const char* __restrict__ records, u32 stride, u32 count, u32 groups_each, IngotLink link) {
    ingot_start_next(link.flags);
    ingot_wait(link.flags);
    const char* tails = records + stride - sizeof(IngotBatchTail);
    u32 item = groups_each != 0 ? blockIdx.x / groups_each : 0;
    for (u32 end = groups_each != 0 ? 0 : count; item + 1 < end;) {
        const u32 middle = (item + end) / 2;
        if (((const IngotBatchTail*)(tails + u64(middle) * stride))->first_group <= blockIdx.x) {
            item = middle;
        } else {
            end = middle;
        }
    }
    const IngotBatchTail tail = *(const IngotBatchTail*)(tails + u64(item) * stride);
    ingot_body(*(const IngotArguments*)(records + u64(item) * stride),
               ingot_group_at(blockIdx.x - tail.first_group, tail.groups), tail.groups, false, 0);
}

#else

struct IngotPrefetch {
    u64 address;
    u32 size;
    u32 share;
};

// Asks for this group's share of the range to be brought into the L2 cache.
INGOT_INLINE void ingot_prefetch_share(IngotPrefetch range) {
    constexpr u32 piece = 4096;
    const u32 start = (blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z)) * range.share;
    const u32 end = start + range.share < range.size ? start + range.share : range.size;
#pragma unroll 1
    for (u32 at = start; at < end; at += piece) {
        ingot_prefetch(range.address + at, end - at < piece ? end - at : piece);
    }
}

// This is all that may touch memory before the wait. It is a function of its own, so that it is out of the way of
// launches that do not need it. Returns whether the launch is to run.
__device__ __noinline__ bool ingot_prepare(u32 flags, u64 condition, IngotPrefetch a, IngotPrefetch b,
                                           IngotPrefetch c) {
    if ((flags & ingot_tests_late) != 0) {
        ingot_wait(flags);
    }
    if ((flags & (ingot_tests_early | ingot_tests_late)) != 0 && !ingot_is_set(condition)) {
        ingot_wait(flags);  // Its successors count on this for its predecessors' writes.
        return false;
    }
    if ((flags & ingot_prefetches) != 0 && (threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
        ingot_prefetch_share(a);
        ingot_prefetch_share(b);
        ingot_prefetch_share(c);
    }
    return true;
}

extern "C" __global__ void __launch_bounds__(INGOT_BOUNDS)
    INGOT_NAME(const __grid_constant__ IngotArguments arguments, IngotLink link, IngotArray<IngotPrefetch, 3> ranges) {
    ingot_start_next(link.flags);
    if (link.flags >= ingot_prefetches &&
        !ingot_prepare(link.flags, link.condition, ranges.e[0], ranges.e[1], ranges.e[2])) {
        return;
    }
    ingot_body(arguments, blockIdx, gridDim, false, link.flags);
}

#ifdef INGOT_BARE_NAME

// For launches with no link. Testing the flags would cost a short body 4% of its speed.
extern "C" __global__ void __launch_bounds__(INGOT_BOUNDS)
    INGOT_BARE_NAME(const __grid_constant__ IngotArguments arguments) {
    ingot_body(arguments, blockIdx, gridDim, false, 0);
}

#endif

#endif
