// Each operation that SPIR-V leaves open for some inputs gets operands for which it is defined:
//
//     x << n       ->  x << (n & 31)
//     x / y        ->  x / (y == 0 ? 1 : y), and likewise for the lowest integer over -1
//     int(f)       ->  f is NaN ? 0 : f >= 2^31 ? INT_MAX : int(max(f, -2^31))
//     min(a, b)    ->  NMin(a, b)
#include "slang/ir/builder.hpp"
#include "slang/ir/passes.hpp"

#include <cmath>

namespace ingot::ir {
namespace {

Value divide(Builder& builder, const Instruction& operation) {
    Type type = operation.type();
    Value dividend = builder.bitcast(type, operation.at(0));
    Value divisor = builder.bitcast(type, operation.at(1));
    const std::uint64_t lowest = std::uint64_t{1} << (width_of(type) - 1);
    const bool has_sign = operation.op != spv::OpUDiv && operation.op != spv::OpUMod;
    if (const auto bits = bits_of(divisor); !bits || *bits == 0 || (has_sign && *bits >= lowest)) {
        Value is_open = builder.compare_constant(spv::OpIEqual, divisor, 0);
        if (has_sign) {
            Value overflows =
                builder.apply(spv::OpLogicalAnd, builder.compare_constant(spv::OpIEqual, dividend, lowest),
                              builder.compare_constant(spv::OpIEqual, divisor, UINT64_MAX));
            is_open = builder.apply(spv::OpLogicalOr, is_open, overflows);
        }
        divisor = builder.select(is_open, builder.module.constant(type, 1), divisor);
    }
    if (!has_sign || operation.op == spv::OpSDiv) {
        return builder.apply(operation.op, dividend, divisor);
    }
    // Vulkan leaves the remainder of a negative number open.
    Value quotient = builder.apply(spv::OpSDiv, dividend, divisor);
    return builder.apply(spv::OpISub, dividend, builder.apply(spv::OpIMul, quotient, divisor));
}

Value saturate(Builder& builder, const Instruction& operation) {
    Module& module = builder.module;
    Type type = operation.type();
    Value real = operation.at(0);
    if (width_of(real->type()) < 32) {
        real = builder.resize_float(module.shaped(module.real(32), type), real);
    }
    const bool has_sign = operation.op == spv::OpConvertFToS;
    const int bits = static_cast<int>(width_of(type)) - (has_sign ? 1 : 0);
    const double end = std::ldexp(1.0, bits);
    Value zero = module.zero(real->type());
    Value is_high = builder.compare(spv::OpFOrdGreaterThanEqual, real, module.real_constant(real->type(), end));
    Value fits = builder.compare(spv::OpFOrdLessThan, real, module.real_constant(real->type(), end));
    Value raised = builder.call(GLSLstd450NMax, {real, module.real_constant(real->type(), has_sign ? -end : 0)});
    Value converted = builder.emit(operation.op, type, {builder.select(fits, raised, zero)});
    return builder.select(is_high, module.constant(type, UINT64_MAX >> (64 - bits)), converted);
}

/// A bit field's offset is taken modulo the width, and the field ends with the integer.
Value bit_field(Builder& builder, const Instruction& operation) {
    Module& module = builder.module;
    Type type = operation.type();
    const std::uint32_t width = width_of(type);
    const std::size_t first = operation.op == spv::OpBitFieldInsert ? 2 : 1;
    const auto spread = [&](Value number) { return builder.splat(type, builder.resize(scalar_of(type), number)); };
    Value start =
        builder.apply_constant(spv::OpBitwiseAnd, builder.resize(module.u32(), operation.at(first)), width - 1);
    Value room = builder.apply(spv::OpISub, module.constant(width), start);
    Value count = builder.call(GLSLstd450UMin, {builder.resize(module.u32(), operation.at(first + 1)), room});
    Value is_empty = builder.compare_constant(spv::OpIEqual, spread(count), 0);
    Value rest = spread(builder.apply_constant(spv::OpBitwiseAnd,
                                               builder.apply(spv::OpISub, module.constant(width), count), width - 1));
    Value base = builder.bitcast(type, operation.at(0));
    if (operation.op == spv::OpBitFieldInsert) {
        Value ones = builder.apply(spv::OpShiftRightLogical, module.constant(type, UINT64_MAX), rest);
        Value mask =
            builder.apply(spv::OpShiftLeftLogical, builder.select(is_empty, module.zero(type), ones), spread(start));
        Value field = builder.apply(spv::OpShiftLeftLogical, builder.bitcast(type, operation.at(1)), spread(start));
        return builder.apply(spv::OpBitwiseOr, builder.apply(spv::OpBitwiseAnd, base, builder.apply(spv::OpNot, mask)),
                             builder.apply(spv::OpBitwiseAnd, field, mask));
    }
    Value top =
        builder.apply(spv::OpShiftLeftLogical, builder.apply(spv::OpShiftRightLogical, base, spread(start)), rest);
    const spv::Op down =
        operation.op == spv::OpBitFieldSExtract ? spv::OpShiftRightArithmetic : spv::OpShiftRightLogical;
    return builder.select(is_empty, module.zero(type), builder.apply(down, top, rest));
}

/// Lavapipe leaves large doubles as they are in Trunc and RoundEven. Its Floor is right.
Value round_double(Builder& builder, Value value, bool to_nearest) {
    const auto number = [&](double each) { return builder.module.real_constant(value->type(), each); };
    Value size = builder.call(GLSLstd450FAbs, {value});
    Value whole = builder.call(GLSLstd450Floor, {size});
    if (to_nearest) {
        Value fraction = builder.apply(spv::OpFSub, size, whole);
        Value half = builder.apply(spv::OpFMul, whole, number(0.5));
        Value is_odd = builder.compare(spv::OpFOrdNotEqual, half, builder.call(GLSLstd450Floor, {half}));
        Value goes_up = builder.select(is_odd, builder.compare(spv::OpFOrdGreaterThanEqual, fraction, number(0.5)),
                                       builder.compare(spv::OpFOrdGreaterThan, fraction, number(0.5)));
        whole = builder.select(goes_up, builder.apply(spv::OpFAdd, whole, number(1)), whole);
    }
    Value otherwise = builder.select(builder.compare(spv::OpFOrdLessThan, value, number(0)),
                                     builder.apply(spv::OpFNegate, whole), value);
    return builder.select(builder.compare(spv::OpFOrdGreaterThan, value, number(0)), whole, otherwise);
}

Value fix_function(Builder& builder, const Instruction& operation) {
    const Values in = operation.values(2);
    const auto clamp = [&](GLSLstd450 maximum, GLSLstd450 minimum) {
        return builder.call(minimum, {builder.call(maximum, {in[0], in[1]}), in[2]}, operation.type());
    };
    switch (standard_function(operation)) {
        case GLSLstd450Trunc: return width_of(operation.type()) == 64 ? round_double(builder, in[0], false) : nullptr;
        case GLSLstd450Round:
        case GLSLstd450RoundEven:
            return width_of(operation.type()) == 64 ? round_double(builder, in[0], true)
                                                    : builder.call(GLSLstd450RoundEven, in);
        case GLSLstd450PackDouble2x32:
        case GLSLstd450UnpackDouble2x32: return builder.bitcast(operation.type(), in[0]);
        case GLSLstd450FMin: return builder.call(GLSLstd450NMin, in);
        case GLSLstd450FMax: return builder.call(GLSLstd450NMax, in);
        case GLSLstd450FClamp:
        case GLSLstd450NClamp: return clamp(GLSLstd450NMax, GLSLstd450NMin);
        case GLSLstd450SClamp: return clamp(GLSLstd450SMax, GLSLstd450SMin);
        case GLSLstd450UClamp: return clamp(GLSLstd450UMax, GLSLstd450UMin);
        default: return nullptr;
    }
}

Value fix(Builder& builder, Instruction& operation) {
    if (operation.type() == nullptr || operation.type()->op == spv::OpTypeCooperativeMatrixKHR) {
        return nullptr;
    }
    switch (operation.op) {
        case spv::OpShiftLeftLogical:
        case spv::OpShiftRightLogical:
        case spv::OpShiftRightArithmetic:
            operation.operands[1] =
                builder.apply_constant(spv::OpBitwiseAnd, operation.at(1), width_of(operation.type()) - 1);
            return nullptr;
        case spv::OpUDiv:
        case spv::OpUMod:
        case spv::OpSDiv:
        case spv::OpSRem:
        case spv::OpSMod: return divide(builder, operation);
        case spv::OpConvertFToS:
        case spv::OpConvertFToU: return saturate(builder, operation);
        case spv::OpBitFieldInsert:
        case spv::OpBitFieldSExtract:
        case spv::OpBitFieldUExtract: return bit_field(builder, operation);
        // The optimiser makes invalid code of a constant index that is outside the vector.
        case spv::OpVectorExtractDynamic:
        case spv::OpVectorInsertDynamic: {
            Value index = operation.values().back();
            operation.operands.back() = builder.call(
                GLSLstd450UMin, {index, builder.module.constant(index->type(), count_of(operation.at(0)->type()) - 1)});
            return nullptr;
        }
        case spv::OpExtInst: return fix_function(builder, operation);
        default: return nullptr;
    }
}

}  // namespace

void fix_meanings(Module& module) { rewrite_all(module, fix); }

}  // namespace ingot::ir
