// Vulkan lets `x % y` be `x - y * trunc(x / y)`, which is wrong by all of y where the quotient rounds to a whole
// number. This form is exact, as CUDA's is, while the quotient fits the significand:
//
//     x % y   ->  Fma(-q, y, x), where the quotient q is put right if the division was off by one
#include "slang/vulkan/finish.hpp"

namespace ingot::vulkan_code {
namespace {

using ir::Builder;
using ir::Type;
using ir::Value;

Value remainder(Builder& builder, const ir::Instruction& operation) {
    ir::Module& module = builder.module;
    Type type = width_of(operation.type()) == 16 ? module.shaped(module.real(32), operation.type()) : operation.type();
    Value x = builder.resize_float(type, operation.at(0));
    Value dividend = builder.call(GLSLstd450FAbs, {x});
    Value divisor = builder.call(GLSLstd450FAbs, {builder.resize_float(type, operation.at(1))});
    const auto rest = [&](Value quotient) {
        return builder.call(GLSLstd450Fma, {builder.apply(spv::OpFNegate, quotient), divisor, dividend});
    };
    const auto if_less = [&](Value a, Value b, Value yes, Value no) {
        return builder.select(builder.compare(spv::OpFOrdLessThan, a, b), yes, no);
    };
    Value zero = module.zero(type);
    Value guess = builder.call(GLSLstd450Floor, {builder.apply(spv::OpFDiv, dividend, divisor)});
    Value first = rest(guess);
    Value step = if_less(first, divisor, zero, module.real_constant(type, 1));
    step = if_less(first, zero, module.real_constant(type, -1), step);
    Value size = rest(builder.apply(spv::OpFAdd, guess, step));
    Value result = if_less(x, zero, builder.apply(spv::OpFNegate, size), size);
    return builder.resize_float(operation.type(), if_less(dividend, divisor, x, result));
}

}  // namespace

void expand_remainders(ir::Module& module) {
    rewrite_all(module, [&](Builder& builder, ir::Instruction& operation) {
        return operation.op == spv::OpFRem ? remainder(builder, operation) : nullptr;
    });
}

}  // namespace ingot::vulkan_code
