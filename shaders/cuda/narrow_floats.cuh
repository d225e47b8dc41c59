// Conversions of the floats that have fewer than 32 bits, and the arithmetic of halves. All round to the nearest, with
// ties to even.

#ifdef __CUDACC__

#define INGOT_CONVERSION(Result, name, Source, instruction, out, in) \
    INGOT_INLINE Result name(Source source) {                        \
        Result result;                                               \
        asm(instruction " %0, %1;" : out(result) : in(source));      \
        return result;                                               \
    }
INGOT_CONVERSION(float, ingot_from_half, u16, "cvt.f32.f16", "=f", "h")
INGOT_CONVERSION(u16, ingot_to_half, float, "cvt.rn.f16.f32", "=h", "f")
INGOT_CONVERSION(u16, ingot_to_half, double, "cvt.rn.f16.f64", "=h", "d")

// With its rounding named, ptxas fuses no instruction.
#define INGOT_HALF_OPERATION(name)                                       \
    INGOT_INLINE u16 ingot_half_##name(u16 a, u16 b) {                   \
        u16 result;                                                      \
        asm(#name ".rn.f16 %0, %1, %2;" : "=h"(result) : "h"(a), "h"(b)); \
        return result;                                                   \
    }
INGOT_HALF_OPERATION(add)
INGOT_HALF_OPERATION(sub)
INGOT_HALF_OPERATION(mul)

INGOT_INLINE u16 ingot_half_fma(u16 a, u16 b, u16 c) {
    u16 result;
    asm("fma.rn.f16 %0, %1, %2, %3;" : "=h"(result) : "h"(a), "h"(b), "h"(c));
    return result;
}

INGOT_INLINE u16 ingot_half_atomic_add(u16* cell, u16 value) {
    u16 before;
    asm volatile("atom.add.noftz.f16 %0, [%1], %2;" : "=h"(before) : "l"(cell), "h"(value) : "memory");
    return before;
}

#endif

INGOT_INLINE float ingot_from_bfloat(u16 bits) { return __uint_as_float(u32(bits) << 16); }

INGOT_INLINE u16 ingot_to_bfloat(float value) {
    const u32 bits = __float_as_uint(value);
    return value != value ? 0x7fff : u16((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// Both 8-bit floats are the top of a half, the first with an exponent that is 8 lower and no infinity.
INGOT_INLINE float ingot_from_e5m2(u8 bits) { return ingot_from_half(u16(bits << 8)); }

INGOT_INLINE float ingot_from_e4m3(u8 bits) {
    return ingot_from_half((bits & 0x7f) == 0x7f ? 0x7fff : u16((bits & 0x80) << 8 | (bits & 0x7f) << 7)) * 256;
}

// A number that is too large gives the largest.
template <int fraction_bits, int bias>
INGOT_INLINE u8 ingot_to_byte_float(float value, float largest) {
    const float size = fminf(fabsf(value), largest);
    const int own = int(__float_as_uint(size) >> 23) - 127;
    const int exponent = own > 1 - bias ? own : 1 - bias;
    const u32 steps = u32(rintf(size * __uint_as_float(u32(127 + fraction_bits - exponent) << 23)));
    return value != value ? 0x7f : u8((__float_as_uint(value) >> 24 & 0x80) | (((exponent + bias - 1) << fraction_bits) + steps));
}

INGOT_INLINE u8 ingot_to_e5m2(float value) { return ingot_to_byte_float<2, 15>(value, 57344.0f); }
INGOT_INLINE u8 ingot_to_e4m3(float value) { return ingot_to_byte_float<3, 7>(value, 448.0f); }
