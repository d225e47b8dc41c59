// Operations of a whole thread group on groupshared memory. They use barriers and no wave operations, so the subgroup
// size does not matter.
//
// Every thread of the group must make the call. Each has barriers around its writes, so one array can serve call after
// call, and the caller's own code in between. Arrays are `inout` because any other form copies them for each thread.
implementing ingot;

/// A type with an associative operation, which need not be commutative.
public interface IMonoid {
    /// The value that changes nothing it is combined with.
    static This identity();
    /// This value, followed by `other`.
    This combine(This other);
}

/// Turns a raw word into a monoid's value.
public interface IScannable<T> {
    static T map(uint raw);
}

/// Under addition, which wraps.
public extension uint : IMonoid {
    public static uint identity() { return 0; }
    public uint combine(uint other) { return this + other; }
}

/// How numbers are combined. A vector's components are combined each by itself.
public enum WorkgroupOp { sum, min, max }

/// Gives lane i the values of lanes i to N-1 combined in order, and leaves the same in `scratch[i]`. Lanes from N up
/// take no part, and keep their value.
[ForceInline]
public T workgroup_reduce<T : IMonoid, let N : int>(T value, uint local_index, inout T scratch[N]) {
    return scan<T, MonoidOperation<T>, N, true>({}, value, local_index, scratch);
}

/// Gives lane i the values of lanes 0 to i combined in order, and leaves the same in `scratch[i]`. Lanes from N up
/// take no part, and keep their value.
[ForceInline]
public T workgroup_inclusive_scan<T : IMonoid, let N : int>(T value, uint local_index, inout T scratch[N]) {
    return scan<T, MonoidOperation<T>, N, false>({}, value, local_index, scratch);
}

// The next two rank lower, so that a shader which has made a number a monoid of its own gets that monoid.

/// `workgroup_reduce` of floats, integers or their vectors.
[ForceInline]
[OverloadRank(-1)]
public T workgroup_reduce<T : IArithmetic, let N : int>(T value, uint local_index, inout T scratch[N],
                                                         WorkgroupOp op = WorkgroupOp.sum) {
    return scan<T, NumberOperation<T>, N, true>({ op }, value, local_index, scratch);
}

/// `workgroup_inclusive_scan` of floats, integers or their vectors.
[ForceInline]
[OverloadRank(-1)]
public T workgroup_inclusive_scan<T : IArithmetic, let N : int>(T value, uint local_index, inout T scratch[N],
                                                                 WorkgroupOp op = WorkgroupOp.sum) {
    return scan<T, NumberOperation<T>, N, false>({ op }, value, local_index, scratch);
}

/// `workgroup_reduce` of `S.map(raw)`.
[ForceInline]
public T mapped_workgroup_reduce<T : IMonoid, S : IScannable<T>, let N : int>(uint raw, uint local_index,
                                                                              inout T scratch[N]) {
    return workgroup_reduce<T, N>(S.map(raw), local_index, scratch);
}

/// Gives every lane the value of lane 0.
[ForceInline]
public T workgroup_broadcast<T>(T value, uint local_index, inout T slot[1]) {
    publish<T, 1>(value, local_index, slot);
    const T first = slot[0];
    // The caller may write the slot next.
    GroupMemoryBarrierWithGroupSync();
    return first;
}

/// How many entries of an ascending array are not above `key`, but at most one less than its length. After an inclusive
/// scan of counts, that is the lane which item `key` belongs to. It has no barrier, so any lanes may call it.
[ForceInline]
public uint workgroup_upper_bound<let LG_N : int>(uint key, inout uint sorted[1 << LG_N]) {
    uint count = 0;
    [ForceUnroll]
    for (uint span = (1u << LG_N) / 2; span != 0; span /= 2) {
        if (sorted[count + span - 1] <= key) {
            count += span;
        }
    }
    return count;
}

/// Stores each lane's value once all have finished with the old ones, and returns when all can see the new.
[ForceInline]
void publish<T, let N : int>(T value, uint local_index, inout T scratch[N]) {
    GroupMemoryBarrierWithGroupSync();
    if (local_index < N) {
        scratch[local_index] = value;
    }
    GroupMemoryBarrierWithGroupSync();
}

/// What a scan combines its values with.
interface IScanOperation<T> {
    /// A value that changes nothing which has already been combined with `member`.
    T neutral_beside(T member);
    T combine(T a, T b);
}

