// Operations that work on each element by itself. A pattern has {0}, {1} and {2} for the operands. An assignment to the
// result's variable cuts an integer back to its width.
#include "slang/cuda/code.hpp"
#include "slang/cuda/generator.hpp"

#include <fmt/args.h>

#include <algorithm>

namespace ingot::cuda_code {
namespace {

/// How a pattern gets its integer operands.
enum class As { number, signed_number };

struct Pattern {
    std::string_view text;
    As as = As::number;
};

const std::map<spv::Op, Pattern> operators{
    {spv::OpIAdd, {"{0} + {1}"}},
    {spv::OpFAdd, {"{0} + {1}"}},
    {spv::OpISub, {"{0} - {1}"}},
    {spv::OpFSub, {"{0} - {1}"}},
    {spv::OpIMul, {"{0} * {1}"}},
    {spv::OpFMul, {"{0} * {1}"}},
    {spv::OpMatrixTimesScalar, {"{0} * {1}"}},
    {spv::OpUDiv, {"{0} / {1}"}},
    {spv::OpSDiv, {"{0} / {1}", As::signed_number}},
    {spv::OpFDiv, {"{0} / {1}"}},
    {spv::OpUMod, {"{0} % {1}"}},
    {spv::OpSRem, {"{0} % {1}", As::signed_number}},
    {spv::OpFRem, {"fmod{f}({0}, {1})"}},
    {spv::OpSNegate, {"ingot_negate({0})"}},
    {spv::OpFNegate, {"-{0}"}},
    {spv::OpShiftLeftLogical, {"{0} << {1}"}},
    {spv::OpShiftRightLogical, {"{0} >> {1}"}},
    {spv::OpShiftRightArithmetic, {"{0} >> {1}", As::signed_number}},
    {spv::OpBitwiseAnd, {"{0} & {1}"}},
    {spv::OpBitwiseOr, {"{0} | {1}"}},
    {spv::OpBitwiseXor, {"{0} ^ {1}"}},
    {spv::OpNot, {"~{0}"}},
    {spv::OpBitCount, {"__popc({0})"}},
    {spv::OpBitReverse, {"__brev({0})"}},
    {spv::OpLogicalAnd, {"{0} & {1}"}},
    {spv::OpLogicalOr, {"{0} | {1}"}},
    {spv::OpLogicalNot, {"!{0}"}},
    {spv::OpLogicalEqual, {"{0} == {1}"}},
    {spv::OpLogicalNotEqual, {"{0} != {1}"}},
    {spv::OpIEqual, {"{0} == {1}"}},
    {spv::OpINotEqual, {"{0} != {1}"}},
    {spv::OpULessThan, {"{0} < {1}"}},
    {spv::OpULessThanEqual, {"{0} <= {1}"}},
    {spv::OpUGreaterThan, {"{0} > {1}"}},
    {spv::OpUGreaterThanEqual, {"{0} >= {1}"}},
    {spv::OpSLessThan, {"{0} < {1}", As::signed_number}},
    {spv::OpSLessThanEqual, {"{0} <= {1}", As::signed_number}},
    {spv::OpSGreaterThan, {"{0} > {1}", As::signed_number}},
    {spv::OpSGreaterThanEqual, {"{0} >= {1}", As::signed_number}},
    {spv::OpFOrdEqual, {"{0} == {1}"}},
    {spv::OpFOrdNotEqual, {"({0} < {1}) | ({0} > {1})"}},
    {spv::OpFOrdLessThan, {"{0} < {1}"}},
    {spv::OpFOrdLessThanEqual, {"{0} <= {1}"}},
    {spv::OpFOrdGreaterThan, {"{0} > {1}"}},
    {spv::OpFOrdGreaterThanEqual, {"{0} >= {1}"}},
    {spv::OpFUnordEqual, {"!(({0} < {1}) | ({0} > {1}))"}},
    {spv::OpFUnordNotEqual, {"{0} != {1}"}},
    {spv::OpFUnordLessThan, {"!({0} >= {1})"}},
    {spv::OpFUnordLessThanEqual, {"!({0} > {1})"}},
    {spv::OpFUnordGreaterThan, {"!({0} <= {1})"}},
    {spv::OpFUnordGreaterThanEqual, {"!({0} < {1})"}},
    {spv::OpIsNan, {"{0} != {0}"}},
    {spv::OpIsInf, {"isinf({0})"}},
    {spv::OpUConvert, {"{0}"}},
    {spv::OpSConvert, {"{0}", As::signed_number}},
    {spv::OpFConvert, {"{0}"}},
    {spv::OpConvertUToF, {"{real}({0})"}},
    {spv::OpConvertSToF, {"{real}({0})", As::signed_number}},
    {spv::OpConvertFToU, {"{0}"}},
    {spv::OpConvertFToS, {"{signed}({0})"}},
    {spv::OpExpectKHR, {"{0}"}},
    {spv::OpPtrEqual, {"{0} == {1}"}},
    {spv::OpPtrNotEqual, {"{0} != {1}"}},
};

const std::map<GLSLstd450, Pattern> functions{
    {GLSLstd450RoundEven, {"rint{f}({0})"}},
    {GLSLstd450Trunc, {"trunc{f}({0})"}},
    {GLSLstd450Floor, {"floor{f}({0})"}},
    {GLSLstd450Ceil, {"ceil{f}({0})"}},
    {GLSLstd450FAbs, {"fabs{f}({0})"}},
    {GLSLstd450SAbs, {"{signed}({0}) < 0 ? ingot_negate({0}) : {0}"}},
    {GLSLstd450SSign, {"({0} > 0) - ({0} < 0)", As::signed_number}},
    {GLSLstd450Sqrt, {"sqrt{f}({0})"}},
    {GLSLstd450InverseSqrt, {"rsqrt{f}({0})"}},
    {GLSLstd450NMin, {"fmin{f}({0}, {1})"}},
    {GLSLstd450NMax, {"fmax{f}({0}, {1})"}},
    {GLSLstd450UMin, {"{0} < {1} ? {0} : {1}"}},
    {GLSLstd450UMax, {"{0} > {1} ? {0} : {1}"}},
    {GLSLstd450SMin, {"{0} < {1} ? {0} : {1}", As::signed_number}},
    {GLSLstd450SMax, {"{0} > {1} ? {0} : {1}", As::signed_number}},
    {GLSLstd450Fma, {"fma{f}({0}, {1}, {2})"}},
    {GLSLstd450Ldexp, {"ldexp{f}({0}, {1})", As::signed_number}},
    {GLSLstd450FindILsb, {"__ffs({0}) - 1"}},
    {GLSLstd450FindUMsb, {"31 - __clz({0})"}},
    {GLSLstd450FindSMsb, {"31 - __clz({0} ^ {0} >> 31)", As::signed_number}},
    {GLSLstd450Sin, {"sin{f}({0})"}},
    {GLSLstd450Cos, {"cos{f}({0})"}},
    {GLSLstd450Tan, {"tan{f}({0})"}},
    {GLSLstd450Asin, {"asin{f}({0})"}},
    {GLSLstd450Acos, {"acos{f}({0})"}},
    {GLSLstd450Atan, {"atan{f}({0})"}},
    {GLSLstd450Sinh, {"sinh{f}({0})"}},
    {GLSLstd450Cosh, {"cosh{f}({0})"}},
    {GLSLstd450Tanh, {"tanh{f}({0})"}},
    {GLSLstd450Asinh, {"asinh{f}({0})"}},
    {GLSLstd450Acosh, {"acosh{f}({0})"}},
    {GLSLstd450Atanh, {"atanh{f}({0})"}},
    {GLSLstd450Atan2, {"atan2{f}({0}, {1})"}},
    {GLSLstd450Pow, {"pow{f}({0}, {1})"}},
    {GLSLstd450Exp, {"exp{f}({0})"}},
    {GLSLstd450Log, {"log{f}({0})"}},
    {GLSLstd450Exp2, {"exp2{f}({0})"}},
    {GLSLstd450Log2, {"log2{f}({0})"}},
};

/// The operations that the hardware has for halves. A float gives the others exactly.
std::string_view half_pattern(const Instruction& operation) {
    switch (operation.op) {
        case spv::OpFAdd: return "ingot_half_add({0}, {1})";
        case spv::OpFSub: return "ingot_half_sub({0}, {1})";
        case spv::OpFMul: return "ingot_half_mul({0}, {1})";
        case spv::OpFNegate: return "{0} ^ 0x8000";
        default: return standard_function(operation) == GLSLstd450Fma ? "ingot_half_fma({0}, {1}, {2})" : "";
    }
}

/// C++ would widen a narrow integer to a signed one, whose overflow is undefined.
std::string as_operand(Code& code, Type type, const std::string& element, As as) {
    if (!is_integer(type)) {
        return code.widen(type, element);
    }
    if (as == As::signed_number) {
        return fmt::format("{}({})", signed_name(type), element);
    }
    return width_of(type) < 32 ? fmt::format("u32({})", element) : element;
}

/// With `is_raw`, narrow floats go in and out as their bits.
Term apply(Code& code, Type type, const ir::Values& operands, const Pattern& pattern, bool is_raw = false) {
    std::vector<std::vector<std::string>> inputs(operands.size());
    std::ranges::transform(operands, inputs.begin(), [&](Value operand) { return code.elements(operand); });
    const std::string sign = signed_name(type);
    std::vector<std::string> results;
    for (std::size_t i = 0; i < std::max(parts_of(type), 1U); ++i) {
        fmt::dynamic_format_arg_store<fmt::format_context> arguments;
        for (std::size_t j = 0; j < operands.size(); ++j) {
            const std::string& element = inputs[j][std::min(i, inputs[j].size() - 1)];
            arguments.push_back(is_raw ? element : as_operand(code, operands[j]->type(), element, pattern.as));
        }
        arguments.push_back(fmt::arg("f", width_of(operands[0]->type()) == 64 ? "" : "f"));
        arguments.push_back(fmt::arg("real", width_of(type) == 64 ? "double" : "float"));
        arguments.push_back(fmt::arg("signed", sign));
        const std::string result = fmt::vformat(pattern.text, arguments);
        results.push_back(is_raw ? result : code.narrow(type, result));
    }
    return code.compute(type, results);
}

/// An operation with two results, which are the members of a struct, or the result and what a pointer leads to.
Term apply_both(Code& code, const Instruction& operation, const Pattern& first, const Pattern& second) {
    ir::Values operands = operation.values(operation.op == spv::OpExtInst ? 2 : 0);
    Type type = operation.type();
    if (type->op == spv::OpTypeStruct) {
        return {
            .parts = {apply(code, part_of(type, 0), operands, first), apply(code, part_of(type, 1), operands, second)}};
    }
    Type other = pointee_of(operands[1]->type());
    code.assign({fmt::format("(*{})", code.text(operands[1]))}, apply(code, other, {operands[0]}, second), other);
    return apply(code, type, {operands[0]}, first);
}

/// A vector of normalized numbers in one word.
struct Packing {
    std::uint32_t bits = 8;
    bool has_sign = false;

