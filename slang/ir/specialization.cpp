// CUDA has no specialization constants, and the passes gain from knowing their values. So each becomes a constant:
//
//     N = spec 4;  M = spec N * 2;  groupshared s[M];  x = M   ->  groupshared s[8];  x = 4 * 2
//
// An expression of them becomes ordinary code, and so has the meaning of any other. Only sizes are worked out here.
#include "slang/ir/passes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::ir {
namespace {

bool is_specialized(Value value) {
    return value != nullptr && (value->op == spv::OpSpecConstantOp || value->op == spv::OpSpecConstantComposite);
}

/// The integer, extended as its type says.
std::int64_t evaluate_size(Value value) {
    const auto extended = [&](std::uint64_t bits) {
        const std::uint32_t unused = 64 - std::max(width_of(value->type()), 1U);
        return is_signed(value->type()) ? static_cast<std::int64_t>(bits << unused) >> unused
                                        : static_cast<std::int64_t>(bits << unused >> unused);
    };
    if (const std::optional<std::uint64_t> bits = bits_of(value)) {
        return extended(*bits);
    }
    const auto op = value->op == spv::OpSpecConstantOp ? static_cast<spv::Op>(value->literal(0)) : spv::OpNop;
    const bool is_scalar = op != spv::OpNop && op != spv::OpCompositeExtract && count_of(value->type()) == 0;
    const std::int64_t a = is_scalar ? evaluate_size(value->at(1)) : 0;
    const std::int64_t b = is_scalar && value->operands.size() > 2 ? evaluate_size(value->at(2)) : 0;
    const auto x = static_cast<std::uint64_t>(a);
    const auto y = static_cast<std::uint64_t>(b);
    const std::uint64_t shift = y % std::max(width_of(value->type()), 1U);
    const auto either = [](bool holds) { return holds ? 1 : 0; };
    switch (is_scalar ? op : spv::OpNop) {
        case spv::OpSConvert:
        case spv::OpUConvert: return extended(x);
        case spv::OpSNegate: return extended(0 - x);
        case spv::OpNot:
        case spv::OpLogicalNot: return extended(~x);
        case spv::OpIAdd: return extended(x + y);
        case spv::OpISub: return extended(x - y);
        case spv::OpIMul: return extended(x * y);
        case spv::OpUDiv:
        case spv::OpSDiv: return b == 0 ? a : b == -1 ? extended(0 - x) : a / b;
        case spv::OpUMod:
        case spv::OpSRem: return b == 0 || b == -1 ? 0 : a % b;
        case spv::OpShiftLeftLogical: return extended(x << shift);
        case spv::OpShiftRightLogical:
        case spv::OpShiftRightArithmetic: return a >> shift;
        case spv::OpBitwiseAnd:
        case spv::OpLogicalAnd: return a & b;
        case spv::OpBitwiseOr:
        case spv::OpLogicalOr: return a | b;
        case spv::OpBitwiseXor: return a ^ b;
        case spv::OpSelect: return a != 0 ? b : evaluate_size(value->at(3));
        case spv::OpIEqual: return either(a == b);
        case spv::OpINotEqual: return either(a != b);
        case spv::OpULessThan:
        case spv::OpSLessThan: return either(a < b);
        case spv::OpULessThanEqual:
        case spv::OpSLessThanEqual: return either(a <= b);
        case spv::OpUGreaterThan:
        case spv::OpSGreaterThan: return either(a > b);
        case spv::OpUGreaterThanEqual:
        case spv::OpSGreaterThanEqual: return either(a >= b);
        default: refuse({}, "a size that depends on a specialization constant must be arithmetic on integer scalars");
    }
}

std::uint32_t positive_size(Value value, const char* what) {
    const std::int64_t size = evaluate_size(value);
    if (size < 1 || size > INT32_MAX) {
        refuse({}, fmt::format("with these constants, {} is {}", what, size), ErrorCode::invalid_argument);
    }
    return static_cast<std::uint32_t>(size);
}

/// Computes, at the start of the function, each expression of constants that the function uses.
void compute_expressions(Module& module, Value function) {
    Values code;
    std::unordered_map<Value, Value> computed;
    const auto replace_operands = [&](const auto& self, Instruction& user) -> void {
        for (Operand& operand : user.operands) {
            Value expression = current(operand.value);
            if (!is_specialized(expression)) {
                continue;
            }
            if (!computed.contains(expression)) {
                Value own = computed[expression] =
                    module.make(spv::OpCompositeConstruct, expression->type(), expression->operands);
                if (expression->op == spv::OpSpecConstantOp) {
                    own->op = static_cast<spv::Op>(own->literal(0));
                    own->operands.erase(own->operands.begin());
                }
                self(self, *own);
                code.push_back(own);
            }
            operand = computed[expression];
        }
    };
    const Values blocks = blocks_of(function);
    for (Block block : blocks) {
        std::ranges::for_each(block->children, [&](Value each) { replace_operands(replace_operands, *each); });
    }
    Values& first = blocks.front()->children;
    first.insert(std::ranges::find_if(first, [](Value each) { return each->op != spv::OpVariable; }), code.begin(),
                 code.end());
}

}  // namespace

void specialize(Module& module, const std::map<std::uint32_t, std::uint64_t>& values,
                std::array<std::uint32_t, 3>& group_size) {
    for (Value global : module.globals()) {
        if (const std::optional<std::uint32_t> id = global->decoration(spv::DecorationSpecId)) {
            Instruction own{spv::OpConstant, global->type(), global->operands};
            const std::uint64_t usual = global->op == spv::OpSpecConstant       ? bits_of(&own).value_or(0)
                                        : global->op == spv::OpSpecConstantTrue ? 1
                                                                                : 0;
            global->replacement = module.constant(global->type(), values.contains(*id) ? values.at(*id) : usual);
        } else if (global->op == spv::OpTypeArray && global->operands[1].value->op != spv::OpConstant) {
            global->operands[1] =
                module.constant(global->at(1)->type(), positive_size(global->at(1), "the length of an array"));
        }
    }
    for (Value mode : module.modes) {
        if (mode->literal(0) == spv::ExecutionModeLocalSize &&
            group_size != std::array{mode->literal(1), mode->literal(2), mode->literal(3)}) {
            refuse(
                {},
                "Slang loses this group size; give the entry point [shader(\"compute\")] and a size that is not zero");
        }
        if (mode->literal(0) == spv::ExecutionModeLocalSizeId) {
            for (std::size_t axis = 0; axis < group_size.size(); ++axis) {
                group_size.at(axis) = positive_size(mode->at(axis + 1), "the size of a group");
            }
            *mode = {spv::OpExecutionMode,
                     nullptr,
                     {spv::ExecutionModeLocalSize, group_size[0], group_size[1], group_size[2]}};
        }
    }
    for (Value function : module.functions()) {
        compute_expressions(module, function);
    }
}

}  // namespace ingot::ir
