#pragma once

/// Builds the nodes of a random shader's expressions, and gives each its type.
///
/// Slang folds operations on scalar constants before Ingot sees them, and gets some wrong. These functions pass an
/// operand of such an operation through `keep`, unless it is certain that the operands are not all constants.

#include "tests/support/random_program.hpp"

namespace ingot::test::random_shader {

Expression literal(const Type& type, Scalars value);
Expression uint_literal(std::uint32_t value);
/// Only opaque values may be stored in a variable that is `opaque`.
Expression variable(const std::string& name, const Type& type, bool opaque);
Expression variable(const Memory& memory);

Expression field(const Expression& whole, std::uint32_t number);
Expression element(const Expression& whole, const Expression& index);
Expression swizzle(const Expression& vector, const std::vector<std::uint32_t>& lanes);
Expression words(const Expression& buffer, const Expression& offset, std::uint32_t count);
Expression construct(const Type& type, const std::vector<Expression>& parts);
Expression call(const Function& function, const std::vector<Expression>& arguments);

/// The expression itself if it is opaque, and otherwise the same value through `keep`.
Expression hidden(const Expression& expression);
Expression converted(const Expression& value, ScalarType scalar);
/// For `any`, `all`, and `negate` to `round`.
Expression unary(Op op, const Expression& operand);
/// For `min` and all later operations. `right` is a scalar, or has as many lanes as `left`.
Expression binary(Op op, Expression left, Expression right);
/// For `select` and `conditional`.
Expression choice(Op op, const Expression& condition, const Expression& if_true, const Expression& if_false);

}  // namespace ingot::test::random_shader
