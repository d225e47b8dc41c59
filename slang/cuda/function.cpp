#include "slang/cuda/function.hpp"

#include "slang/cuda/lanes.hpp"

#include <algorithm>

namespace ingot::cuda_code {
namespace {

using ir::Block;
using ir::Region;

class BlockWriter {
public:
    BlockWriter(Code& code, Value function) : code_(code), structure_(function), lanes_(structure_) {
        for (Block block : structure_.order()) {
            numbers_.emplace(block, numbers_.size());
            for (Value phi : block->children) {
                if (phi->op == spv::OpPhi) {
                    incoming_[phi] = code.declare(phi->type());
                    code.define(*phi, code.declare(phi->type()));
                }
            }
        }
        for (const Region& region : structure_.regions()) {
            ending_at_[region.join] = &region;
            if (lanes_.is_split(region)) {
                saved_[&region] = code.declare("u32");
            }
        }
    }

    bool run(const std::function<void(Instruction&)>& translate) {
        for (Block block : structure_.order()) {
            if (const auto region = ending_at_.find(block); region != ending_at_.end()) {
                end_region(*region->second);
            }
            code_.line("b{}:;", number(block));
            start_loop(block);
            for (Value operation : block->children) {
                if (operation->op == spv::OpPhi) {
                    code_.assign(code_.term(operation), incoming_[operation], operation->type());
                } else if (operation == block->children.back()) {
                    branch(block, *operation);
                } else if (operation != merge_of(block)) {
                    translate(*operation);
                }
            }
        }
        return lanes_.matter_at(structure_.order().front());
    }

private:
    /// A return has the number of the first block, which no branch leads to.
    std::size_t number(Block block) const { return block != nullptr ? numbers_.at(block) : 0; }

    void save_lanes(const Region& region) {
        if (lanes_.is_split(region)) {
            code_.line("{} = lanes;", saved_[&region]);
        }
    }

    void start_loop(Block block) {
        Value merge = merge_of(block);
        if (merge == nullptr || merge->op != spv::OpLoopMerge) {
            return;
        }
        const Region& inner = *structure_.region_of(block);
        save_lanes(inner.kind == Region::Kind::loop ? inner : *inner.parent);
        if (const std::uint32_t control = merge->literal(2);
            (control & (spv::LoopControlUnrollMask | spv::LoopControlDontUnrollMask)) != 0) {
            code_.line("#pragma unroll{}", (control & spv::LoopControlUnrollMask) != 0 ? "" : " 1");
        }
        code_.line("for (;;) {{");
        if (inner.kind == Region::Kind::round) {
            save_lanes(inner);
        }
    }

    void end_region(const Region& region) {
        if (region.kind == Region::Kind::loop) {
            code_.line("}}");
        }
        if (!lanes_.is_split(region)) {
            return;
        }
        const ir::Values& escapes = lanes_.escapes_of(region);
        code_.line("j{}: lanes = {};", number(region.join), saved_[&region]);
        if (!escapes.empty() && (lanes_.matter_at(region.join) ||
                                 std::ranges::any_of(escapes, [&](Block to) { return lanes_.matter_at(to); }))) {
            code_.line("lanes = __ballot_sync(lanes, leaving == {});", number(region.join));
        }
        for (Block to : escapes) {
            std::vector<const Region*> further;
            for (const Region* outer = region.parent;
                 outer != nullptr && (further.empty() || further.back()->join != to); outer = outer->parent) {
                further.push_back(outer);
            }
            code_.line("if (leaving == {}) {{", number(to));
            go(further, to);
            code_.line("}}");
        }
    }

    /// Goes to the end of the first split region among those that it leaves, or else straight there.
    void go(const std::vector<const Region*>& left, Block to) {
        const auto split = std::ranges::find_if(left, [&](const Region* region) { return lanes_.is_split(*region); });
        if (split != left.end()) {
            code_.line("leaving = {}; goto j{};", number(to), number((*split)->join));
        } else if (to != nullptr) {
            code_.line("goto b{};", number(to));
        } else {
            code_.line("return;");
        }
    }

    void edge(Block from, Block to) {
        for (Value phi : to->children) {
            for (std::size_t i = 0; phi->op == spv::OpPhi && i < phi->operands.size(); i += 2) {
                if (phi->at(i + 1) == from) {
                    code_.assign(incoming_[phi], code_.term(phi->at(i)), phi->type());
                }
            }
        }
        if (number(to) <= number(from)) {
            code_.line("continue;");
        } else {
            go(structure_.left_by(from, to), to);
        }
    }

    void write_switch(Block block, const Instruction& operation) {
        const auto for_cases = [&](const auto& write) {
            code_.line("switch ({}) {{", code_.text(operation.at(0)));
            const std::uint64_t all_bits = UINT64_MAX >> (64 - width_of(operation.at(0)->type()));
            for (std::size_t i = 2; i < operation.operands.size(); i += 2) {
                code_.line("case {}U:", operation.literal(i) & all_bits);
                write(operation.at(i + 1));
            }
            code_.line("default:");
            write(operation.at(1));
            code_.line("}}");
        };
        if (lanes_.narrows_at(block)) {
            for_cases([&](Block to) { code_.line("leaving = {}; break;", number(to)); });
            code_.line("lanes = __match_any_sync(lanes, leaving);");
        }
        for_cases([&](Block to) { edge(block, to); });
    }

    void branch(Block block, const Instruction& operation) {
        if (Value merge = merge_of(block); merge != nullptr && merge->op == spv::OpSelectionMerge) {
            save_lanes(*structure_.region_of(block));
        }
        switch (operation.op) {
            case spv::OpBranch: edge(block, operation.at(0)); break;
            case spv::OpBranchConditional:
                if (lanes_.narrows_at(block)) {
                    code_.line("lanes = ingot_same_side(lanes, {});", code_.text(operation.at(0)));
                }
                code_.line("if ({}) {{", code_.text(operation.at(0)));
                edge(block, operation.at(1));
                code_.line("}}");
                edge(block, operation.at(2));
                break;
            case spv::OpSwitch: write_switch(block, operation); break;
            case spv::OpReturn: go(structure_.left_by(block, nullptr), nullptr); break;
            case spv::OpUnreachable: code_.line("return;"); break;
            default:
                ir::refuse(operation.location,
                           fmt::format("on CUDA, {} is not available", spv::OpToString(operation.op)));
        }
    }

    Code& code_;
    ir::Structure structure_;
    Lanes lanes_;
    std::unordered_map<Block, std::size_t> numbers_;
    /// What each phi is given on the way to its block. All of a block's phis change at once.
    std::unordered_map<Value, Term> incoming_;
    std::unordered_map<Block, const Region*> ending_at_;
    std::unordered_map<const Region*, std::string> saved_;
};

}  // namespace

bool write_blocks(Code& code, Value function, const std::function<void(Instruction&)>& translate) {
    return BlockWriter(code, function).run(translate);
}

}  // namespace ingot::cuda_code
