// A reduction or scan is slow when only some lanes take part. Where a short branch holds nothing but arithmetic, all
// lanes run it, and those that it leaves out give the value that changes nothing:
//
//     if (c) x = WaveActiveSum(v);   ->  sum = WaveActiveSum(c ? v : 0);  x = c ? sum : x;
//
// Floats are left alone, because the order in which they are combined shows in the result.
#include "slang/ir/operations.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>
#include <unordered_set>

namespace ingot::ir {
namespace {

/// A wave whose lanes all skip the branch now runs it too, so it must be short.
constexpr std::size_t most_operations = 32;

/// Whether the operation is a reduction or scan of integers over the whole wave.
bool combines_integers(Value operation) {
    return is_among(operation->op, spv::OpGroupNonUniformIAdd, spv::OpGroupNonUniformBitwiseXor) &&
           is_integer(operation->type()) && operation->literal(1) <= spv::GroupOperationExclusiveScan;
}

bool is_scalar_or_vector(Type type) {
    return type->op == spv::OpTypeBool || type->op == spv::OpTypeInt || type->op == spv::OpTypeFloat ||
           type->op == spv::OpTypeVector;
}

/// The operations of one side of a selection, if all lanes may run them.
std::optional<Values> operations_of(Block side, Block join) {
    if (side == join) {
        return Values();
    }
    const Values operations(side->children.begin(), side->children.end() - 1);
    const bool is_safe = std::ranges::all_of(operations, [](Value each) {
        return (is_cheap_arithmetic(each->op) || combines_integers(each)) && is_scalar_or_vector(each->type());
    });
    return is_safe && operations.size() <= most_operations && successors_of(side) == Values{join}
               ? std::optional(operations)
               : std::nullopt;
}

/// Moves both sides of the header's selection into the header, if that is allowed and gains anything.
bool flatten(Module& module, Block header) {
    Value merge = merge_of(header);
    Value branch = header->children.back();
    if (merge == nullptr || merge->op != spv::OpSelectionMerge || branch->op != spv::OpBranchConditional ||
        (merge->literal(1) & spv::SelectionControlDontFlattenMask) != 0 || branch->at(1) == branch->at(2)) {
        return false;
    }
    Block join = merge->at(0);
    const std::optional<Values> yes = operations_of(branch->at(1), join);
    const std::optional<Values> no = operations_of(branch->at(2), join);
    const auto has_wave = [](const Values& side) { return std::ranges::any_of(side, combines_integers); };
    const auto is_phi = [](Value each) { return each->op == spv::OpPhi; };
    const Values phis(join->children.begin(), std::ranges::find_if_not(join->children, is_phi));
    if (!yes || !no || (!has_wave(*yes) && !has_wave(*no)) ||
        !std::ranges::all_of(phis, is_scalar_or_vector, &Instruction::type)) {
        return false;
    }

    Values& operations = header->children;
    operations.resize(operations.size() - 2);
    const auto select = [&](bool is_first_taken, Value first, Value second) {
        return operations.emplace_back(
            module.make(spv::OpSelect, first->type(),
                        {branch->at(0), is_first_taken ? first : second, is_first_taken ? second : first}));
    };
    for (const bool is_taken : {true, false}) {
        for (Value operation : is_taken ? *yes : *no) {
            if (combines_integers(operation)) {
                const std::uint64_t identity = integer_of(identity_of(operation->op), width_of(operation->type()));
                operation->operands[2] =
                    select(is_taken, operation->at(2), module.constant(operation->type(), identity));
            }
            operations.push_back(operation);
        }
    }
    for (Value phi : phis) {
        phi->replacement =
            select(phi->at(1) == (branch->at(1) == join ? header : branch->at(1)), phi->at(0), phi->at(2));
    }
    std::erase_if(join->children, is_phi);
    operations.push_back(module.make(spv::OpBranch, nullptr, {join}));
    return true;
}

}  // namespace

void flatten_wave_branches(Module& module) {
    for (Value function : module.functions()) {
        std::unordered_set<Block> emptied;
        for (Block header : blocks_of(function)) {
            const Values sides = successors_of(header);
            if (flatten(module, header)) {
                emptied.insert(sides.begin(), sides.end());
                emptied.erase(successors_of(header).front());
            }
        }
        std::erase_if(function->children, [&](Block block) { return emptied.contains(block); });
    }
}

}  // namespace ingot::ir
