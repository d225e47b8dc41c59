// The optimiser folds these operations wrongly if a vector holds a zero that it has found by itself, and NVIDIA's
// Vulkan driver divides wrongly by some constant vectors. GPUs work on one element at a time anyway:
//
//     v == w   ->  bool2(v.x == w.x, v.y == w.y)
#include "slang/ir/builder.hpp"
#include "slang/ir/operations.hpp"
#include "slang/ir/passes.hpp"

namespace ingot::ir {
namespace {

bool is_split(spv::Op op) {
    return is_among(op, spv::OpUDiv, spv::OpSDiv) || is_among(op, spv::OpUMod, spv::OpSMod) ||
           is_among(op, spv::OpLogicalEqual, spv::OpSLessThanEqual) ||
           is_among(op, spv::OpShiftRightLogical, spv::OpNot);
}

}  // namespace

void split_vectors(Module& module) {
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        if (!is_split(operation.op) || operation.type()->op != spv::OpTypeVector) {
            return nullptr;
        }
        Values results;
        for (std::uint32_t i = 0; i < count_of(operation.type()); ++i) {
            Operands elements;
            for (Value operand : operation.values()) {
                elements.emplace_back(count_of(operand->type()) != 0 ? builder.extract(operand, i) : operand);
            }
            results.push_back(builder.emit(operation.op, scalar_of(operation.type()), elements));
        }
        return builder.join(operation.type(), results);
    });
}

}  // namespace ingot::ir
