// What every tensor kernel has: its operands, and indices whose digits are modes. tensor/shader_call.cpp puts this
// after elements.slang and before the kernel, and sets the defines. Extents and strides are arguments, so one pipeline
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
#if HAS_C_STRIDES
    Index c;
#endif

    Offsets plus(Offsets other, Index times = 1) {
        var sum = this;
        sum.result += times * other.result;
        sum.a += times * other.a;
        sum.b += times * other.b;
#if HAS_C_STRIDES
        sum.c += times * other.c;
#endif
        return sum;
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
        Offsets sum = {};
        [ForceUnroll]
        for (int i = 0; i < N; i++) {
            let rest = i + 1 < N ? modes[i].divide(index) : 0;
            sum = sum.plus(modes[i].strides, index - rest * modes[i].extent);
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

// OPERANDS is a list of these macros. An operand in memory has one for its start, and one for its elements.

#define FIXED(name) \
    Index name##_start; \
    bool has_##name() { return true; } \
    Unsigned place_in_##name(Index at) { return Unsigned(name##_start + at); }

// A slice whose start is in memory. If that start would take it off its axis, it has no elements.
#define SHIFTED(name, T) \
    StructuredBuffer<T> name##_shift; \
    Index name##_start; \
    Index name##_shift_start; \
    Index name##_shift_step; \
    Index name##_shift_last; \
    int64_t shift_of_##name() { return int64_t(name##_shift[Unsigned(name##_shift_start)]); } \
    bool has_##name() { return uint64_t(shift_of_##name()) <= uint64_t(name##_shift_last); } \
    Unsigned place_in_##name(Index at) { \
        return Unsigned(name##_start + Index(has_##name() ? shift_of_##name() : 0) * name##_shift_step + at); \
    }

#define SCALAR(name, T, widen) \
    T name##_value; \
    Lanes read_##name(Index at) { return Lanes.all(widen(name##_value)); }

#define INPUT_1(name, T, widen) \
    StructuredBuffer<T> name; \
    Lanes read_##name(Index at) { return Lanes.all(has_##name() ? widen(name[place_in_##name(at)]) : Number(0)); }

#define INPUT_4(name, T, widen) \
    StructuredBuffer<vector<T, 4> > name; \
    Lanes read_##name(Index at) { \
        let pack = has_##name() ? name[place_in_##name(at) / 4] : vector<T, 4>(0); \
        return { { widen(pack.x), widen(pack.y), widen(pack.z), widen(pack.w) } }; \
    }

// Eight floats of 16 bits, as they are stored.
#define INPUT_8(name, T, widen) \
    StructuredBuffer<uint4> name; \
    uint4 words_of_##name(Index at) { return has_##name() ? name[place_in_##name(at) / 8] : uint4(0); }

#define INDICES(name, T) \
    StructuredBuffer<T> name; \
    int64_t index_in_##name(Index at) { return has_##name() ? int64_t(name[place_in_##name(at)]) : 0; }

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
    OPERANDS
#if SCALES
    Number alpha;
    Number beta;
#endif
    // The groups are numbered row by row, since one dimension may hold too few. There can be more groups than work.
    Index groups_in_row;

    Index number_of(uint3 group) { return Index(group.y) * groups_in_row + Index(group.x); }

    // With a beta of zero the result is not read, so it may hold anything.
    void write(Index at, Lanes lanes) {
        if (!has_result()) {
            return;
        }
        let place = place_in_result(at) / RESULT_WIDTH;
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

// Vulkan does not say which threads of a group share a wave, so a kernel of waves numbers its threads by them.
uint wave_number() {
    return spirv_asm { OpCapability GroupNonUniform; result:$$uint = OpLoad builtin(SubgroupId:uint) };
}
