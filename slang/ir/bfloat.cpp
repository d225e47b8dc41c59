// Few Vulkan devices have bf16, and a shader can only move and convert it. So it becomes a 16-bit integer everywhere:
//
//     float(b)      ->  asfloat(uint(b) << 16)
//     BFloat16(x)   ->  the high half of x's bits, rounded to nearest even
//     dot(a, b)     ->  BFloat16(dot(float(a), float(b)))
//
// Matrix cores need the real type, so a module with cooperative matrices of bf16 is left as it is.
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

bool is_bfloat(Type type) {
    Type scalar = type != nullptr ? scalar_of(type) : nullptr;
    return scalar != nullptr && scalar->op == spv::OpTypeFloat && scalar->operands.size() > 1 &&
           scalar->literal(1) == spv::FPEncodingBFloat16KHR;
}

Value from_bfloat(Builder& builder, Value value) {
    Module& module = builder.module;
    Value bits = builder.bitcast(module.shaped(module.integer(16), value->type()), value);
    Value word = builder.resize(module.shaped(module.u32(), value->type()), bits);
    return builder.bitcast(module.shaped(module.real(32), value->type()),
                           builder.apply_constant(spv::OpShiftLeftLogical, word, 16));
}

Value to_bfloat(Builder& builder, Type type, Value value) {
    Module& module = builder.module;
    Value bits = builder.bitcast(module.shaped(module.u32(), type), value);
    const auto high_half = [&](Value word) { return builder.apply_constant(spv::OpShiftRightLogical, word, 16); };
    Value odd = builder.apply_constant(spv::OpBitwiseAnd, high_half(bits), 1);
    Value rounded = high_half(builder.apply(spv::OpIAdd, builder.apply_constant(spv::OpIAdd, bits, 0x7fff), odd));
    Value is_nan = builder.compare_constant(spv::OpUGreaterThan,
                                            builder.apply_constant(spv::OpBitwiseAnd, bits, 0x7fffffff), 0x7f800000);
    Value word = builder.select(is_nan, module.constant(bits->type(), 0x7fc0), rounded);
    return builder.bitcast(type, builder.resize(module.shaped(module.integer(16), type), word));
}

/// Does a conversion or a dot product in f32.
Value through_float(Builder& builder, const Instruction& operation) {
    Values operands = operation.values();
    const bool takes = std::ranges::any_of(operands, [](Value each) { return is_bfloat(each->type()); });
    const bool gives = is_bfloat(operation.type());
    if (gives && is_atomic(operation)) {
        refuse(operation.location, "atomic operations on BFloat16 are not available; use float");
    }
    const bool computes =
        operation.op == spv::OpDot || (operation.op >= spv::OpConvertFToU && operation.op <= spv::OpFConvert);
    if (!computes || (!takes && !gives)) {
        return nullptr;
    }
    for (Value& operand : operands) {
        operand = is_bfloat(operand->type()) ? from_bfloat(builder, operand) : operand;
    }
    Type type = gives ? builder.module.shaped(builder.module.real(32), operation.type()) : operation.type();
    Value result = operation.op == spv::OpFConvert
                       ? builder.resize_float(type, operands[0])
                       : builder.emit(operation.op, type, {operands.begin(), operands.end()});
    return gives ? to_bfloat(builder, operation.type(), result) : result;
}

}  // namespace

void lower_bfloat(Module& module) {
    const Values globals = module.globals();
    const auto own = std::ranges::find_if(globals, [](Value each) { return is_bfloat(each); });
    if (own == globals.end() || std::ranges::any_of(globals, [](Value each) {
            return each->op == spv::OpTypeCooperativeMatrixKHR && is_bfloat(each);
        })) {
        return;
    }
    rewrite_all(module, through_float);
    scalar_of(*own)->replacement = module.integer(16);
    // Types that were made of bf16 may now be the same as others.
    for (Value global : module.globals()) {
        module.share(global);
    }
    rewrite_all(module, [](Builder&, Instruction& operation) {
        return operation.op == spv::OpBitcast && operation.type() == operation.at(0)->type() ? operation.at(0)
                                                                                             : nullptr;
    });
    module.capabilities.erase(spv::CapabilityBFloat16TypeKHR);
    module.capabilities.erase(spv::CapabilityBFloat16DotProductKHR);
    module.extensions.erase("SPV_KHR_bfloat16");
}

}  // namespace ingot::ir
