// Buffers that derivatives pass through. An entry point reaches only their `values`, and its backward derivative also
// their `gradients`.
implementing ingot;

/// A buffer that a differentiable entry point reads. The derivative adds to `gradients` atomically.
public struct DiffInput<T : __BuiltinFloatingPointType & IArithmeticAtomicable> {
    public StructuredBuffer<T> values;
    public RWStructuredBuffer<Atomic<T>> gradients;

    [BackwardDerivative(load_backward)]
    public T load(uint index) { return values[index]; }

    /// Element `index` of an array whose last axis has `N` numbers.
    [Differentiable]
    public vector<T, N> load_vector<let N : int>(uint index) {
        vector<T, N> all;
        [ForceUnroll]
        for (int i = 0; i < N; ++i) all[i] = load(index * N + i);
        return all;
    }

    public __subscript(uint index) -> T {
        [Differentiable]
        get { return load(index); }
    }

    void load_backward(uint index, T.Differential gradient) { gradients[index].add(__slang_noop_cast<T>(gradient)); }
}

/// A buffer that a differentiable entry point writes. The derivative may write `values` again, and uses up `gradients`.
public struct DiffOutput<T : __BuiltinFloatingPointType & IArithmeticAtomicable> {
    public RWStructuredBuffer<T> values;
    public RWStructuredBuffer<T> gradients;

    [BackwardDerivative(store_backward)]
    public void store(uint index, T value) { values[index] = value; }

    [Differentiable]
    public void store_vector<let N : int>(uint index, vector<T, N> all) {
        [ForceUnroll]
        for (int i = 0; i < N; ++i) store(index * N + i, all[i]);
    }

    // An earlier store to the same element was overwritten, so nothing depends on it.
    void store_backward(uint index, inout DifferentialPair<T> value) {
        value = diffPair(value.p, __slang_noop_cast<T.Differential>(gradients[index]));
        gradients[index] = T(0);
    }
}
