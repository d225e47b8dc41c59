// Few Vulkan devices have these operations, and every device with waves has what they are made of:
//
//     WaveRotate(x, n)  ->  Shuffle(x, (lane + n) % lanes)
//     QuadAny(b)        ->  (Ballot(b) >> first lane of the quad) % 16 != 0
#include "slang/ir/builder.hpp"
#include "slang/ir/passes.hpp"

namespace ingot::ir {
namespace {

Value rotate(Builder& builder, const Instruction& operation) {
    Type word = builder.module.u32();
    Value lane = builder.load_input(spv::BuiltInSubgroupLocalInvocationId, word);
    Value size = operation.operands.size() > 3 ? builder.resize(word, operation.at(3))
                                               : builder.load_input(spv::BuiltInSubgroupSize, word);
    Value within = builder.apply_constant(spv::OpISub, size, 1);
    Value start = builder.apply(spv::OpBitwiseAnd, lane, builder.apply(spv::OpNot, within));
    Value moved = builder.apply(spv::OpIAdd, lane, builder.resize(word, operation.at(2)));
    Value source = builder.apply(spv::OpBitwiseOr, start, builder.apply(spv::OpBitwiseAnd, moved, within));
    return builder.emit(spv::OpGroupNonUniformShuffle, operation.type(), {operation.at(0), operation.at(1), source});
}

/// Lanes that are not active have no vote.
Value vote_in_quad(Builder& builder, const Instruction& operation) {
    Module& module = builder.module;
    const bool all = operation.op == spv::OpGroupNonUniformQuadAllKHR;
    Value vote = all ? builder.apply(spv::OpLogicalNot, operation.at(0)) : operation.at(0);
    Value ballot = builder.emit(spv::OpGroupNonUniformBallot, module.vector(module.u32(), 4),
                                {module.constant(spv::ScopeSubgroup), vote});
    Value lane = builder.load_input(spv::BuiltInSubgroupLocalInvocationId, module.u32());
    Value word = builder.emit(spv::OpVectorExtractDynamic, module.u32(),
                              {ballot, builder.apply_constant(spv::OpShiftRightLogical, lane, 5)});
    Value quad = builder.apply(spv::OpShiftRightLogical, word, builder.apply_constant(spv::OpBitwiseAnd, lane, 28));
    return builder.compare_constant(all ? spv::OpIEqual : spv::OpINotEqual,
                                    builder.apply_constant(spv::OpBitwiseAnd, quad, 15), 0);
}

}  // namespace

void expand_waves(Module& module) {
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        switch (operation.op) {
            case spv::OpGroupNonUniformRotateKHR:
                module.capabilities.insert(spv::CapabilityGroupNonUniformShuffle);
                return rotate(builder, operation);
            case spv::OpGroupNonUniformQuadAllKHR:
            case spv::OpGroupNonUniformQuadAnyKHR:
                module.capabilities.insert(spv::CapabilityGroupNonUniformBallot);
                return vote_in_quad(builder, operation);
            default: return nullptr;
        }
    });
    module.capabilities.erase(spv::CapabilityGroupNonUniformRotateKHR);
    module.capabilities.erase(spv::CapabilityQuadControlKHR);
    for (const char* extension : {"SPV_KHR_subgroup_rotate", "SPV_KHR_quad_control", "SPV_KHR_maximal_reconvergence"}) {
        module.extensions.erase(extension);
    }
    std::erase_if(module.modes, [](Value mode) {
        const std::uint32_t kind = mode->literal(0);
        return kind == spv::ExecutionModeMaximallyReconvergesKHR || kind == spv::ExecutionModeQuadDerivativesKHR ||
               kind == spv::ExecutionModeRequireFullQuadsKHR;
    });
}

}  // namespace ingot::ir
