// A kernel may start while the one before it still runs. What it computes before it waits costs no time, so the
// addresses and bounds checks of its first accesses move above the wait:
//
//     wait;  x = a[i];  y = a[i + 1]   ->  p = &a[i];  q = &a[i + 1];  wait(p, q);  x = *p;  y = *q
#include "slang/cuda/wait.hpp"

#include "slang/ir/operations.hpp"

#include <algorithm>
#include <unordered_set>

namespace ingot::cuda_code {
namespace {

using ir::Block;
using ir::Value;
using ir::Values;

/// Each address and condition takes registers until its access.
constexpr std::size_t most_held = 16;

/// Whether it reads no more than its operands, the arguments and the thread's indices.
bool is_early(Value operation) {
    const spv::Op op = operation->op;
    if (op == spv::OpLoad || is_access_chain(*operation)) {
        const spv::StorageClass storage = storage_of(operation->at(0)->type());
        return storage == spv::StorageClassInput || storage == spv::StorageClassPushConstant;
    }
    const GLSLstd450 function = standard_function(*operation);
    return op == spv::OpVariable || ir::is_cheap_arithmetic(op) || ir::is_among(op, spv::OpUDiv, spv::OpFMod) ||
           (function >= GLSLstd450FMin && function <= GLSLstd450SMax);
}

/// If the block ends with the bounds check of an access, the address of that access.
Value checked_address(Block block) {
    Value merge = merge_of(block);
    if (merge == nullptr || merge->op != spv::OpSelectionMerge ||
        block->children.back()->op != spv::OpBranchConditional) {
        return nullptr;
    }
    Block inside = block->children.back()->at(1);
    Block outside = block->children.back()->at(2);
    const Values& operations = inside->children;
    const bool is_check =
        successors_of(inside) == Values{merge->at(0)} && successors_of(outside) == Values{merge->at(0)};
    return is_check && operations.size() > 2 && operations[0]->op == spv::OpConvertUToPtr ? operations[0]->at(0)
                                                                                          : nullptr;
}

}  // namespace

void place_wait(ir::Module& module) {
    const Values blocks = blocks_of(module.entry);
    std::unordered_set<Value> late;
    for (Block block : blocks) {
        late.insert(block->children.begin(), block->children.end());
    }
    Values start;
    ir::Operands held;
    for (Block block = blocks.front();; block = merge_of(block)->at(0)) {
        std::erase_if(block->children, [&](Value operation) {
            const bool moves = is_early(operation) && std::ranges::none_of(operation->values(), [&](Value each) {
                                   return late.contains(each);
                               });
            if (moves) {
                late.erase(start.emplace_back(operation));
            }
            return moves;
        });
        Value address = checked_address(block);
        if (address == nullptr || late.contains(address) || held.size() >= most_held) {
            break;
        }
        for (Value value : {address, block->children.back()->at(0)}) {
            // These operations have variables of their own, which constants and parts of composites have not.
            if (!late.contains(value) &&
                (value->op == spv::OpIAdd || value->op == spv::OpLogicalOr || value->op == spv::OpULessThan)) {
                held.emplace_back(value);
            }
        }
    }
    start.push_back(module.make(wait_operation, nullptr, held));
    blocks.front()->children.insert(blocks.front()->children.begin(), start.begin(), start.end());
}

}  // namespace ingot::cuda_code
