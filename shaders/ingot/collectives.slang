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

/// Gives lane i the values of lanes i to N-1 combined in order, and leaves the same in `scratch[i]`. Lanes from N up
/// take no part, and keep their value.
[ForceInline]
public T workgroup_reduce<T : IMonoid, let N : int>(T value, uint local_index, inout T scratch[N]) {
    T total = value;
    [ForceUnroll]
    for (uint distance = 1; distance < N; distance *= 2) {
        publish<T, N>(total, local_index, scratch);
        if (local_index + distance < N) {
            total = total.combine(scratch[local_index + distance]);
        }
    }
    publish<T, N>(total, local_index, scratch);
    return total;
}

/// Gives lane i the values of lanes 0 to i combined in order, and leaves the same in `scratch[i]`. Lanes from N up
/// take no part, and keep their value.
[ForceInline]
public T workgroup_inclusive_scan<T : IMonoid, let N : int>(T value, uint local_index, inout T scratch[N]) {
    T total = value;
    [ForceUnroll]
    for (uint distance = 1; distance < N; distance *= 2) {
        publish<T, N>(total, local_index, scratch);
        if (local_index >= distance && local_index < N) {
            total = scratch[local_index - distance].combine(total);
        }
    }
    publish<T, N>(total, local_index, scratch);
    return total;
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
