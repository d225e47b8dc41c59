// The end of all generated CUDA. The shader's code before it defines IngotArguments, ingot_body and these:
//
//     INGOT_NAME        the kernel's symbol
//     INGOT_THREADS     the threads of a group
//     INGOT_COOPERATES  whether it has barriers or groupshared memory
//
// The same body serves a launch, a loop over groups (INGOT_INDIRECT) and a batch (INGOT_BATCH).

INGOT_INLINE uint3 ingot_group_at(u64 index, uint3 groups) {
    if (groups.y == 1 && groups.z == 1) {
        return uint3{u32(index), 0, 0};
    }
    const u32 row = u32(index / groups.x);
    return uint3{u32(index % groups.x), row % groups.y, row / groups.y};
}

#if defined(INGOT_INDIRECT)

extern "C" __global__ void __launch_bounds__(INGOT_THREADS)
INGOT_NAME(const __grid_constant__ IngotArguments arguments, const u32* counts, u32* refused) {
    const uint3 groups{counts[0], counts[1], counts[2]};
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

// The host wrote the records before the kernel before this one started, so they may be read before the wait.
extern "C" __global__ void __launch_bounds__(INGOT_THREADS)
INGOT_NAME(const char* __restrict__ records, u32 stride, u32 count, u32 groups_each, u32 link) {
    ingot_start_next(link);
    ingot_wait(link);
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

extern "C" __global__ void __launch_bounds__(INGOT_THREADS)
INGOT_NAME(const __grid_constant__ IngotArguments arguments, u32 link) {
    ingot_start_next(link);
    ingot_body(arguments, blockIdx, gridDim, false, link);
}

#endif
