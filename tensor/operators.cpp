#include "tensor/operators.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace ingot::tensor {
namespace {

template <class Arithmetic>
std::int64_t wrapping(std::int64_t x, std::int64_t y) {
    return static_cast<std::int64_t>(Arithmetic()(static_cast<std::uint64_t>(x), static_cast<std::uint64_t>(y)));
}

std::int64_t negated(std::int64_t x) { return wrapping<std::minus<>>(0, x); }

template <class Arithmetic>
Operator arithmetic(Domain domain, const char* formula) {
    return {domain, formula, [](double x, double y) { return Arithmetic()(x, y); }, wrapping<Arithmetic>};
}

template <class Compare>
Operator comparison(const char* formula) {
    return {Domain::any, formula, [](double x, double y) { return Compare()(x, y) ? 1.0 : 0.0; },
            [](std::int64_t x, std::int64_t y) -> std::int64_t { return Compare()(x, y) ? 1 : 0; }};
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

Operator float_function(Op op) {
    const auto of = [](const char* formula, double (*real)(double, double)) {
        return Operator{Domain::floats, formula, real};
    };
    switch (op) {
        case Op::floor: return of("floor(x)", [](double x, double) { return std::floor(x); });
        case Op::ceil: return of("ceil(x)", [](double x, double) { return std::ceil(x); });
        case Op::sqrt: return of("sqrt(x)", [](double x, double) { return std::sqrt(x); });
        case Op::rsqrt: return of("rsqrt(x)", [](double x, double) { return 1 / std::sqrt(x); });
        case Op::exp: return of("exp(x)", [](double x, double) { return std::exp(x); });
        case Op::log: return of("log(x)", [](double x, double) { return std::log(x); });
        case Op::sin: return of("sin(x)", [](double x, double) { return std::sin(x); });
        case Op::cos: return of("cos(x)", [](double x, double) { return std::cos(x); });
        case Op::tanh: return of("tanh(x)", [](double x, double) { return std::tanh(x); });
        case Op::sigmoid: return of("logistic(x)", [](double x, double) { return logistic(x); });
        case Op::silu: return of("x * logistic(x)", [](double x, double) { return x * logistic(x); });
        case Op::gelu:
            return of("gelu(x)",
                      [](double x, double) { return x * logistic(1.5957691216057308 * (x + (0.044715 * x * x * x))); });
        default: return {Domain::floats};
    }
}

}  // namespace

Operator operator_of(Op op) {
    using Integer = std::int64_t;
    switch (op) {
        case Op::copy:
        case Op::gather:
        case Op::scatter: return {};
        case Op::where: return {Domain::any, "z != Number(0) ? x : y"};
        case Op::negate:
            return {Domain::numbers, "-x", [](double x, double) { return -x; },
                    [](Integer x, Integer) { return negated(x); }};
        case Op::abs:
            return {Domain::numbers, "magnitude(x)", [](double x, double) { return std::abs(x); },
                    [](Integer x, Integer) { return x < 0 ? negated(x) : x; }};
        case Op::relu:
            return {Domain::numbers, "x < Number(0) ? Number(0) : x", [](double x, double) { return x < 0 ? 0 : x; },
                    [](Integer x, Integer) { return std::max<Integer>(x, 0); }};
        case Op::add: return arithmetic<std::plus<>>(Domain::numbers, "x + y");
        case Op::sum: return arithmetic<std::plus<>>(Domain::any, "x + y");
        case Op::contract: return arithmetic<std::plus<>>(Domain::floats, "x + y");
        case Op::subtract: return arithmetic<std::minus<>>(Domain::numbers, "x - y");
        case Op::multiply: return arithmetic<std::multiplies<>>(Domain::numbers, "x * y");
        case Op::divide:
            return {Domain::numbers, "quotient(x, y)", [](double x, double y) { return x / y; },
                    [](Integer x, Integer y) { return y == 0 || y == -1 ? wrapping<std::multiplies<>>(x, y) : x / y; }};
        case Op::minimum:
        case Op::min:
        case Op::argmin:
            return {Domain::any, "least(x, y)", [](double x, double y) { return x < y || std::isnan(x) ? x : y; },
                    [](Integer x, Integer y) { return std::min(x, y); }};
        case Op::maximum:
        case Op::max:
        case Op::argmax:
            return {Domain::any, "greatest(x, y)", [](double x, double y) { return x > y || std::isnan(x) ? x : y; },
                    [](Integer x, Integer y) { return std::max(x, y); }};
        case Op::equal: return comparison<std::equal_to<>>("x == y ? 1 : 0");
        case Op::not_equal: return comparison<std::not_equal_to<>>("x == y ? 0 : 1");
        case Op::less: return comparison<std::less<>>("x < y ? 1 : 0");
        case Op::less_equal: return comparison<std::less_equal<>>("x <= y ? 1 : 0");
        case Op::greater: return comparison<std::greater<>>("x > y ? 1 : 0");
        case Op::greater_equal: return comparison<std::greater_equal<>>("x >= y ? 1 : 0");
        default: return float_function(op);
    }
}

}  // namespace ingot::tensor
