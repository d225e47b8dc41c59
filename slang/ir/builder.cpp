#include "slang/ir/builder.hpp"

#include <algorithm>
#include <utility>

namespace ingot::ir {
namespace {

/// Renames the predecessors in each phi, where code has moved from one block to another.
void redirect_phis(Value function, const std::unordered_map<Block, Block>& moved) {
    for (Block block : function->children) {
        for (Value phi : block->children) {
            for (std::size_t i = 1; phi->op == spv::OpPhi && i < phi->operands.size(); i += 2) {
                if (const auto to = moved.find(phi->at(i)); to != moved.end()) {
                    phi->operands[i] = to->second;
                }
            }
        }
    }
}

/// Leaves only phis in each loop's header, because a header cannot be split by a branch.
void empty_loop_headers(Module& module, Value function) {
    std::unordered_map<Block, Block> moved;
    for (Block block : std::exchange(function->children, {})) {
        function->children.push_back(block);
        Value merge = merge_of(block);
        Values& code = block->children;
        const auto first = std::ranges::find_if(code, [](Value each) { return each->op != spv::OpPhi; });
        if (merge == nullptr || merge->op != spv::OpLoopMerge ||
            (*first == merge && code.back()->op == spv::OpBranch)) {
            continue;
        }
        Block body = function->children.emplace_back(module.make(spv::OpLabel));
        std::remove_copy(first, code.end(), std::back_inserter(body->children), merge);
        code.erase(first, code.end());
        code.insert(code.end(), {merge, module.make(spv::OpBranch, nullptr, {body})});
        merge->operands[1] = merge->at(1) == block ? body : merge->at(1);
        moved[block] = body;
    }
    redirect_phis(function, moved);
}

}  // namespace

Value Builder::emit(spv::Op op, Type type, Operands operands) {
    Value value = module.make(op, type, std::move(operands));
    value->location = location;
    return block()->children.emplace_back(value);
}

Value Builder::compare(spv::Op op, Value a, Value b) {
    return emit(op, module.shaped(module.boolean(), a->type()), {a, b});
}

Value Builder::call(GLSLstd450 function, const Values& arguments, Type type) {
    Operands operands{module.standard_functions(), function};
    operands.insert(operands.end(), arguments.begin(), arguments.end());
    return emit(spv::OpExtInst, type != nullptr ? type : arguments[0]->type(), operands);
}

Value Builder::extract(Value composite, std::uint32_t index) {
    const bool has_parts = composite->op == spv::OpCompositeConstruct || composite->op == spv::OpConstantComposite;
    if (has_parts && composite->operands.size() == count_of(composite->type())) {
        return composite->at(index);
    }
    return emit(spv::OpCompositeExtract, part_of(composite->type(), index), {composite, index});
}

Values Builder::split(Value value) {
    Values parts;
    for (std::uint32_t i = 0; i < count_of(value->type()); ++i) {
        parts.push_back(extract(value, i));
    }
    return parts.empty() && value->type()->op != spv::OpTypeStruct ? Values{value} : parts;
}

Value Builder::join(Type type, const Values& parts) {
    if (parts.empty()) {
        return module.zero(type);
    }
    return count_of(type) == 0 ? parts[0] : emit(spv::OpCompositeConstruct, type, {parts.begin(), parts.end()});
}

Value Builder::splat(Type type, Value scalar) {
    return scalar->type() == type ? scalar : join(type, Values(count_of(type), scalar));
}

Value Builder::bitcast(Type type, Value value) {
    return value->type() == type ? value : emit(spv::OpBitcast, type, {value});
}

Value Builder::from_words(Type type, Value low, Value high) {
    return bitcast(type, join(module.vector(module.u32(), 2), {low, high}));
}

Value Builder::resize(Type type, Value value, bool extends_sign) {
    const std::uint32_t from = width_of(value->type());
    if (const auto bits = bits_of(value)) {
        const bool is_negative = extends_sign && (*bits >> (from - 1)) != 0;
        return module.constant(type, is_negative ? *bits | UINT64_MAX << (from - 1) : *bits);
    }
    if (from != width_of(type)) {
        value = emit(extends_sign ? spv::OpSConvert : spv::OpUConvert,
                     module.shaped(module.integer(width_of(type)), type), {value});
    }
    return bitcast(type, value);
}

Value Builder::resize_float(Type type, Value value) {
    return value->type() == type ? value : emit(spv::OpFConvert, type, {value});
}

Value Builder::offset(Value address, std::uint64_t bytes) {
    return bytes == 0 ? address : apply_constant(spv::OpIAdd, address, bytes);
}

Value Builder::load_input(spv::BuiltIn builtin, Type type) {
    Value variable = module.input(builtin, type);
    return bitcast(type, emit(spv::OpLoad, pointee_of(variable->type()), {variable}));
}

Values Builder::access_through(Value target, const Instruction& access) {
    Operands operands = access.operands;
    operands[0] = target;
    Value result = emit(access.op, access.type(), operands);
    return access.type() != nullptr ? Values{result} : Values{};
}

Values Builder::choose(Value condition, const std::function<Values()>& yes, const std::function<Values()>& no) {
    Block first = module.make(spv::OpLabel);
    Block second = module.make(spv::OpLabel);
    Block merge = module.make(spv::OpLabel);
    emit(spv::OpSelectionMerge, nullptr, {merge, spv::SelectionControlMaskNone});
    emit(spv::OpBranchConditional, nullptr, {condition, first, second});
    const auto side = [&](Block& label, const std::function<Values()>& body) {
        start(label);
        Values results = body();
        emit(spv::OpBranch, nullptr, {merge});
        label = block();
        return results;
    };
    Values results = side(first, yes);
    const Values others = side(second, no);
    start(merge);
    for (std::size_t i = 0; i < results.size(); ++i) {
        results[i] = emit(spv::OpPhi, results[i]->type(), {results[i], first, others[i], second});
    }
    return results;
}

void Builder::when(Value condition, const std::function<void()>& body) {
    Block inside = module.make(spv::OpLabel);
    Block merge = module.make(spv::OpLabel);
    emit(spv::OpSelectionMerge, nullptr, {merge, spv::SelectionControlMaskNone});
    emit(spv::OpBranchConditional, nullptr, {condition, inside, merge});
    start(inside);
    body();
    emit(spv::OpBranch, nullptr, {merge});
    start(merge);
}

void rewrite_all(Module& module, const Rewrite& rewrite) {
    for (Value function : module.functions()) {
        empty_loop_headers(module, function);
        Builder builder(module, function);
        Values old_phis;
        std::unordered_map<Block, Block> ends;
        for (Block block : std::exchange(function->children, {})) {
            builder.start(block);
            for (Value operation : std::exchange(block->children, {})) {
                builder.location = operation->location;
                operation->replacement = rewrite(builder, *operation);
                if (operation->replacement == nullptr) {
                    builder.block()->children.push_back(operation);
                }
                if (operation->op == spv::OpPhi) {
                    old_phis.push_back(operation);
                }
            }
            ends[block] = builder.block();
        }
        for (Value phi : old_phis) {
            for (std::size_t i = 1; i < phi->operands.size(); i += 2) {
                phi->operands[i] = ends.at(phi->at(i));
            }
        }
    }
}

}  // namespace ingot::ir
