// Cells that are only reached atomically. The operations are relaxed: they order no other memory.
implementing ingot;

/// A `uint` or an `int` in a buffer, behind a handle or in groupshared memory. The host sees a plain 4-byte integer.
public struct Interlocked<T : IBitAtomicable> {
    Atomic<T> cell;
}

[ForceInline]
public T InterlockedLoad<T : IBitAtomicable>(__ref Interlocked<T> target) { return target.cell.load(); }

[ForceInline]
public void InterlockedStore<T : IBitAtomicable>(__ref Interlocked<T> target, T value) { target.cell.store(value); }

/// Returns what the cell held before.
[ForceInline]
public T InterlockedExchange<T : IBitAtomicable>(__ref Interlocked<T> target, T value) {
    return target.cell.exchange(value);
}

/// Defines an operation that combines `value` into the cell and returns what the cell held before.
#define INGOT_INTERLOCKED(Name, method) \
    [ForceInline] \
    public T Name<T : IBitAtomicable>(__ref Interlocked<T> target, T value) { return target.cell.method(value); }

INGOT_INTERLOCKED(InterlockedAdd, add)
INGOT_INTERLOCKED(InterlockedMin, min)
INGOT_INTERLOCKED(InterlockedMax, max)
INGOT_INTERLOCKED(InterlockedAnd, and)
INGOT_INTERLOCKED(InterlockedOr, or)
INGOT_INTERLOCKED(InterlockedXor, xor)
