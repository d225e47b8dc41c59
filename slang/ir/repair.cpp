// Slang picks some instructions by the wrong type, or for widths that Vulkan lacks:
//
//     Fma of integers         ->  IAdd(IMul(a, b), c)
//     IAdd of unorm floats    ->  FAdd
//     BitCount of 8 bits      ->  BitCount(UConvert(x))
#include "slang/ir/builder.hpp"
#include "slang/ir/operations.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>
#include <array>

namespace ingot::ir {
namespace {

/// Each integer operation, with the one for floats.
constexpr std::array<std::pair<spv::Op, spv::Op>, 19> float_twins{{
    {spv::OpIAdd, spv::OpFAdd},
    {spv::OpISub, spv::OpFSub},
    {spv::OpIMul, spv::OpFMul},
    {spv::OpSDiv, spv::OpFDiv},
    {spv::OpUDiv, spv::OpFDiv},
    {spv::OpSRem, spv::OpFRem},
    {spv::OpUMod, spv::OpFRem},
    {spv::OpSNegate, spv::OpFNegate},
    {spv::OpIEqual, spv::OpFOrdEqual},
    {spv::OpINotEqual, spv::OpFUnordNotEqual},
    {spv::OpSLessThan, spv::OpFOrdLessThan},
    {spv::OpULessThan, spv::OpFOrdLessThan},
    {spv::OpSLessThanEqual, spv::OpFOrdLessThanEqual},
    {spv::OpULessThanEqual, spv::OpFOrdLessThanEqual},
    {spv::OpSGreaterThan, spv::OpFOrdGreaterThan},
    {spv::OpUGreaterThan, spv::OpFOrdGreaterThan},
    {spv::OpSGreaterThanEqual, spv::OpFOrdGreaterThanEqual},
    {spv::OpUGreaterThanEqual, spv::OpFOrdGreaterThanEqual},
    {spv::OpSMod, spv::OpFRem},
}};

enum class BitOperation { none, count, reverse, lowest, highest, highest_signed };

BitOperation bit_operation(const Instruction& operation) {
    switch (standard_function(operation)) {
        case GLSLstd450FindILsb: return BitOperation::lowest;
        case GLSLstd450FindUMsb: return BitOperation::highest;
        case GLSLstd450FindSMsb: return BitOperation::highest_signed;
        default: break;
    }
    return operation.op == spv::OpBitCount     ? BitOperation::count
           : operation.op == spv::OpBitReverse ? BitOperation::reverse
                                               : BitOperation::none;
}

/// `word` holds 32-bit unsigned integers.
Value on_word(Builder& builder, BitOperation operation, Value word) {
    switch (operation) {
        case BitOperation::count: return builder.apply(spv::OpBitCount, word);
        case BitOperation::reverse: return builder.apply(spv::OpBitReverse, word);
        case BitOperation::lowest: return builder.call(GLSLstd450FindILsb, {word});
        default: return builder.call(GLSLstd450FindUMsb, {word});
    }
}

/// Vulkan has these operations only for 32 bits.
Value on_any_width(Builder& builder, BitOperation operation, Value value, Type result) {
    const std::uint32_t width = width_of(value->type());
    Type words = builder.module.shaped(builder.module.u32(), result);
    if (operation == BitOperation::highest_signed) {
        value = builder.apply(spv::OpBitwiseXor, value,
                              builder.apply_constant(spv::OpShiftRightArithmetic, value, width - 1));
    }
    Value low = on_word(builder, operation, builder.resize(words, value));
    if (width <= 32) {
        return operation == BitOperation::reverse
                   ? builder.resize(result, builder.apply_constant(spv::OpShiftRightLogical, low, 32 - width))
                   : builder.resize(result, low, true);
    }
    Value high =
        on_word(builder, operation, builder.resize(words, builder.apply_constant(spv::OpShiftRightLogical, value, 32)));
    if (operation == BitOperation::reverse) {
        return builder.apply(spv::OpBitwiseOr,
                             builder.apply_constant(spv::OpShiftLeftLogical, builder.resize(result, low), 32),
                             builder.resize(result, high));
    }
    if (operation == BitOperation::count) {
        return builder.resize(result, builder.apply(spv::OpIAdd, low, high));
    }
    // No bit is -1, which stays so here, and loses both an unsigned minimum and a signed maximum.
    high = builder.apply_constant(spv::OpBitwiseOr, high, 32);
    return builder.resize(
        result, builder.call(operation == BitOperation::lowest ? GLSLstd450UMin : GLSLstd450SMax, {low, high}), true);
}

/// Repeats an operation for each column of a matrix, where SPIR-V has it only for vectors.
Value by_columns(Builder& builder, const Instruction& operation) {
    Values columns;
    for (std::uint32_t i = 0; i < count_of(operation.type()); ++i) {
        Operands operands = operation.operands;
        for (Operand& operand : operands) {
            Value value = current(operand.value);
            if (value != nullptr && value->type() != nullptr && count_of(value->type()) != 0 &&
                count_of(part_of(value->type())) != 0) {
                operand = builder.extract(value, i);
            }
        }
        columns.push_back(builder.emit(operation.op, part_of(operation.type()), operands));
    }
    return builder.join(operation.type(), columns);
}

bool is_elementwise(spv::Op op) {
    return is_among(op, spv::OpSNegate, spv::OpFMod) || is_among(op, spv::OpIEqual, spv::OpNot) ||
           op == spv::OpFConvert;
}

Value repair_operation(Builder& builder, Instruction& operation) {
    const auto twin = std::ranges::find(float_twins, operation.op, &std::pair<spv::Op, spv::Op>::first);
    if (twin != float_twins.end() && is_float(operation.at(0)->type())) {
        operation.op = twin->second;
    }
    if (is_elementwise(operation.op) &&
        (operation.type()->op == spv::OpTypeMatrix || operation.type()->op == spv::OpTypeArray)) {
        return by_columns(builder, operation);
    }
    if (operation.op == spv::OpCopyMemory) {
        Value value = builder.emit(spv::OpLoad, pointee_of(operation.at(1)->type()), {operation.at(1)});
        builder.emit(spv::OpStore, nullptr, {operation.at(0), value});
        return dropped(builder);
    }
    if (standard_function(operation) == GLSLstd450Fma && is_integer(operation.type())) {
        return builder.apply(spv::OpIAdd, builder.apply(spv::OpIMul, operation.at(2), operation.at(3)),
                             operation.at(4));
    }
    if (const BitOperation bits = bit_operation(operation); bits != BitOperation::none) {
        Value value = operation.values().back();
        const bool is_valid = width_of(value->type()) == 32 && width_of(operation.type()) == 32;
        return is_valid ? nullptr : on_any_width(builder, bits, value, operation.type());
    }
    return nullptr;
}

}  // namespace

void repair(Module& module) {
    module.for_each([](const Instruction& operation) {
        const std::string_view name = spv::OpToString(operation.op);
        if ((operation.type() != nullptr && operation.type()->op == spv::OpTypeCooperativeVectorNV) ||
            name.starts_with("OpCooperativeVector")) {
            refuse(operation.location, "cooperative vectors are not available; use arrays, or cooperative matrices");
        }
        if (name.starts_with("OpRayQuery") || name.starts_with("OpTraceRay")) {
            refuse(operation.location,
                   "ray queries are not available; keep the hierarchy in a buffer, and traverse it in the shader");
        }
        if (name.starts_with("OpImageSparse")) {
            refuse(operation.location, "textures are never sparse; use the form of this call that has no status");
        }
        if (is_among(operation.op, spv::OpDPdx, spv::OpFwidthCoarse)) {
            refuse(operation.location, "ddx, ddy and fwidth are not available in a compute shader");
        }
        if (name.ends_with("TensorNV") || name.starts_with("OpCreateTensor")) {
            refuse(operation.location,
                   "tensor layouts and views of cooperative matrices are not available; give a stride");
        }
    });
    for (Value global : module.globals()) {
        if (global->op == spv::OpConstant && width_of(global->type()) == 64) {
            global->operands.resize(2, Operand(0));  // The zero that a double is compared with has one word.
        }
    }
    for (Value function : module.functions()) {
        function->operands[0] = spv::FunctionControlMaskNone;
    }
    rewrite_all(module, repair_operation);
}

}  // namespace ingot::ir
