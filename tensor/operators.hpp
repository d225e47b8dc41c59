#pragma once

/// What each operation does to single numbers, in a shader and on the host.

#include <cstdint>

namespace ingot::tensor {

// clang-format off
enum class Op {
    copy, negate, abs, relu, floor, ceil, sqrt, rsqrt, exp, log, sin, cos, tanh, sigmoid, silu, gelu,
    add, subtract, multiply, divide, minimum, maximum,
    equal, not_equal, less, less_equal, greater, greater_equal, where,
    sum, min, max, argmin, argmax, contract, linear,
    gather, scatter, softmax, rms_norm, layer_norm,
};
// clang-format on

constexpr bool is_elementwise(Op op) { return op <= Op::where; }
constexpr bool is_comparison(Op op) { return op >= Op::equal && op <= Op::greater_equal; }
constexpr bool finds_index(Op op) { return op == Op::argmin || op == Op::argmax; }
constexpr bool is_indexed(Op op) { return op == Op::gather || op == Op::scatter; }
constexpr bool normalizes(Op op) { return op >= Op::softmax; }

enum class Domain { any, numbers, floats };

/// For a reduction, it joins two partial results.
struct Operator {
    Domain domain = Domain::any;
    /// Slang, of the operands x, y and z, with the functions of shaders/tensor/elements.slang.
    const char* formula = "x";
    double (*real)(double x, double y) = [](double x, double) { return x; };
    std::int64_t (*integer)(std::int64_t x, std::int64_t y) = [](std::int64_t x, std::int64_t) { return x; };
};

Operator operator_of(Op op);

}  // namespace ingot::tensor
