// Wave operations. `lanes` has a bit for each lane that the shader's control flow brings to the operation, and all of
// those call it. `members` are the lanes among them whose values this one combines.

constexpr u32 ingot_all_lanes = 0xffffffff;

INGOT_INLINE u32 ingot_lanes_below() { return (1U << ingot_lane()) - 1; }

// For a ballot on one bit of a word, NVRTC would shift the bit down and mask it first, which doubles the instructions.
INGOT_INLINE u32 ingot_lanes_not_zero(u32 lanes, u32 word) {
#ifdef __CUDACC__
    u32 voters;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %2; }"
                 : "=r"(voters) : "r"(word), "r"(lanes));
    return voters;
#else
    return __ballot_sync(lanes, word != 0);
#endif
}

// The lanes that go the same way as this one.
INGOT_INLINE u32 ingot_same_side(u32 lanes, bool side) {
    const u32 taken = __ballot_sync(lanes, side);
    return side ? taken : lanes & ~taken;
}

// Each lane holds the sum of a stretch of members that ends with itself, and knows the member before that stretch. A
// round joins two stretches.
template <class Combiner, class T>
INGOT_INLINE T ingot_scan_members(u32 lanes, u32 members, T value) {
    int before = 31 - __clz(members & ingot_lanes_below());
#pragma unroll
    for (int round = 0; round < 5; ++round) {
        const T earlier = __shfl_sync(lanes, value, before);
        const int further = round < 4 ? __shfl_sync(lanes, before, before) : 0;
        value = before >= 0 ? Combiner::combine(earlier, value) : value;
        before = before >= 0 ? further : before;
    }
    return value;
}

// Only a partition gives `members` that differ from `lanes`.
template <class Combiner, bool partitioned, class T>
INGOT_INLINE T ingot_inclusive_scan(u32 lanes, u32 members, T value, T) {
    if (partitioned || lanes != ingot_all_lanes) {
        return ingot_scan_members<Combiner>(lanes, members, value);
    }
#pragma unroll
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const T earlier = __shfl_up_sync(ingot_all_lanes, value, distance);
        value = ingot_lane() >= distance ? Combiner::combine(earlier, value) : value;
    }
    return value;
}

template <class Combiner, class T>
struct IngotCanSubtract {
    static constexpr bool value = false;
};
template <>
struct IngotCanSubtract<IngotAdd, u32> {
    static constexpr bool value = true;
};

template <class Combiner, bool partitioned, class T>
INGOT_INLINE T ingot_exclusive_scan(u32 lanes, u32 members, T value, T identity) {
    const T total = ingot_inclusive_scan<Combiner, partitioned>(lanes, members, value, identity);
    if (IngotCanSubtract<Combiner, T>::value) {
        return total - value;
    }
    const u32 below = members & ingot_lanes_below();
    const T earlier = __shfl_sync(lanes, total, 31 - __clz(below));
    return below != 0 ? earlier : identity;
}

template <class Combiner, class T>
INGOT_INLINE bool ingot_reduce_at_once(Combiner, u32, T&) {
    return false;
}

#if __CUDA_ARCH__ >= 800
#define INGOT_REDUCTION(Combiner, T, name)                                  \
    INGOT_INLINE bool ingot_reduce_at_once(Combiner, u32 lanes, T& value) { \
        value = __reduce_##name##_sync(lanes, value);                       \
        return true;                                                        \
    }
INGOT_REDUCTION(IngotAdd, u32, add)
INGOT_REDUCTION(IngotMin, u32, min)
INGOT_REDUCTION(IngotMin, i32, min)
INGOT_REDUCTION(IngotMax, u32, max)
INGOT_REDUCTION(IngotMax, i32, max)
INGOT_REDUCTION(IngotAnd, u32, and)
INGOT_REDUCTION(IngotOr, u32, or)
INGOT_REDUCTION(IngotXor, u32, xor)
#endif

template <class Combiner, bool partitioned, class T>
INGOT_INLINE T ingot_reduce(u32 lanes, u32 members, T value, T) {
    if (!partitioned && ingot_reduce_at_once(Combiner(), lanes, value)) {
        return value;
    }
    if (partitioned || lanes != ingot_all_lanes) {
        return __shfl_sync(lanes, ingot_scan_members<Combiner>(lanes, members, value), 31 - __clz(members));
    }
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        value = Combiner::combine(value, __shfl_xor_sync(ingot_all_lanes, value, distance));
    }
    return value;
}
