#include "tests/support/random_arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

namespace ingot::test::random_shader {
namespace {

struct FloatFormat {
    int fraction_bits;
    int max_exponent;
};

FloatFormat format_of(ScalarType type) {
    if (type == ScalarType::f16) {
        return {10, 15};
    }
    return type == ScalarType::f32 ? FloatFormat{23, 127} : FloatFormat{52, 1023};
}

Scalar saturated(ScalarType type, double real) {
    if (std::isnan(real)) {
        return 0;
    }
    const std::uint32_t value_bits = bits_of(type) - (is_signed(type) ? 1 : 0);
    const double limit = std::ldexp(1.0, static_cast<int>(value_bits));
    if (real >= limit) {
        return ~Scalar{0} >> (64 - value_bits);
    }
    return is_signed(type) ? static_cast<Scalar>(static_cast<std::int64_t>(std::max(real, -limit)))
                           : static_cast<Scalar>(std::max(real, 0.0));
}

/// A 64-bit integer goes straight to a float, because by way of a double it would be rounded twice.
template <class Integer>
Scalar integer_to_float(ScalarType type, Integer value) {
    return rounded(type, type == ScalarType::f32 ? static_cast<float>(value) : static_cast<double>(value));
}

template <class T>
bool compare(Op op, T a, T b) {
    switch (op) {
        case Op::equal: return a == b;
        case Op::not_equal: return a != b;
        case Op::less: return a < b;
        case Op::less_equal: return a <= b;
        case Op::greater: return a > b;
        default: return a >= b;
    }
}

/// A double has over twice the digits of a float, so rounding its sum or product again gives the right float or half.
double apply_to_reals(Op op, double a, double b) {
    switch (op) {
        case Op::negate: return -a;
        case Op::abs: return std::abs(a);
        case Op::floor: return std::floor(a);
        case Op::ceil: return std::ceil(a);
        case Op::trunc: return std::trunc(a);
        case Op::round: return std::nearbyint(a);
        case Op::min: return std::fmin(a, b);
        case Op::max: return std::fmax(a, b);
        case Op::add: return a + b;
        case Op::subtract:
            // Slang folds x - x to zero, although an infinity or a NaN gives a NaN.
            if ((std::isinf(a) && a == b) || (std::isnan(a) && std::isnan(b))) {
                throw Unspecified();
            }
            return a - b;
        case Op::multiply: return a * b;
        default: throw std::logic_error("floats do not have this operation");
    }
}

/// `T` is the 64-bit integer with the sign of `type`. The caller wraps the result.
template <class T>
Scalar apply_to_integers(Op op, ScalarType type, T a, T b) {
    const auto x = static_cast<Scalar>(a);
    const auto y = static_cast<Scalar>(b);
    const bool by_minus_one = std::is_signed_v<T> && y == ~Scalar{0};
    switch (op) {
        case Op::negate: return -x;
        case Op::complement: return ~x;
        case Op::logical_not: return x ^ 1U;
        case Op::abs: return std::cmp_less(a, 0) ? -x : x;
        case Op::min: return static_cast<Scalar>(std::min(a, b));
        case Op::max: return static_cast<Scalar>(std::max(a, b));
        case Op::add: return x + y;
        case Op::subtract: return x - y;
        case Op::multiply: return x * y;
        case Op::divide: return by_minus_one ? -x : static_cast<Scalar>(b == 0 ? a : a / b);
        case Op::remainder: return by_minus_one || b == 0 ? 0 : static_cast<Scalar>(a % b);
        case Op::shift_left: return x << (y % bits_of(type));
        case Op::shift_right: return static_cast<Scalar>(a >> (y % bits_of(type)));
        case Op::bit_and:
        case Op::logical_and: return x & y;
        case Op::bit_or:
        case Op::logical_or: return x | y;
        case Op::bit_xor: return x ^ y;
        default: return compare(op, a, b) ? 1 : 0;
    }
}

}  // namespace

Scalar rounded(ScalarType type, double real) {
    if (real == 0 || !std::isfinite(real)) {
        return from_real(real);
    }
    const FloatFormat format = format_of(type);
    const int exponent = std::ilogb(real);
    if (exponent < 1 - format.max_exponent) {
        throw Unspecified();
    }
    const int unit = exponent - format.fraction_bits;
    const double nearest = std::ldexp(std::nearbyint(std::ldexp(real, -unit)), unit);
    const bool overflows = std::ilogb(nearest) > format.max_exponent;
    return from_real(overflows ? std::copysign(std::numeric_limits<double>::infinity(), real) : nearest);
}

Scalar convert(ScalarType from, ScalarType to, Scalar value) {
    if (to == ScalarType::boolean) {
        return (is_float(from) ? to_real(value) != 0 : value != 0) ? 1 : 0;
    }
    if (is_float(from)) {
        return is_float(to) ? rounded(to, to_real(value)) : saturated(to, to_real(value));
    }
    if (is_float(to)) {
        return is_signed(from) ? integer_to_float(to, static_cast<std::int64_t>(value)) : integer_to_float(to, value);
    }
    return wrapped(to, value);
}

Scalar apply(Op op, ScalarType type, Scalar a, Scalar b) {
    if (is_float(type) && op >= Op::equal) {
        return compare(op, to_real(a), to_real(b)) ? 1 : 0;
    }
    if (is_float(type)) {
        return rounded(type, apply_to_reals(op, to_real(a), to_real(b)));
    }
    return wrapped(type, is_signed(type)
                             ? apply_to_integers(op, type, static_cast<std::int64_t>(a), static_cast<std::int64_t>(b))
                             : apply_to_integers(op, type, a, b));
}

}  // namespace ingot::test::random_shader
