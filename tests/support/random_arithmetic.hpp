#pragma once

/// What each operation of a random shader means for one lane.

#include "tests/support/random_program.hpp"

#include <exception>

namespace ingot::test::random_shader {

/// Thrown when backends may differ on a result, as they do on denormals.
struct Unspecified : std::exception {};

/// Rounds to the nearest float of `type`, with ties to even. Throws `Unspecified` if the result is denormal.
Scalar rounded(ScalarType type, double real);

Scalar convert(ScalarType from, ScalarType to, Scalar value);

/// `op` is `negate` or a later one, and `type` is that of its operands. An operation with one operand ignores `b`.
Scalar apply(Op op, ScalarType type, Scalar a, Scalar b);

}  // namespace ingot::test::random_shader
