// Each part is lowered by itself, exactly as its own pipeline was, and then becomes a function of the fused kernel:
//
//     main() { first();  if (thread / size < groups) { group = thread / size; ...  second(); } }
//
// A thread keeps its position in the whole dispatch. A part that has other groups than the kernel is given the rest.
#include "slang/ir/binary.hpp"
#include "slang/ir/fusion.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// The variables outside the function that it names.
Values variables_used_by(Value function) {
    Values found;
    for (Block block : function->children) {
        for (Value operation : block->children) {
            std::ranges::copy_if(operation->values(), std::back_inserter(found), [&](Value each) {
                return each->op == spv::OpVariable && storage_of(each->type()) != spv::StorageClassFunction &&
                       std::ranges::count(found, each) == 0;
            });
        }
    }
    return found;
}

/// Makes the function read a private variable in place of an input.
void redirect_input(Module& module, Value function, Value input, Value variable) {
    for (Block block : function->children) {
        for (Value operation : block->children) {
            if (!operation->operands.empty() && operation->at(0) == input) {
                operation->operands[0] = variable;
                if (is_access_chain(*operation)) {
                    operation->result_type = module.pointer(spv::StorageClassPrivate, pointee_of(operation->type()));
                }
            }
        }
    }
}

}  // namespace

Linker::Linker(ArgumentRules rules, std::uint32_t own_words)
    : rules_(rules),
      entry_(module_.add_function("main", module_.void_type(), {})),
      own_words_(arguments_.group(0, 4 * own_words, false)),
      layout_(arguments_.finish()) {
    entry_->operands[0] = spv::FunctionControlMaskNone;
    module_.entry = entry_;
    // As a thread's own value it stays in a register. A plain argument would be read again in each part.
    Value thread = builder_.load_input(spv::BuiltInGlobalInvocationId, module_.vector(module_.u32(), 3));
    Value zero = register_variable(module_, "zero");
    Value value = builder_.apply(spv::OpBitwiseAnd, arguments_.word(builder_, own_words_), builder_.extract(thread, 0));
    builder_.emit(spv::OpStore, nullptr, {zero, value});
    registers_[zero->name] = zero;
}

void Linker::add(const Part& part) {
    const Values modes = module_.modes;
    Value function = parse_into(module_, assemble(part.module, Lines::keep).words);
    function->operands[0] = spv::FunctionControlInlineMask;
    module_.modes = modes.empty() ? module_.modes : modes;
    share_variables(function, static_cast<std::uint32_t>(layout_.images.size()));

    const ArgumentLayout& own = part.layout;
    layout_.blocks = own.blocks;
    layout_.blocks[0].size = own.images.empty() ? own.blocks[0].size : own.images[0].place.offset;
    std::ranges::copy(own.buffers, std::back_inserter(layout_.buffers));
    std::ranges::copy(own.values, std::back_inserter(layout_.values));
    std::ranges::copy(own.images, std::back_inserter(layout_.images));
    std::ranges::copy(own.sampler_words, std::back_inserter(layout_.sampler_words));

    if (part.group_counts) {
        call_guarded(function, part);
    } else {
        builder_.emit(spv::OpFunctionCall, module_.void_type(), {function});
    }
}

void Linker::share_variables(Value function, std::uint32_t first_binding) {
    for (Value variable : variables_used_by(function)) {
        if (storage_of(variable->type()) == spv::StorageClassPushConstant) {
            variable->replacement = arguments_.variable();
        } else if (variable->name.starts_with(register_prefix)) {
            Value shared = registers_.try_emplace(variable->name, variable).first->second;
            variable->replacement = shared != variable ? shared : nullptr;
        } else if (variable->decoration(spv::DecorationDescriptorSet) == 0) {
            variable->decorate(
                {spv::DecorationBinding, {first_binding + variable->decoration(spv::DecorationBinding).value_or(0)}});
        }
    }
}

void Linker::call_guarded(Value function, const Part& part) {
    Type triple = module_.vector(module_.u32(), 3);
    const Values threads = builder_.split(builder_.load_input(spv::BuiltInGlobalInvocationId, triple));
    std::map<std::uint32_t, Values> inputs;
    Value inside = module_.constant(module_.boolean(), 1);
    Value index = module_.constant(0);
    for (std::uint32_t axis = 0, stride = 1; axis < 3; stride *= part.group_size.at(axis++)) {
        const std::uint32_t size = part.group_size.at(axis);
        const Arguments::Place counts = part.group_counts.value_or(Arguments::Place());
        Value count = arguments_.word(builder_, {counts.block, counts.offset + (4 * axis)});
        Value group = builder_.apply_constant(spv::OpUDiv, threads[axis], size);
        Value in_group = builder_.apply_constant(spv::OpUMod, threads[axis], size);
        inputs[spv::BuiltInNumWorkgroups].push_back(count);
        inputs[spv::BuiltInWorkgroupId].push_back(group);
        inputs[spv::BuiltInLocalInvocationId].push_back(in_group);
        index = builder_.apply(spv::OpIAdd, index, builder_.apply_constant(spv::OpIMul, in_group, stride));
        inside = builder_.apply(spv::OpLogicalAnd, inside, builder_.compare(spv::OpULessThan, group, count));
    }
    inputs[spv::BuiltInLocalInvocationIndex] = {index};
    for (Value input : variables_used_by(function)) {
        const auto parts = inputs.find(input->decoration(spv::DecorationBuiltIn).value_or(spv::BuiltInMax));
        if (parts != inputs.end()) {
            Type type = pointee_of(input->type());
            Value variable = module_.make(spv::OpVariable, module_.pointer(spv::StorageClassPrivate, type),
                                          {spv::StorageClassPrivate});
            Value value = builder_.join(module_.shaped(module_.u32(), type), parts->second);
            builder_.emit(spv::OpStore, nullptr, {variable, builder_.bitcast(type, value)});
            redirect_input(module_, function, input, variable);
        }
    }
    builder_.when(inside, [&] { builder_.emit(spv::OpFunctionCall, module_.void_type(), {function}); });
}

Module Linker::finish(ArgumentLayout& layout) && {
    builder_.emit(spv::OpReturn, nullptr, {});
    layout = arguments_.finish(std::move(layout_));
    return std::move(module_);
}

}  // namespace ingot::ir
