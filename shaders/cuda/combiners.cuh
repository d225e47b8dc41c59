// What waves and atomics combine values with, and the atomics that CUDA lacks.

#define INGOT_COMBINER(Name, result)                 \
    struct Name {                                    \
        template <class T>                           \
        static INGOT_INLINE T combine(T a, T b) {    \
            return result;                           \
        }                                            \
    };
INGOT_COMBINER(IngotAdd, a + b)
INGOT_COMBINER(IngotMultiply, a * b)
INGOT_COMBINER(IngotMin, b < a || a != a ? b : a)
INGOT_COMBINER(IngotMax, b > a || a != a ? b : a)
INGOT_COMBINER(IngotAnd, a & b)
INGOT_COMBINER(IngotOr, a | b)
INGOT_COMBINER(IngotXor, a ^ b)
INGOT_COMBINER(IngotReplace, b)

template <class Combiner>
INGOT_INLINE u32 ingot_combine_bits(u32 bits, float value) {
    return __float_as_uint(Combiner::combine(__uint_as_float(bits), value));
}

template <class Combiner>
INGOT_INLINE u64 ingot_combine_bits(u64 bits, double value) {
    return u64(__double_as_longlong(Combiner::combine(__longlong_as_double(i64(bits)), value)));
}

template <class Combiner>
INGOT_INLINE u16 ingot_combine_bits(u16 bits, float value) {
    return ingot_to_half(Combiner::combine(ingot_from_half(bits), value));
}

// Returns the bits that the cell held. A round fails only because another thread's has succeeded.
template <class Combiner, class Bits, class T>
INGOT_INLINE Bits ingot_atomic_float(Bits* cell, T value) {
    for (Bits seen = *(volatile Bits*)cell;;) {
        const Bits before = atomicCAS(cell, seen, ingot_combine_bits<Combiner>(seen, value));
        if (before == seen) {
            return before;
        }
        seen = before;
    }
}
