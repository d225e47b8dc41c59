// What every tensor kernel has: its operands, and indices whose digits are modes. tensor/kernel.cpp puts this after
// elements.slang and before the kernel, and sets the defines. Extents and strides are arguments, so one pipeline
// serves many shapes. All offsets count elements.

#if WIDE
typealias Index = int64_t;
typealias Unsigned = uint64_t;
#else
typealias Index = int;
typealias Unsigned = uint;
#endif

struct Offsets {
    Index result;
    Index a;
    Index b;

    Offsets plus(Offsets other) {
        return { result + other.result, a + other.a, b + other.b };
    }
};

struct Mode {
    Index extent;
    // A 32-bit index is divided by a multiplication and a shift.
    Unsigned multiplier;
    Unsigned shift;
    Offsets strides;

    Index divide(Index index) {
#if WIDE
        return Index(Unsigned(index) / Unsigned(extent));
#else
        return Index((uint((uint64_t(uint(index)) * multiplier) >> 32) + uint(index)) >> shift);
#endif
    }
};

// The fastest digit comes first.
struct Modes<let N : int> {
    Index count;
    Mode modes[N];

    Offsets at(Index index) {
        Offsets sum = { 0, 0, 0 };
        [ForceUnroll]
        for (int i = 0; i < N; i++) {
            let rest = i + 1 < N ? modes[i].divide(index) : 0;
            let digit = index - rest * modes[i].extent;
            sum.result += digit * modes[i].strides.result;
            sum.a += digit * modes[i].strides.a;
            sum.b += digit * modes[i].strides.b;
            index = rest;
        }
        return sum;
    }
};

// An operand with a width of 4 is read or written that many elements at a time. One with a width of 1 gives its
// element to all the lanes.
struct Lanes {
    Number at[4];

    static Lanes all(Number value) { return { { value, value, value, value } }; }
};

Lanes unpack(IN element) { return Lanes.all(widen(element)); }
Lanes unpack(vector<IN, 4> pack) { return { { widen(pack.x), widen(pack.y), widen(pack.z), widen(pack.w) } }; }

#if A_WIDTH == 4
typealias PackA = vector<IN, 4>;
#else
typealias PackA = IN;
#endif

#if B_WIDTH == 4
typealias PackB = vector<IN, 4>;
#else
typealias PackB = IN;
#endif

#if RESULT_WIDTH == 4
typealias PackResult = vector<OUT, 4>;

PackResult pack_result(Lanes lanes) {
    return PackResult(narrow(lanes.at[0]), narrow(lanes.at[1]), narrow(lanes.at[2]), narrow(lanes.at[3]));
}

Lanes unpack_result(PackResult pack) {
    return { { widen_result(pack.x), widen_result(pack.y), widen_result(pack.z), widen_result(pack.w) } };
}
#else
typealias PackResult = OUT;

PackResult pack_result(Lanes lanes) { return narrow(lanes.at[0]); }
Lanes unpack_result(PackResult element) { return Lanes.all(widen_result(element)); }
#endif

// Each kernel's first parameter.
struct Call {
    RWStructuredBuffer<PackResult> result;
#if INPUTS >= 1
    StructuredBuffer<PackA> a;
#endif
#if INPUTS == 2
    StructuredBuffer<PackB> b;
#endif
#if SCALES
    Number alpha;
    Number beta;
#endif
    Index result_start;
#if INPUTS >= 1
    Index a_start;
#endif
#if INPUTS == 2
    Index b_start;
#endif
    // The groups are numbered row by row, since one dimension may hold too few. The last row can have some left over.
    Index group_count;
    Index groups_in_row;

    Index number_of(uint3 group) { return Index(group.y) * groups_in_row + Index(group.x); }

#if INPUTS >= 1
    Lanes read_a(Index at) { return unpack(a[Unsigned(a_start + at) / A_WIDTH]); }
#endif
#if INPUTS == 2
    Lanes read_b(Index at) { return unpack(b[Unsigned(b_start + at) / B_WIDTH]); }
#endif

    // With a beta of zero the result is not read, so it may hold anything.
    void write(Index at, Lanes lanes) {
        let place = Unsigned(result_start + at) / RESULT_WIDTH;
#if SCALES
        [ForceUnroll]
        for (int i = 0; i < RESULT_WIDTH; i++) {
            lanes.at[i] *= alpha;
        }
#endif
#if READS_RESULT
        let before = unpack_result(result[place]);
        [ForceUnroll]
        for (int i = 0; i < RESULT_WIDTH; i++) {
            lanes.at[i] += beta * before.at[i];
        }
#endif
        result[place] = pack_result(lanes);
    }
};
