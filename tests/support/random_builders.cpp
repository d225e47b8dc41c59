#include "tests/support/random_builders.hpp"

#include <algorithm>

namespace ingot::test::random_shader {
namespace {

using enum ScalarType;

template <class Test>
bool is_literal_where(const Expression& expression, const Test& test) {
    return expression.op == Op::literal && std::ranges::all_of(expression.value, test);
}

/// Slang's conversions do not saturate, round ties away from zero for a half, take a uint64_t for a signed number, and
/// round a 64-bit integer to a double before they round it to a float.
bool folds_wrongly(ScalarType from, ScalarType to) {
    if (from == boolean || to == boolean) {
        return false;
    }
    return is_float(to) ? to == f16 || from == u64 || (from == i64 && to == f32) : is_float(from);
}

/// Slang does not take a shift's count modulo the width, orders uint64_t values as if they had a sign, and rounds the
/// ties of half arithmetic away from zero.
bool folds_wrongly(Op op, ScalarType type, const Expression& right) {
    if (op == Op::shift_left || op == Op::shift_right) {
        return !is_literal_where(right, [&](Scalar count) { return count < bits_of(type); });
    }
    return (type == u64 && op >= Op::less) || (type == f16 && op >= Op::add && op <= Op::multiply);
}

/// Slang refuses a constant divisor of zero, and crashes when it divides the least int64_t by -1.
bool is_safe_divisor(const Expression& divisor) {
    return is_literal_where(
        divisor, [&](Scalar value) { return value != 0 && (divisor.type.scalar != i64 || value != ~Scalar{0}); });
}

/// Slang finds constants in forms such as `x - x`, `x * 0` and `x || true`.
bool stays_opaque(Op op, const Expression& left, const Expression& right) {
    if (op == Op::add || op == Op::min || op == Op::max) {
        return left.opaque || right.opaque;
    }
    if (left.opaque && right.opaque) {
        return op != Op::subtract;
    }
    return left.opaque && left.type.scalar != boolean &&
           is_literal_where(right, [](Scalar value) { return value != 0; });
}

bool is_constant(const Expression& expression) {
    return expression.op != Op::variable && std::ranges::all_of(expression.operands, is_constant);
}

/// Slang and Debian's lavapipe make a product with a constant zero into zero, even if the other factor is a NaN.
Expression as_factor(Expression value) {
    if (!is_constant(value) || is_literal_where(value, [](Scalar each) { return to_real(each) != 0; })) {
        return value;
    }
    const Expression half = literal(value.type, Scalars(value.type.lanes, from_real(0.5)));
    return binary(Op::max, std::move(value), half);
}

}  // namespace

Expression literal(const Type& type, Scalars value) { return {.type = type, .value = std::move(value)}; }

Expression uint_literal(std::uint32_t value) { return literal({u32}, {value}); }

Expression variable(const std::string& name, const Type& type, bool opaque) {
    return {.op = Op::variable, .type = type, .name = name, .opaque = opaque};
}

Expression variable(const Memory& memory) {
    // Slang forwards a stored constant to a later load, so writable memory is not opaque.
    return variable(memory.name, array_of(memory.element, memory.length),
                    memory.storage == Storage::input || memory.storage == Storage::input_bytes);
}

Expression field(const Expression& whole, std::uint32_t number) {
    return {.op = Op::field,
            .type = whole.type.parts[number],
            .operands = {whole},
            .picks = {number},
            .opaque = whole.opaque};
}

Expression element(const Expression& whole, const Expression& index) {
    return {.op = Op::element,
            .type = whole.type.is_array() ? whole.type.parts[0] : Type{whole.type.scalar},
            .operands = {whole, index},
            .opaque = whole.opaque};
}

Expression swizzle(const Expression& vector, const std::vector<std::uint32_t>& lanes) {
    return {.op = Op::swizzle,
            .type = {vector.type.scalar, static_cast<std::uint32_t>(lanes.size())},
            .operands = {vector},
            .picks = lanes,
            .opaque = vector.opaque};
}

Expression words(const Expression& buffer, const Expression& offset, std::uint32_t count) {
    return {.op = Op::words, .type = {u32, count}, .operands = {buffer, offset}, .opaque = buffer.opaque};
}

Expression construct(const Type& type, const std::vector<Expression>& parts) {
    return {.op = Op::construct,
            .type = type,
            .operands = parts,
            .opaque = std::ranges::all_of(parts, &Expression::opaque)};
}

Expression call(const Function& function, const std::vector<Expression>& arguments) {
    return {.op = Op::call, .type = function.result, .operands = arguments, .name = function.name, .opaque = true};
}

Expression hidden(const Expression& expression) {
    if (expression.opaque) {
        return expression;
    }
    return {.op = Op::keep, .type = expression.type, .operands = {expression}, .opaque = true};
}

Expression converted(const Expression& value, ScalarType scalar) {
    if (value.type.scalar == scalar) {
        return value;
    }
    const bool hides = value.type.lanes == 1 && folds_wrongly(value.type.scalar, scalar);
    return {.op = Op::convert,
            .type = {scalar, value.type.lanes},
            .operands = {hides ? hidden(value) : value},
            .opaque = hides || value.opaque};
}

Expression unary(Op op, const Expression& operand) {
    return {.op = op,
            .type = op == Op::any || op == Op::all ? Type{boolean} : operand.type,
            .operands = {operand},
            .opaque = operand.opaque};
}

Expression binary(Op op, Expression left, Expression right) {
    const Type type = left.type;
    const bool divides = op == Op::divide || op == Op::remainder;
    if (divides ? !is_safe_divisor(right) : type.lanes == 1 && !left.opaque && folds_wrongly(op, type.scalar, right)) {
        right = hidden(right);
    }
    if (op == Op::multiply && is_float(type.scalar)) {
        left = as_factor(std::move(left));
        right = as_factor(std::move(right));
    }
    const bool opaque = stays_opaque(op, left, right);
    return {.op = op,
            .type = op >= Op::equal ? Type{boolean, type.lanes} : type,
            .operands = {std::move(left), std::move(right)},
            .opaque = opaque};
}

Expression choice(Op op, const Expression& condition, const Expression& if_true, const Expression& if_false) {
    return {.op = op,
            .type = if_true.type,
            .operands = {condition, if_true, if_false},
            .opaque = if_true.opaque && if_false.opaque};
}

}  // namespace ingot::test::random_shader
