#include "slang/ir/index_terms.hpp"

#include <ingot/compiler.hpp>

#include <algorithm>

namespace ingot::ir {
namespace {

using TermOp = IndexTerm::Op;

/// A graph evaluates all the terms for each node.
constexpr std::size_t most_terms = 1024;
constexpr std::uint32_t most_term_depth = 200;

/// An operation of two operands, as a term.
struct BinaryForm {
    TermOp op;
    bool is_signed = false;
    bool is_swapped = false;
    bool is_negated = false;
};

std::optional<BinaryForm> binary_form(spv::Op op) {
    switch (op) {
        case spv::OpIAdd: return BinaryForm{TermOp::add};
        case spv::OpISub: return BinaryForm{TermOp::subtract};
        case spv::OpIMul: return BinaryForm{TermOp::multiply};
        case spv::OpShiftLeftLogical: return BinaryForm{TermOp::shift_left};
        case spv::OpShiftRightLogical: return BinaryForm{TermOp::shift_right};
        case spv::OpShiftRightArithmetic: return BinaryForm{TermOp::shift_right, true};
        case spv::OpUDiv: return BinaryForm{TermOp::divide};
        case spv::OpSDiv: return BinaryForm{TermOp::divide, true};
        case spv::OpBitwiseAnd: return BinaryForm{TermOp::bit_and};
        case spv::OpULessThan: return BinaryForm{TermOp::less};
        case spv::OpSLessThan: return BinaryForm{TermOp::less, true};
        case spv::OpUGreaterThan: return BinaryForm{TermOp::less, false, true};
        case spv::OpSGreaterThan: return BinaryForm{TermOp::less, true, true};
        case spv::OpUGreaterThanEqual: return BinaryForm{TermOp::less, false, false, true};
        case spv::OpSGreaterThanEqual: return BinaryForm{TermOp::less, true, false, true};
        case spv::OpULessThanEqual: return BinaryForm{TermOp::less, false, true, true};
        case spv::OpSLessThanEqual: return BinaryForm{TermOp::less, true, true, true};
        case spv::OpIEqual: return BinaryForm{TermOp::equal};
        case spv::OpINotEqual: return BinaryForm{TermOp::equal, false, false, true};
        case spv::OpLogicalAnd: return BinaryForm{TermOp::both};
        case spv::OpLogicalOr: return BinaryForm{TermOp::either};
        default: return std::nullopt;
    }
}

/// Goes back from a block to the one by which its side of the selection starts.
Block start_of_side(Block block, Block header, const std::unordered_map<Block, Values>& predecessors) {
    for (auto from = predecessors.find(block); from != predecessors.end(); from = predecessors.find(block)) {
        if (from->second.front() == header) {
            return block;
        }
        block = from->second.front();
    }
    return nullptr;
}

}  // namespace

IndexTerms::IndexTerms(Value function, std::array<std::uint32_t, 3> group_size, Pointers& pointers, ValueAt value_at)
    : structure_(function), group_size_(group_size), pointers_(pointers), value_at_(std::move(value_at)) {
    for (const Region& region : structure_.regions()) {
        if (region.kind != Region::Kind::round) {
            closed_[region.join] = &region;
        }
        if (region.kind == Region::Kind::selection) {
            selections_[region.join] = &region;
        }
    }
    std::unordered_set<Block> passed;
    for (Block block : structure_.order()) {
        passed.insert(block);
        Values targets = successors_of(block);
        for (Block to : targets) {
            if (!passed.contains(to)) {
                predecessors_[to].push_back(block);
            }
        }
        if (block->children.back()->op == spv::OpReturn) {
            targets.push_back(nullptr);
        }
        for (Block to : targets) {
            for (const Region* left : structure_.left_by(block, to)) {
                if (left->join != to) {
                    closed_.erase(left->join);
                }
            }
        }
        for (Value operation : block->children) {
            if (operation->op == spv::OpPhi) {
                block_of_phi_[operation] = block;
            }
        }
    }
}

IndexTerms::Id IndexTerms::add(const IndexTerm& term) {
    const bool is_arithmetic = term.op >= TermOp::resize && term.op < TermOp::both;
    if (is_arithmetic && (term.operands[0] == unknown || (term.op != TermOp::resize && term.operands[1] == unknown))) {
        return unknown;
    }
    const std::array key{static_cast<std::uint32_t>(term.op),
                         term.bits,
                         term.is_signed,
                         term.operands[0],
                         term.operands[1],
                         term.operands[2]};
    if (!distinct_.contains(key) && terms.size() < most_terms) {
        distinct_[key] = static_cast<Id>(terms.size());
        terms.push_back(term);
    }
    return distinct_[key];
}

IndexTerms::Id IndexTerms::constant(std::uint32_t bits, std::uint64_t value) {
    return add(
        {TermOp::constant, bits, 0, {static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)}});
}

