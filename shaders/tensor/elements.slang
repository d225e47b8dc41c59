// Conversions between elements in memory and the numbers that kernels compute with. They are made of integer
// operations, so that they need no 16-bit arithmetic and agree with tensor/element.cpp on every device.
//
// NUMBER is the type to compute in. The result is stored as OUT, and OUT_FORMAT says what those bits mean.

#define PLAIN 0
#define HALF 1
#define BFLOAT 2
#define BOOLEAN 3
// An integer made from a float, between OUT_LOWEST and OUT_HIGHEST.
#define SATURATED 4

typealias Number = NUMBER;

float from_half(uint bits) {
    let magnitude = bits & 0x7fff;
    let rebased = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000u : 0x38000000u);
    let value = magnitude < 0x400 ? asuint(float(magnitude) * asfloat(0x33800000)) : rebased;
    return asfloat(value | ((bits & 0x8000) << 16));
}

uint to_half(float value) {
    let magnitude = asuint(value) & 0x7fffffff;
    let exponent = magnitude >> 23;
    // A normal result keeps its exponent above the significand, so that rounding can carry into it.
    let is_normal = exponent > 112;
    let bits = is_normal ? magnitude - 0x38000000u : (magnitude & 0x7fffff) | 0x800000;
    let shift = is_normal ? 13 : min(126 - exponent, 25);
    let rounded = (bits + (1u << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
    return ((asuint(value) >> 16) & 0x8000) | (magnitude > 0x7f800000 ? 0x7e00 : min(rounded, 0x7c00));
}

uint to_bfloat(float value) {
    let bits = asuint(value);
    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

// An input names one of these four.
#define widen_plain(element) Number(element)
Number widen_half(uint bits) { return Number(from_half(bits)); }
Number widen_bfloat(uint bits) { return Number(asfloat(bits << 16)); }
Number widen_boolean(uint bits) { return Number(bits != 0 ? 1 : 0); }

Number widen_result(OUT element) {
#if OUT_FORMAT == HALF
    return widen_half(element);
#elif OUT_FORMAT == BFLOAT
    return widen_bfloat(element);
#else
    return Number(element);
#endif
}

OUT narrow(Number value) {
#if OUT_FORMAT == HALF
    return OUT(to_half(float(value)));
#elif OUT_FORMAT == BFLOAT
    return OUT(to_bfloat(float(value)));
#elif OUT_FORMAT == BOOLEAN && NUMBER_IS_FLOAT
    return OUT(value == Number(0) ? 0u : 1u);
#elif OUT_FORMAT == BOOLEAN
    return OUT(value != Number(0) ? 1u : 0u);
#elif OUT_FORMAT == SATURATED
    if (isnan(value)) {
        return OUT(0);
    }
    if (value >= Number(OUT_HIGHEST)) {
        return OUT(OUT_HIGHEST);
    }
    return value <= Number(OUT_LOWEST) ? OUT(OUT_LOWEST) : OUT(value);
#else
    return OUT(value);
#endif
}

// The formulas in tensor/operators.cpp use these.

#if NUMBER_IS_FLOAT
Number quotient(Number x, Number y) { return x / y; }
Number least(Number x, Number y) { return x < y || isnan(x) ? x : y; }
Number greatest(Number x, Number y) { return x > y || isnan(x) ? x : y; }
Number magnitude(Number x) { return abs(x); }
bool is_nan(Number x) { return isnan(x); }
Number logistic(Number x) { return Number(1) / (Number(1) + exp(-x)); }

#if NUMBER_IS_DOUBLE
Number gelu(Number x) { return x * logistic(1.5957691216057308l * (x + 0.044715l * x * x * x)); }
#else
Number gelu(Number x) { return x * logistic(1.5957691216057308 * (x + 0.044715 * x * x * x)); }
#endif
#else
Number quotient(Number x, Number y) {
    // These two divisors can trap, and a product gives what is wanted of both.
    if (y == Number(0) || (y < Number(0) && y + Number(1) == Number(0))) {
        return x * y;
    }
    return x / y;
}
Number least(Number x, Number y) { return x < y ? x : y; }
Number greatest(Number x, Number y) { return x > y ? x : y; }
Number magnitude(Number x) { return x < Number(0) ? Number(0) - x : x; }
bool is_nan(Number x) { return false; }
#endif

Number apply(Number x, Number y = Number(0), Number z = Number(0)) { return Number(FORMULA); }
