// Forms that a driver's optimiser gets wrong are hidden from it. `zero` is known only at run time. For NVIDIA's driver:
//
//     half(x)      ->  its bits ^ zero, since float(half(x)) would become x
//     -n, abs(n)   ->  zero - n, since the result is taken never to wrap
//     n & 1        ->  n & (1 | zero), since a load may be narrowed to a byte whose other bits then count
//
// Lavapipe loads from an address that all lanes share even in a branch that none takes, so there each address differs.
#include "slang/vulkan/finish.hpp"

namespace ingot::vulkan_code {
namespace {

using ir::Builder;
using ir::Instruction;
using ir::Type;
using ir::Value;
using ir::Values;

/// No group has a number as high as the count of groups.
Value hidden_zero(Builder& builder, Type type) {
    ir::Module& module = builder.module;
    const auto first = [&](spv::BuiltIn input) {
        return builder.extract(builder.load_input(input, module.vector(module.u32(), 3)), 0);
    };
    Value group = first(spv::BuiltInWorkgroupId);
    Value zero = builder.select(builder.compare(spv::OpIEqual, group, first(spv::BuiltInNumWorkgroups)), group,
                                module.constant(0));
    return builder.splat(type, builder.resize(scalar_of(type), zero));
}

Value repeated(Builder& builder, const Instruction& operation) {
    Value copy = builder.emit(operation.op, operation.type(), operation.operands);
    copy->decorations = operation.decorations;
    return copy;
}

Value hide_halves(Builder& builder, const Instruction& conversion) {
    Type word = builder.module.u32();
    Type pair = builder.module.vector(scalar_of(conversion.type()), 2);
    Values halves = builder.split(repeated(builder, conversion));
    for (Value& half : halves) {
        Value bits = builder.bitcast(word, builder.splat(pair, half));
        half = builder.extract(
            builder.bitcast(pair, builder.apply(spv::OpBitwiseXor, bits, hidden_zero(builder, word))), 0);
    }
    return builder.join(conversion.type(), halves);
}

Value negated(Builder& builder, Value value) {
    return builder.apply(spv::OpISub, hidden_zero(builder, value->type()), value);
}

Value absolute(Builder& builder, Value value) { return builder.call(GLSLstd450SMax, {value, negated(builder, value)}); }

Value lowest_bit(Builder& builder, const Instruction& operation) {
    Value mask = builder.apply_constant(spv::OpBitwiseOr, hidden_zero(builder, operation.type()), 1);
    return builder.emit(spv::OpBitwiseAnd, operation.type(), {operation.at(0), mask});
}

Value hide(Builder& builder, const Instruction& operation) {
    Type type = operation.type();
    if (type == nullptr || type->op == spv::OpTypeCooperativeMatrixKHR) {
        return nullptr;
    }
    switch (operation.op) {
        case spv::OpConvertSToF:
        case spv::OpConvertUToF:
        case spv::OpFConvert:
            return scalar_of(type) == builder.module.real(16) ? hide_halves(builder, operation) : nullptr;
        case spv::OpBitwiseAnd: return bits_of(operation.at(1)) == 1 ? lowest_bit(builder, operation) : nullptr;
        case spv::OpSNegate: return negated(builder, builder.bitcast(type, operation.at(0)));
        case spv::OpExtInst:
            return standard_function(operation) == GLSLstd450SAbs
                       ? absolute(builder, builder.bitcast(type, operation.at(2)))
                       : nullptr;
        default: return nullptr;
    }
}

}  // namespace

void hide_misread_forms(ir::Module& module) { rewrite_all(module, hide); }

void vary_addresses(ir::Module& module) {
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        if (operation.op == spv::OpConvertUToPtr) {
            // No address has its top bit set, so this adds zero.
            Value top = builder.apply_constant(spv::OpShiftRightLogical, operation.at(0), 63);
            Value thread = builder.wide(builder.load_input(spv::BuiltInLocalInvocationIndex, module.u32()));
            operation.operands[0] =
                builder.apply(spv::OpIAdd, operation.at(0), builder.apply(spv::OpBitwiseAnd, top, thread));
        }
        return nullptr;
    });
}

}  // namespace ingot::vulkan_code