    std::uint32_t largest() const { return (1U << (has_sign ? bits - 1 : bits)) - 1; }
};

Term pack(Code& code, const Instruction& operation, std::optional<Packing> packing) {
    std::vector<std::string> fields = code.elements(operation.at(2));
    const auto bits = static_cast<std::uint32_t>(32 / fields.size());
    for (std::uint32_t i = 0; i < fields.size(); ++i) {
        const std::string field = packing ? fmt::format("i32(rintf(fminf(fmaxf({}, {}.0f), 1.0f) * {}))", fields[i],
                                                        packing->has_sign ? -1 : 0, packing->largest())
                                          : fmt::format("ingot_to_half({})", fields[i]);
        fields[i] = fmt::format("u32(u{}({})) << {}", bits, field, bits * i);
    }
    return code.compute(operation.type(), {fmt::format("{}", fmt::join(fields, " | "))});
}

Term unpack(Code& code, const Instruction& operation, std::optional<Packing> packing) {
    std::vector<std::string> fields(parts_of(operation.type()));
    const auto bits = static_cast<std::uint32_t>(32 / fields.size());
    for (std::uint32_t i = 0; i < fields.size(); ++i) {
        const std::string field = fmt::format("{}{}({} >> {})", packing && packing->has_sign ? 'i' : 'u', bits,
                                              code.text(operation.at(2)), bits * i);
        fields[i] = packing ? fmt::format("fmaxf({} / {}.0f, -1.0f)", field, packing->largest())
                            : fmt::format("ingot_from_half({})", field);
    }
    return code.compute(operation.type(), fields);
}

std::optional<Term> translate_function(Code& code, const Instruction& operation, GLSLstd450 function,
                                       const ir::Values& operands) {
    if (const auto pattern = functions.find(function); pattern != functions.end()) {
        return apply(code, operation.type(), operands, pattern->second);
    }
    code.headers.insert(Header::narrow_floats);
    switch (function) {
        case GLSLstd450Modf:
        case GLSLstd450ModfStruct:
            return apply_both(code, operation, {"isinf({0}) ? 0 : {0} - trunc{f}({0})"}, {"trunc{f}({0})"});
        case GLSLstd450Frexp:
        case GLSLstd450FrexpStruct:
            return apply_both(code, operation, {"{0} == 0 || !isfinite({0}) ? {0} : ldexp{f}({0}, -1 - ilogb{f}({0}))"},
                              {"{0} == 0 || !isfinite({0}) ? 0 : ilogb{f}({0}) + 1"});
        case GLSLstd450PackSnorm4x8: return pack(code, operation, Packing{8, true});
        case GLSLstd450PackUnorm4x8: return pack(code, operation, Packing{8, false});
        case GLSLstd450PackSnorm2x16: return pack(code, operation, Packing{16, true});
        case GLSLstd450PackUnorm2x16: return pack(code, operation, Packing{16, false});
        case GLSLstd450PackHalf2x16: return pack(code, operation, std::nullopt);
        case GLSLstd450UnpackSnorm4x8: return unpack(code, operation, Packing{8, true});
        case GLSLstd450UnpackUnorm4x8: return unpack(code, operation, Packing{8, false});
        case GLSLstd450UnpackSnorm2x16: return unpack(code, operation, Packing{16, true});
        case GLSLstd450UnpackUnorm2x16: return unpack(code, operation, Packing{16, false});
        case GLSLstd450UnpackHalf2x16: return unpack(code, operation, std::nullopt);
        default: return std::nullopt;
    }
}

/// The operands are vectors, or four bytes in a word.
Term integer_dot(Code& code, const Instruction& operation) {
    const auto factors = [&](std::size_t side, bool has_sign) {
        Value operand = operation.at(side);
        std::vector<std::string> each = code.elements(operand);
        const std::uint32_t bits = each.size() == 1 ? 8 : width_of(operand->type());
        for (std::uint32_t i = 1; bits != width_of(operand->type()) && i < 4; ++i) {
            each.push_back(fmt::format("{} >> {}", each[0], 8 * i));
        }
        for (std::string& factor : each) {
            factor = fmt::format("u64({}{}({}))", has_sign ? 'i' : 'u', bits, factor);
        }
        return each;
    };
    std::vector<std::string> products = factors(0, operation.op != spv::OpUDot);
    std::ranges::transform(products, factors(1, operation.op == spv::OpSDot), products.begin(),
                           [](const std::string& a, const std::string& b) { return a + " * " + b; });
    return code.compute(operation.type(), {fmt::format("{}", fmt::join(products, " + "))});
}

std::optional<Term> translate_wide_result(Code& code, const Instruction& operation) {
    const bool has_sign = operation.op == spv::OpSMulExtended;
    switch (operation.op) {
        case spv::OpIAddCarry: {
            const std::string carries = fmt::format("u{}({{0}} + {{1}}) < {{0}}", width_of(operation.at(0)->type()));
            return apply_both(code, operation, {"{0} + {1}"}, {carries});
        }
        case spv::OpISubBorrow: return apply_both(code, operation, {"{0} - {1}"}, {"{0} < {1}"});
        case spv::OpUMulExtended:
        case spv::OpSMulExtended: {
            const std::uint32_t width = width_of(operation.at(0)->type());
            const std::string high = width == 64
                                         ? fmt::format("__{}mul64hi({{0}}, {{1}})", has_sign ? "" : "u")
                                         : fmt::format("{}64({{0}}) * {{1}} >> {}", has_sign ? 'i' : 'u', width);
            return apply_both(code, operation, {"{0} * {1}"}, {high, has_sign ? As::signed_number : As::number});
        }
        case spv::OpSDot:
        case spv::OpUDot:
        case spv::OpSUDot: return integer_dot(code, operation);
        default: return std::nullopt;
    }
}

}  // namespace

Value mark_native_functions(ir::Module& module) {
    Value first = nullptr;
    std::map<std::pair<GLSLstd450, Type>, Value> stubs;
    ir::rewrite_all(module, [&](ir::Builder& builder, Instruction& operation) -> Value {
        const GLSLstd450 function = standard_function(operation);
        if (function < GLSLstd450Sin || function > GLSLstd450Log2 || width_of(operation.type()) != 64) {
            return nullptr;
        }
        Value& stub = stubs[{function, operation.type()}];
        if (stub == nullptr) {
            stub = module.add_function(std::string(ir::function_name(function)), operation.type(),
                                       ir::Values(operation.operands.size() - 2, operation.type()));
            ir::Builder(module, stub).emit(spv::OpReturnValue, nullptr, {stub->children.front()});
        }
        ir::Operands operands(operation.operands.begin() + 1, operation.operands.end());
        operands[0] = stub;
        Value call = builder.emit(spv::OpFunctionCall, operation.type(), operands);
        first = first != nullptr ? first : call;
        return call;
    });
    return first;
}

std::optional<Term> translate_arithmetic(Code& code, const Instruction& operation) {
    if (operation.op == spv::OpFunctionCall) {
        const auto native = std::ranges::find(functions, operation.at(0)->name,
                                              [](const auto& each) { return ir::function_name(each.first); });
        return native != functions.end() ? translate_function(code, operation, native->first, operation.values(1))
                                         : std::nullopt;
    }
    const ir::Values operands = operation.values(operation.op == spv::OpExtInst ? 2 : 0);
    if (const std::string_view pattern = half_pattern(operation);
        !pattern.empty() && narrow_name(operation.type()) == "half") {
        code.headers.insert(Header::narrow_floats);
        return apply(code, operation.type(), operands, {pattern}, true);
    }
    if (operation.op == spv::OpExtInst) {
        return translate_function(code, operation, standard_function(operation), operands);
    }
    if (operation.op == spv::OpQuantizeToF16) {
        code.headers.insert(Header::narrow_floats);
        return apply(code, operation.type(), operands, {"ingot_from_half(ingot_to_half({0}))"});
    }
    if (operation.op == spv::OpSConvert && width_of(operation.type()) == 64) {
        return apply(code, operation.type(), operands, {"ingot_extend({0})", As::signed_number});
    }
    // No pass can choose a safe divisor for each element of a cooperative matrix.
    if ((operation.op == spv::OpUDiv || operation.op == spv::OpSDiv) &&
        operation.type()->op == spv::OpTypeCooperativeMatrixKHR) {
        return apply(code, operation.type(), operands,
                     operation.op == spv::OpUDiv
                         ? Pattern{"{1} == 0 ? {0} : {0} / {1}"}
                         : Pattern{"{1} == 0 ? {0} : {1} == -1 ? 0 - u64({0}) : {0} / {1}", As::signed_number});
    }
    const auto pattern = operators.find(operation.op);
    return pattern != operators.end() ? apply(code, operation.type(), operands, pattern->second)
                                      : translate_wide_result(code, operation);
}

}  // namespace ingot::cuda_code
