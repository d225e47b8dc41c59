// Slang's own simplifications can leave control flow that breaks SPIR-V's rules of structure, in three ways:
//
//     case 1: v = 19;  case 2: ...          Both cases branch to a block that is no case.
//     switch (3) { default: if (c) break; } The switch is gone, so the break leads to the end of nothing.
//     do { if (c) break; } while (false)    The break leaves two nested switches.
#include "slang/ir/builder.hpp"
#include "slang/ir/passes.hpp"
#include "slang/ir/structure.hpp"

#include <algorithm>
#include <ranges>

namespace ingot::ir {
namespace {

Value branch_of(Block block) { return block->children.back(); }

bool is_switch(const Region& region) {
    return region.kind == Region::Kind::selection && branch_of(region.header)->op == spv::OpSwitch;
}

/// A switch that has only a default, which is there to be broken out of.
bool is_breakable(const Region& region) { return is_switch(region) && branch_of(region.header)->operands.size() == 2; }

void retarget(Value instruction, Block from, Block to) {
    for (Operand& operand : instruction->operands) {
        operand.value = operand.value == from ? to : operand.value;
    }
}

class Mender {
public:
    Mender(Module& module, Value function) : module_(module), structure_(function) {
        for (Block block : structure_.order()) {
            positions_.emplace(block, positions_.size());
            for (Block next : successors_of(block)) {
                if (!positions_.contains(next)) {
                    predecessors_[next].push_back(block);
                }
            }
        }
    }

    /// Makes one change, after which the analyses are out of date. Returns false if none is needed.
    bool mend_one() {
        for (const Region& region : structure_.regions()) {
            if (is_switch(region) && mend_fall_through(region)) {
                return true;
            }
        }
        for (Block from : structure_.order()) {
            for (Block to : successors_of(from)) {
                if (positions_[to] > positions_[from] && !is_allowed(from, to)) {
                    mend_exit(from, to);
                    return true;
                }
            }
        }
        return false;
    }

private:
    Block add_block(Values code) {
        Block block = module_.make(spv::OpLabel);
        block->children = std::move(code);
        return block;
    }
    Value jump(Block to) { return module_.make(spv::OpBranch, nullptr, {to}); }
    Value selection(Block join) {
        return module_.make(spv::OpSelectionMerge, nullptr, {join, spv::SelectionControlMaskNone});
    }

    /// A branch may end the innermost region, break out of the innermost switch, or end the innermost loop or its
    /// round.
    bool is_allowed(Block from, Block to) const {
        const std::vector<const Region*> left = structure_.left_by(from, to);
        if (left.empty()) {
            const Region* inside = structure_.region_of(from);
            return inside == nullptr || structure_.contains(*inside, to);
        }
        const Region& target = *left.back();
        return std::ranges::none_of(std::span(left).first(left.size() - 1), [&](const Region* crossed) {
            const bool is_loop = crossed->kind != Region::Kind::selection;
            return target.kind != Region::Kind::selection ? is_loop && crossed->header != target.header
                                                          : !is_switch(target) || is_loop || is_switch(*crossed);
        });
    }

    /// The case's own block only sets variables. It becomes conditional, on a flag that says whether control fell
    /// through.
    bool mend_fall_through(const Region& region) {
        Value dispatch = branch_of(region.header);
        const Values cases = successors_of(region.header);
        // Control falls into the last of the cases that share a body.
        for (Block entry : std::views::reverse(cases)) {
            Block body =
                branch_of(entry)->op == spv::OpBranch && merge_of(entry) == nullptr ? branch_of(entry)->at(0) : nullptr;
            if (body == nullptr || entry == region.join || !structure_.contains(region, body) ||
                predecessors_[body].size() < 2 ||
                std::ranges::count(predecessors_[entry], region.header) != std::ssize(predecessors_[entry]) ||
                std::ranges::count(cases, body) != 0) {
                continue;
            }
            Value flag = module_.make(spv::OpVariable, module_.pointer(spv::StorageClassFunction, module_.boolean()),
                                      {spv::StorageClassFunction});
            const auto set = [&](bool value) {
                return module_.make(spv::OpStore, nullptr, {flag, module_.constant(module_.boolean(), value ? 1 : 0)});
            };
            Values& start = structure_.order().front()->children;
            start.insert(start.begin(), flag);
            region.header->children.insert(region.header->children.end() - 2, set(false));

            Block join = add_block({jump(body)});
            Value fell = module_.make(spv::OpLoad, module_.boolean(), {flag});
            Block test = add_block(
                {fell, selection(join), module_.make(spv::OpBranchConditional, nullptr, {fell, join, entry})});
            retarget(branch_of(entry), body, join);
            for (Block before : predecessors_[body]) {
                if (std::ranges::count(cases, before) != 0 && (is_same_code(before, entry))) {
                    retarget(dispatch, before, test);
                } else {
                    retarget(branch_of(before), body, add_block({set(true), jump(test)}));
                }
            }
            return true;
        }
        return false;
    }