struct MonoidOperation<T : IMonoid> : IScanOperation<T> {
    T neutral_beside(T member) { return T.identity(); }
    T combine(T a, T b) { return a.combine(b); }
}

struct NumberOperation<T : IArithmetic> : IScanOperation<T> {
    WorkgroupOp op;

    T neutral_beside(T member) {
        switch (op) {
        case WorkgroupOp.sum: return T(0);
        default: return member;
        }
    }
    T combine(T a, T b) {
        switch (op) {
        case WorkgroupOp.min: return min(a, b);
        case WorkgroupOp.max: return max(a, b);
        default: return a.add(b);
        }
    }
}

/// The scratch array in the order of a scan, which a reduction walks from the end.
struct Order<T, Operation : IScanOperation<T>, let N : int, let BACKWARD : bool> {
    static uint place(uint position) { return BACKWARD ? N - 1 - position : position; }
    static T join(Operation operation, T earlier, T later) {
        return BACKWARD ? operation.combine(later, earlier) : operation.combine(earlier, later);
    }

    /// One thread scans `COUNT` entries that lie `step` apart.
    [ForceInline]
    static void scan_run<let COUNT : int>(Operation operation, uint first, uint step, inout T scratch[N]) {
        // With all loads before the first store, they are in flight together.
        T values[COUNT + int(COUNT == 0)];
        [ForceUnroll]
        for (int i = 0; i < COUNT; ++i) {
            values[i] = scratch[place(first + i * step)];
        }
        [ForceUnroll]
        for (int i = 1; i < COUNT; ++i) {
            values[i] = join(operation, values[i - 1], values[i]);
            scratch[place(first + i * step)] = values[i];
        }
    }
}

/// For a group of fewer than N threads. The lanes that it lacks change no result.
[ForceInline]
T scan_part<T, Operation : IScanOperation<T>, let N : int, let BACKWARD : bool>(
    Operation operation, T value, uint local_index, uint lanes, inout T scratch[N]) {
    publish<T, N>(value, local_index, scratch);
    T total = value;
    for (uint step = 1; step < lanes; step *= 2) {
        const uint other = BACKWARD ? local_index + step : local_index - step;
        if (other < lanes) {
            total = Order<T, Operation, N, BACKWARD>.join(operation, scratch[other], total);
        }
        publish<T, N>(total, local_index, scratch);
    }
    for (uint absent = lanes + local_index; absent < N; absent += lanes) {
        scratch[absent] = BACKWARD ? operation.neutral_beside(scratch[lanes - 1]) : scratch[lanes - 1];
    }
    GroupMemoryBarrierWithGroupSync();
    return total;
}

/// A few threads each scan a run of the array, one thread scans the runs' totals, and then each lane adds the total
/// before its own run. That takes five barriers, whatever N is.
[ForceInline]
T scan<T, Operation : IScanOperation<T>, let N : int, let BACKWARD : bool>(
    Operation operation, T value, uint local_index, inout T scratch[N]) {
    const uint3 group = WorkgroupSize();
    if (group.x * group.y * group.z < N) {
        return scan_part<T, Operation, N, BACKWARD>(operation, value, local_index, group.x * group.y * group.z, scratch);
    }
    typealias Entries = Order<T, Operation, N, BACKWARD>;
    // Near the square root of N, and odd, so that the runs start in different banks of the memory.
    static const int RUN = 5 + 4 * int(N > 32) + 8 * int(N > 128) + 16 * int(N > 512);
    publish<T, N>(value, local_index, scratch);
    if (local_index < N / RUN) {
        // The `min` shows the compiler that no index of the run needs a bounds check.
        Entries.scan_run<RUN>(operation, min(local_index, uint(N / RUN - 1)) * RUN, 1, scratch);
    }
    GroupMemoryBarrierWithGroupSync();
    if (local_index == 0) {
        Entries.scan_run<N / RUN>(operation, RUN - 1, RUN, scratch);
        Entries.scan_run<N % RUN>(operation, N - N % RUN, 1, scratch);
    }
    GroupMemoryBarrierWithGroupSync();
    T total = value;
    if (local_index < N) {
        const uint position = Entries.place(local_index);
        const uint within = position % RUN;
        total = scratch[local_index];
        if (position >= RUN && within != RUN - 1) {
            total = Entries.join(operation, scratch[Entries.place(position - within - 1)], total);
            scratch[local_index] = total;
        }
    }
    GroupMemoryBarrierWithGroupSync();
    return total;
}