template <class Key, class Find>
IndexTerms::Id IndexTerms::remembered(std::map<Key, Id>& known, const Key& key, const Find& find) {
    if (depth_ == most_term_depth) {
        return unknown;
    }
    const auto [entry, is_new] = known.try_emplace(key, unknown);
    if (is_new) {
        ++depth_;
        entry->second = find();
        --depth_;
    }
    return entry->second;
}

IndexTerms::Id IndexTerms::of(Value value, Path path) {
    return remembered(values_, {value, path}, [&] {
        Type type = value->type();
        for (const std::uint32_t index : path) {
            type = part_of(type, index);
        }
        if (type->op != spv::OpTypeInt && type->op != spv::OpTypeBool) {
            return unknown;
        }
        if (const std::optional<std::uint64_t> bits = bits_of(value)) {
            return constant(width_of(type), *bits);
        }
        const std::optional<Id> part = of_part(*value, path);
        return part                      ? *part
               : value->op == spv::OpPhi ? of_phi(value, path, width_of(type))
                                         : of_operation(*value, path, width_of(type));
    });
}

/// For the operations that only move the parts of composites.
std::optional<IndexTerms::Id> IndexTerms::of_part(const Instruction& value, Path path) {
    const auto literals_from = [&](std::size_t first) {
        Path literals;
        std::ranges::transform(std::span(value.operands).subspan(first), std::back_inserter(literals),
                               &Operand::literal);
        return literals;
    };
    switch (value.op) {
        case spv::OpCopyObject:
        case spv::OpCopyLogical: return of(value.at(0), path);
        case spv::OpCompositeExtract: {
            const Path outer = literals_from(1);
            path.insert(path.begin(), outer.begin(), outer.end());
            return of(value.at(0), path);
        }
        case spv::OpCompositeInsert: {
            const Path place = literals_from(2);
            const auto [rest_of_place, rest] = std::ranges::mismatch(place, path);
            return rest_of_place == place.end() ? of(value.at(0), {rest, path.end()}) : of(value.at(1), path);
        }
        case spv::OpConstantComposite:
        case spv::OpCompositeConstruct:
            return value.operands.size() == count_of(value.type())
                       ? of(value.at(path.at(0)), {path.begin() + 1, path.end()})
                       : unknown;
        case spv::OpVectorShuffle: {
            const std::uint32_t chosen = value.literal(2 + path.at(0));
            const std::uint32_t in_first = count_of(value.at(0)->type());
            return chosen == UINT32_MAX ? unknown
                   : chosen < in_first  ? of(value.at(0), {chosen})
                                        : of(value.at(1), {chosen - in_first});
        }
        default: return std::nullopt;
    }
}

IndexTerms::Id IndexTerms::of_operation(const Instruction& value, const Path& path, std::uint32_t bits) {
    const auto operand = [&](std::size_t at) { return of(value.at(at), path); };
    if (const std::optional<BinaryForm> form = binary_form(value.op)) {
        const std::size_t first = form->is_swapped ? 1 : 0;
        const Id term = add({form->op, bits, form->is_signed ? 1U : 0U, {operand(first), operand(1 - first)}});
        return form->is_negated ? logical(TermOp::negate, term) : term;
    }
    if (const GLSLstd450 function = standard_function(value);
        function == GLSLstd450UMin || function == GLSLstd450SMin) {
        return add({TermOp::minimum, bits, function == GLSLstd450SMin ? 1U : 0U, {operand(2), operand(3)}});
    }
    switch (value.op) {
        case spv::OpLoad: return bits != 0 ? of_load(value.at(0), path, bits) : unknown;
        case spv::OpBitcast:
            return is_integer(value.at(0)->type()) && width_of(value.at(0)->type()) == bits ? operand(0) : unknown;
        case spv::OpUConvert:
        case spv::OpSConvert: return add({TermOp::resize, bits, value.op == spv::OpSConvert ? 1U : 0U, {operand(0)}});
        case spv::OpSNegate: return add({TermOp::subtract, bits, 0, {constant(bits, 0), operand(0)}});
        case spv::OpLogicalNot: return logical(TermOp::negate, operand(0));
        case spv::OpAny:
        case spv::OpAll: {
            Id all = of(value.at(0), {0});
            for (std::uint32_t i = 1; i < count_of(value.at(0)->type()); ++i) {
                all = logical(value.op == spv::OpAny ? TermOp::either : TermOp::both, all, of(value.at(0), {i}));
            }
            return all;
        }
        case spv::OpSelect: {
            const Id condition = count_of(value.at(0)->type()) != 0 ? operand(0) : of(value.at(0));
            return add({TermOp::select, bits, 0, {condition, operand(1), operand(2)}});
        }
        case spv::OpArrayLength: {
            const Pointer* block = pointers_.find(value.at(0));
            const Resource* buffer = block != nullptr ? pointers_.resource_of(block->base) : nullptr;
            return buffer != nullptr && bits_of(block->base.root) && count_of(block->stored.type) == 1
                       ? add({TermOp::length, bits, 0, {buffer->source, block->stored.part(0).stride()}})
                       : unknown;
        }
        default: return unknown;
    }
}

