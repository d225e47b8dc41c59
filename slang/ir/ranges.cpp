#include "slang/ir/ranges.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// Each step back can double the work.
constexpr int most_steps = 6;

/// The range of an operation on two values. Its top may be too high for 32 bits.
Range combined(const Instruction& operation, Range a, Range b) {
    switch (operation.op) {
        case spv::OpIAdd: return {a.lowest + b.lowest, a.highest + b.highest};
        case spv::OpIMul: return {a.lowest * b.lowest, a.highest * b.highest};
        case spv::OpISub: return a.lowest >= b.highest ? Range{a.lowest - b.highest, a.highest - b.lowest} : Range();
        case spv::OpUDiv: return b.lowest != 0 ? Range{a.lowest / b.highest, a.highest / b.lowest} : Range();
        case spv::OpUMod: return b.lowest != 0 ? Range{0, b.highest - 1} : Range();
        case spv::OpBitwiseAnd: return {0, std::min(a.highest, b.highest)};
        case spv::OpShiftRightLogical: return b.highest < 32 ? Range{0, a.highest >> b.lowest} : Range();
        default: return {std::min(a.lowest, b.lowest), std::min(a.highest, b.highest)};
    }
}

Range range_within(Value value, int steps) {
    if (value->type()->op != spv::OpTypeInt || width_of(value->type()) != 32) {
        return {};
    }
    if (const auto bits = bits_of(value); bits || steps == 0) {
        return bits ? Range{*bits, *bits} : Range();
    }
    const auto operand = [&](std::size_t position) { return range_within(value->at(position), steps - 1); };
    Range range;
    switch (value->op) {
        case spv::OpBitcast: return operand(0);
        case spv::OpIAdd:
        case spv::OpIMul:
        case spv::OpISub:
        case spv::OpUDiv:
        case spv::OpUMod:
        case spv::OpBitwiseAnd:
        case spv::OpShiftRightLogical: range = combined(*value, operand(0), operand(1)); break;
        default:
            range = standard_function(*value) == GLSLstd450UMin ? combined(*value, operand(2), operand(3)) : Range();
    }
    return range.highest <= UINT32_MAX ? range : Range();
}

}  // namespace

Range range_of(Value value) { return range_within(value, most_steps); }

}  // namespace ingot::ir
