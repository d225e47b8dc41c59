#include "tests/support/random_choices.hpp"

#include "tests/support/random_arithmetic.hpp"

#include <cmath>
#include <limits>

namespace ingot::test::random_shader {

using enum ScalarType;

ScalarType Choices::scalar_type() {
    return one_of({boolean, i8, u8, i16, u16, i32, i32, u32, u32, i64, u64, f16, f32, f32, f64});
}

Type Choices::scalar_or_vector_type() { return {scalar_type(), percent(55) ? 1 : between(2, 4)}; }

Scalars Choices::value(const Type& type) {
    Scalars scalars;
    for (const Leaf& leaf : leaves_of(type)) {
        if (is_float(leaf.scalar)) {
            scalars.push_back(rounded(leaf.scalar, real(leaf.scalar)));
        } else {
            scalars.push_back(leaf.scalar == boolean ? below(2) : wrapped(leaf.scalar, integer(leaf.scalar)));
        }
    }
    return scalars;
}

Scalar Choices::integer(ScalarType type) {
    const Scalar top_bit = Scalar{1} << (bits_of(type) - 1);
    switch (below(8)) {
        case 0: return Scalar{below(5)} - 2;
        case 1: return one_of({top_bit, top_bit, top_bit - 1, ~Scalar{0}});
        case 2: return below(70);
        case 3: {
            const Scalar power = Scalar{1} << below(bits_of(type));
            return power + below(3) - 1;
        }
        case 4: return Scalar{below(600)} - 300;
        default: return engine_();
    }
}

double Choices::real(ScalarType type) {
    const double sign = percent(40) ? -1 : 1;
    if (percent(3)) {
        return one_of({std::numeric_limits<double>::quiet_NaN(), sign * std::numeric_limits<double>::infinity()});
    }
    if (percent(45)) {
        return sign * below(40) / 2;
    }
    if (percent(20)) {
        const double limit =
            std::ldexp(1.0, type == f16 ? one_of({7, 8, 11, 15}) : one_of({8, 16, 24, 31, 32, 63, 64}));
        return sign * (limit + one_of({-1.0, -0.5, 0.0, 1.0}));
    }
    const double fraction = 1 + (static_cast<double>(engine_() >> 12U) * 0x1p-52);
    return sign * std::ldexp(fraction, static_cast<int>(below(type == f16 || percent(70) ? 12 : 70)) - 3);
}

}  // namespace ingot::test::random_shader