IndexTerms::Id IndexTerms::of_load(Value pointer, Path path, std::uint32_t bits) {
    if (storage_of(pointer->type()) == spv::StorageClassInput) {
        if (is_access_chain(*pointer) && pointer->operands.size() == 2 && bits_of(pointer->at(1))) {
            path.push_back(static_cast<std::uint32_t>(*bits_of(pointer->at(1))));
            pointer = pointer->at(0);
        }
        const std::optional<std::uint32_t> builtin = pointer->decoration(spv::DecorationBuiltIn);
        return builtin ? of_builtin(*builtin, path.empty() ? 0 : path[0]) : unknown;
    }
    const Pointer* from = pointers_.find(pointer);
    const Resource* resource = from != nullptr ? pointers_.resource_of(from->base) : nullptr;
    if (resource == nullptr || !bits_of(from->base.root) || !from->base.terms.empty() || from->offset < 0) {
        return unknown;
    }
    auto offset = static_cast<std::uint64_t>(from->offset);
    for (Stored stored = from->stored; const std::uint32_t index : path) {
        offset += stored.offset_of(index);
        stored = stored.part(index);
    }
    if (resource->kind == Resource::Kind::unbounded && resource->source != ArgumentLayout::context) {
        return add({TermOp::broadcast, bits, 0, {resource->source, static_cast<std::uint32_t>(offset)}});
    }
    const auto byte = resource->kind == Resource::Kind::values ? value_at_(resource->source, offset) : std::nullopt;
    return byte ? add({TermOp::value, bits, 0, {*byte}}) : unknown;
}

IndexTerms::Id IndexTerms::of_builtin(std::uint32_t builtin, std::uint32_t axis) {
    switch (builtin) {
        case spv::BuiltInGlobalInvocationId: return add({TermOp::thread, 32, 0, {axis}});
        case spv::BuiltInWorkgroupId: return add({TermOp::group, 32, 0, {axis}});
        case spv::BuiltInLocalInvocationId: return add({TermOp::thread_in_group, 32, 0, {axis}});
        case spv::BuiltInNumWorkgroups: return add({TermOp::group_count, 32, 0, {axis}});
        case spv::BuiltInLocalInvocationIndex: {
            Id index = of_builtin(spv::BuiltInLocalInvocationId, 2);
            for (const std::uint32_t lower : {1U, 0U}) {
                const Id scaled = add({TermOp::multiply, 32, 0, {index, constant(32, group_size_.at(lower))}});
                index = add({TermOp::add, 32, 0, {scaled, of_builtin(spv::BuiltInLocalInvocationId, lower)}});
            }
            return index;
        }
        default: return unknown;
    }
}

/// Only the phi of an `if`, which is how `&&`, `||` and `?:` arrive, is followed.
IndexTerms::Id IndexTerms::of_phi(Value phi, const Path& path, std::uint32_t bits) {
    Block join = block_of_phi_.at(phi);
    const auto selection = selections_.find(join);
    if (selection == selections_.end() || phi->operands.size() != 4) {
        return unknown;
    }
    Block header = selection->second->header;
    const Instruction& branch = *header->children.back();
    if (branch.op != spv::OpBranchConditional) {
        return unknown;
    }
    const auto side_of = [&](Block from) { return from == header ? join : start_of_side(from, header, predecessors_); };
    for (const std::size_t yes : {0U, 2U}) {
        if (side_of(phi->at(yes + 1)) == branch.at(1) && side_of(phi->at(3 - yes)) == branch.at(2) &&
            branch.at(1) != branch.at(2)) {
            return add(
                {TermOp::select, bits, 0, {of(branch.at(0)), of(phi->at(yes), path), of(phi->at(2 - yes), path)}});
        }
    }
    return unknown;
}

IndexTerms::Id IndexTerms::of_edge(Block from, Block to) {
    const Instruction& branch = *from->children.back();
    if (successors_of(from).size() == 1) {
        return condition_of(from);
    }
    const Id taken = branch.op == spv::OpBranchConditional ? of(branch.at(0)) : unknown;
    return logical(TermOp::both, condition_of(from), to == branch.at(1) ? taken : logical(TermOp::negate, taken));
}

// A loop's phis are unknown, so what is known of its first round holds for every round.
IndexTerms::Id IndexTerms::condition_of(Block block) {
    return remembered(conditions_, block, [&] {
        if (block == structure_.order().front()) {
            return constant(0, 1);
        }
        if (const auto region = closed_.find(block); region != closed_.end()) {
            return condition_of(region->second->header);
        }
        std::optional<Id> any;
        for (Block from : predecessors_[block]) {
            any = any ? logical(TermOp::either, *any, of_edge(from, block)) : of_edge(from, block);
        }
        return any ? *any : constant(0, 0);
    });
}

}  // namespace ingot::ir
