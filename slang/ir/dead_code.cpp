// The passes after the optimiser leave behind what they replaced, such as a chain of pointers that is now an address.
#include "slang/ir/passes.hpp"

#include <unordered_set>

namespace ingot::ir {
namespace {

bool has_effect(const Instruction& operation) {
    if (operation.type() == nullptr || operation.op == spv::OpFunctionCall || is_atomic(operation)) {
        return true;
    }
    const GLSLstd450 function = standard_function(operation);
    return operation.op == spv::OpExtInst &&
           (function == GLSLstd450Bad || function == GLSLstd450Modf || function == GLSLstd450Frexp);
}

}  // namespace

void remove_dead_code(Module& module) {
    std::unordered_set<Value> live;
    Values open;
    module.for_each([&](Instruction& operation) {
        if (has_effect(operation)) {
            live.insert(open.emplace_back(&operation));
        }
    });
    while (!open.empty()) {
        const Values operands = open.back()->values();
        open.pop_back();
        for (Value operand : operands) {
            if (live.insert(operand).second) {
                open.push_back(operand);
            }
        }
    }
    for (Value function : module.functions()) {
        for (Block block : function->children) {
            std::erase_if(block->children, [&](Value operation) { return !live.contains(operation); });
        }
    }
}

}  // namespace ingot::ir