    /// Whether two cases' blocks store the same values, as those of `case 1: case 2:` do.
    static bool is_same_code(Block a, Block b) {
        const auto is_same = [](const auto& self, Value x, Value y) -> bool {
            return x == y || (x != nullptr && y != nullptr && x->op == y->op && x->op != spv::OpVariable &&
                              x->op != spv::OpFunctionParameter && x->op != spv::OpLabel &&
                              std::ranges::equal(x->operands, y->operands, [&](const Operand& p, const Operand& q) {
                                  return p.literal == q.literal && self(self, current(p.value), current(q.value));
                              }));
        };
        return std::ranges::equal(a->children, b->children,
                                  [&](Value x, Value y) { return x->op == spv::OpBranch || is_same(is_same, x, y); });
    }

    /// Puts a switch around the region, which ends where the branch leads.
    void add_breakable(const Region& region, Block to) {
        Block join = add_block({jump(to)});
        for (Block before : predecessors_[to]) {
            if (positions_[before] >= positions_[region.header]) {
                retarget(branch_of(before), to, join);
            }
        }
        Values& code = region.header->children;
        Block inner = add_block({code.end() - 2, code.end()});
        code.resize(code.size() - 2);
        code.insert(code.end(), {selection(join), module_.make(spv::OpSwitch, nullptr, {module_.constant(0), inner})});
    }

    /// Whether some branch out of the region passes the test.
    template <class Test>
    bool has_exit(const Region& region, const Test& test) const {
        return std::ranges::any_of(structure_.order(), [&](Block from) {
            return structure_.contains(region, from) && std::ranges::any_of(successors_of(from), [&](Block to) {
                       return !structure_.contains(region, to) && test(from, to);
                   });
        });
    }

    /// A loop of one round can be left from inside a switch.
    void make_loop(const Region& region) {
        Values& code = region.header->children;
        Block first = branch_of(region.header)->at(1);
        Block header = add_block({});
        Block next_round = add_block({jump(header)});
        header->children = {
            module_.make(spv::OpLoopMerge, nullptr, {region.join, next_round, spv::LoopControlMaskNone}), jump(first)};
        code.resize(code.size() - 2);
        code.push_back(jump(header));
    }

    void mend_exit(Block from, Block to) {
        const std::vector<const Region*> left = structure_.left_by(from, to);
        if (left.empty() || (left.back()->kind == Region::Kind::selection && !is_switch(*left.back()))) {
            const Region* outermost = structure_.region_of(from);
            const Region* limit = left.empty() ? nullptr : left.back();
            while (outermost->parent != limit && !structure_.contains(*outermost->parent, to)) {
                outermost = outermost->parent;
            }
            if (outermost->kind == Region::Kind::selection) {
                add_breakable(*outermost, to);
                return;
            }
        } else if (mend_break(left)) {
            return;
        }
        refuse(branch_of(from)->location,
               "Slang gives this jump out of a loop or a switch no valid form; use a flag instead");
    }

    bool mend_break(const std::vector<const Region*>& left) {
        const Region& target = *left.back();
        // A switch that nothing breaks out of is not needed.
        for (const Region* crossed : std::span(left).first(left.size() - 1)) {
            const auto is_break = [&](Block from, Block to) {
                return to == crossed->join &&
                       (structure_.region_of(from) != crossed || branch_of(from)->op != spv::OpBranch);
            };
            if (is_breakable(*crossed) && !has_exit(*crossed, is_break)) {
                Values& code = crossed->header->children;
                *(code.end() - 2) = jump(code.back()->at(1));
                code.pop_back();
                return true;
            }
        }
        if (!is_breakable(target) || has_exit(target, [&](Block /*from*/, Block to) { return to != target.join; })) {
            return false;
        }
        make_loop(target);
        return true;
    }

    Module& module_;
    Structure structure_;
    std::unordered_map<Block, std::size_t> positions_;
    /// Without the branches back to a loop's header.
    std::unordered_map<Block, Values> predecessors_;
};

}  // namespace

void repair_control_flow(Module& module) {
    for (Value function : module.functions()) {
        bool has_changed = false;
        while (Mender(module, function).mend_one()) {
            has_changed = true;
        }
        // This gives the new blocks their places, and drops those that nothing leads to any more.
        if (has_changed) {
            const Values order = Structure(function).order();
            std::erase_if(function->children, [](Value child) { return child->op == spv::OpLabel; });
            function->children.insert(function->children.end(), order.begin(), order.end());
        }
    }
}

}  // namespace ingot::ir
