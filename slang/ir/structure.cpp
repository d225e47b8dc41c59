#include "slang/ir/structure.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// Reverse post-order, with the ends of a region taken first so that they come last.
Values structured_order(Block entry) {
    struct Visit {
        Block block;
        Values next;
    };
    Values order;
    std::unordered_set<Block> seen;
    std::vector<Visit> stack;
    const auto enter = [&](Block block) {
        if (seen.insert(block).second) {
            Values next = successors_of(block);
            if (Value merge = merge_of(block)) {
                const Values ends = merge->values();
                next.insert(next.end(), ends.rbegin(), ends.rend());
            }
            stack.push_back({block, std::move(next)});
        }
    };
    for (enter(entry); !stack.empty();) {
        if (Values& next = stack.back().next; next.empty()) {
            order.push_back(stack.back().block);
            stack.pop_back();
        } else {
            Block block = next.back();
            next.pop_back();
            enter(block);
        }
    }
    std::ranges::reverse(order);
    return order;
}

/// Whether lanes can get different results from the same operands.
bool is_source_of_divergence(const Instruction& operation) {
    if (operation.op == spv::OpLoad) {
        Value variable = operation.at(0);
        while (is_access_chain(*variable)) {
            variable = variable->at(0);
        }
        const auto builtin = variable->decoration(spv::DecorationBuiltIn);
        return storage_of(variable->type()) != spv::StorageClassPushConstant && builtin != spv::BuiltInWorkgroupId &&
               builtin != spv::BuiltInNumWorkgroups && builtin != spv::BuiltInSubgroupSize &&
               builtin != spv::BuiltInNumSubgroups && builtin != spv::BuiltInSubgroupId;
    }
    return is_wave_operation(operation) || is_atomic(operation) || operation.op == spv::OpFunctionCall ||
           operation.op == spv::OpImageRead;
}

const Region* loop_around(const Region* region) {
    while (region != nullptr && region->kind != Region::Kind::loop) {
        region = region->parent;
    }
    return region;
}

}  // namespace

Structure::Structure(Value function) : order_(structured_order(blocks_of(function).front())) {
    const Region* inside = nullptr;
    for (Block block : order_) {
        while (inside != nullptr && inside->join == block) {
            inside = inside->parent;
        }
        if (Value merge = merge_of(block)) {
            const bool is_loop = merge->op == spv::OpLoopMerge;
            inside = &regions_.emplace_back(
                Region{is_loop ? Region::Kind::loop : Region::Kind::selection, block, merge->at(0), inside});
            if (is_loop && merge->at(1) != block) {
                inside = &regions_.emplace_back(Region{Region::Kind::round, block, merge->at(1), inside});
            }
        }
        region_of_[block] = inside;
    }
}

std::vector<const Region*> Structure::left_by(Block from, Block to) const {
    std::vector<const Region*> left;
    for (const Region* region = region_of(from); region != nullptr; region = region->parent) {
        left.push_back(region);
        if (region->join == to) {
            return left;
        }
    }
    return to == nullptr ? left : std::vector<const Region*>();
}

bool Structure::contains(const Region& region, Block block) const {
    const Region* each = region_of(block);
    while (each != nullptr && each != &region) {
        each = each->parent;
    }
    return each != nullptr;
}

std::unordered_set<Block> divergent_branches(const Structure& structure) {
    std::unordered_map<Value, Block> block_of;
    std::unordered_map<Value, Values> users;
    Values open;
    for (Block block : structure.order()) {
        Value merge = merge_of(block);
        for (Value operation : block->children) {
            block_of[operation] = block;
            // Lanes that meet at any other phi may have come different ways.
            bool diverges =
                is_source_of_divergence(*operation) || (operation->op == spv::OpPhi && operation->operands.size() > 2 &&
                                                        (merge == nullptr || merge->op != spv::OpLoopMerge));
            for (Value operand : operation->values()) {
                users[operand].push_back(operation);
                // Lanes may have left a loop in different rounds.
                const auto home = block_of.find(operand);
                const Region* loop = home != block_of.end() ? loop_around(structure.region_of(home->second)) : nullptr;
                diverges = diverges || (loop != nullptr && !structure.contains(*loop, block));
            }
            if (diverges) {
                open.push_back(operation);
            }
        }
    }
    std::unordered_set<Value> divergent(open.begin(), open.end());
    std::unordered_set<Block> branches;
    while (!open.empty()) {
        Value value = open.back();
        open.pop_back();
        if ((value->op == spv::OpBranchConditional || value->op == spv::OpSwitch) &&
            successors_of(block_of[value]).size() > 1) {
            branches.insert(block_of[value]);
        }
        std::ranges::copy_if(users[value], std::back_inserter(open),
                             [&](Value user) { return divergent.insert(user).second; });
    }
    return branches;
}

bool is_wave_operation(const Instruction& operation) {
    if (operation.op == spv::OpControlBarrier) {
        return bits_of(operation.at(0)) == spv::ScopeSubgroup;
    }
    return std::string_view(spv::OpToString(operation.op)).starts_with("OpGroupNonUniform");
}

}  // namespace ingot::ir
