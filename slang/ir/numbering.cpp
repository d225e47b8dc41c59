// Slang passes buffers around as pointers, which stop the optimiser. As numbers they are plain values:
//
//     p = cond ? &a : &b;  (*p)[i]   ->  n = cond ? 0 : 1;  buffers[n][i]
//
// After the optimiser most numbers are constants again.
#include "slang/ir/builder.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

bool is_array(Type type) { return type->op == spv::OpTypeArray || type->op == spv::OpTypeRuntimeArray; }

bool is_buffer_pointer(Type type) {
    if (type == nullptr || type->op != spv::OpTypePointer) {
        return false;
    }
    const spv::StorageClass storage = storage_of(type);
    return storage == spv::StorageClassUniform || storage == spv::StorageClassStorageBuffer ||
           storage == spv::StorageClassPushConstant;
}

/// A pointer to one block, or to arrays of them. Slang makes the inner arrays hold pointers.
struct Reference {
    Type block = nullptr;
    spv::StorageClass storage{};
    /// How many blocks it spans, or zero if their number is not fixed.
    std::uint32_t count = 1;
};

std::optional<Reference> reference_of(Type type) {
    if (!is_buffer_pointer(type)) {
        return std::nullopt;
    }
    Reference reference;
    for (; is_array(type) || is_buffer_pointer(type); type = is_array(type) ? part_of(type) : pointee_of(type)) {
        reference.count *= is_array(type) ? count_of(type) : 1;
        reference.storage = is_array(type) ? reference.storage : storage_of(type);
    }
    reference.block = type;
    return type->decoration(spv::DecorationBlock) ? std::optional(reference) : std::nullopt;
}

class Numbering {
public:
    explicit Numbering(Module& module) : module_(module) {}

    std::vector<Resource> run(const Identify& identify) {
        const Values globals = module_.globals();
        const auto uses = find_uses(module_);
        std::vector<std::pair<Value, std::vector<Resource>>> variables;
        for (Value global : globals) {
            if (global->op == spv::OpVariable && reference_of(global->type())) {
                variables.emplace_back(global, describe(global, uses.at(global), identify));
            }
        }
        std::ranges::stable_partition(variables, [](const auto& each) { return each.second[0].is_selectable; });
        for (const auto& [variable, resources] : variables) {
            add(variable, resources);
        }
        rewrite_all(module_, [&](Builder& builder, Instruction& operation) { return rewrite(builder, operation); });

        Values types;
        std::ranges::copy_if(globals, std::back_inserter(types),
                             [](Value each) { return reference_of(each).has_value(); });
        for (Type type : types) {
            type->replacement = module_.u32();
        }
        for (const auto& [variable, number] : numbers_) {
            variable->replacement = number;
        }
        module_.capabilities.erase(spv::CapabilityVariablePointersStorageBuffer);
        if (!module_.capabilities.contains(spv::CapabilityVariablePointers)) {
            module_.extensions.erase("SPV_KHR_variable_pointers");
        }
        return std::move(resources_);
    }

private:
    static bool lets_escape(const Instruction& user, Value variable) {
        if (reference_of(variable->type())->count != 1) {
            return !is_access_chain(user) || reference_of(user.type()) || !bits_of(user.at(1));
        }
        return !is_access_chain(user) && user.op != spv::OpLoad && user.op != spv::OpArrayLength &&
               user.op != spv::OpPtrDiff && !is_atomic(user);
    }

    static std::vector<Resource> describe(Value variable, const Values& users, const Identify& identify) {
        const Reference reference = *reference_of(variable->type());
        if (reference.count == 0) {
            refuse(users[0]->location,
                   "a buffer cannot come from an unbounded array or a DescriptorHandle; use a Handle<T>");
        }
        const auto escape = std::ranges::find_if(users, [&](Value user) { return lets_escape(*user, variable); });
        std::vector<Resource> found = located(users[0]->location, [&] { return identify(*variable, reference.block); });
        for (Resource& resource : found) {
            if (resource.kind == Resource::Kind::values && found.size() > 1 && escape != users.end()) {
                refuse((*escape)->location, "a parameter block that holds buffers cannot be chosen at run time");
            }
            resource.is_selectable = escape != users.end() && resource.kind != Resource::Kind::values;
            resource.is_coherent =
                variable->decoration(spv::DecorationCoherent) || variable->decoration(spv::DecorationVolatile);
        }
        return found;
    }

    void add(Value variable, const std::vector<Resource>& found) {
        // A byte buffer has a variable for each type that is moved through it.
        auto first = std::ranges::find_if(resources_, [&](const Resource& known) {
            return known.kind == found[0].kind && known.source == found[0].source;
        });
        first = first != resources_.end() ? first : resources_.insert(first, found.begin(), found.end());
        numbers_[variable] = module_.constant(static_cast<std::uint32_t>(first - resources_.begin()));
    }

    /// The optimiser shares loads of what is not writable. Only the slot table never changes under a dispatch: a
    /// read-only buffer may be bound as a writable one too.
    Value heap_for(const Reference& reference, bool is_constant) {
        Value& heap = heaps_[{reference.block, reference.storage, is_constant}];
        if (heap == nullptr) {
            heap = numbered_buffers(module_, reference.block, reference.storage);
            if (is_constant) {
                heap->decorate({spv::DecorationNonWritable});
            }
        }
        return heap;
    }

    /// A byte buffer that is chosen at run time keeps the type of its first use, whatever is then moved through it.
    Type block_of_scalars(Type scalar) {
        Type& block = scalar_blocks_[scalar];
        if (block == nullptr) {
            Type array = module_.make(spv::OpTypeRuntimeArray, nullptr, {scalar});
            array->decorate({spv::DecorationArrayStride, {width_of(scalar) / 8}});
            block = module_.block_of(array);
        }
        return block;
    }

    /// A pointer into the block that `base` names. With no `type` it is to the block itself.
    Value point(Builder& builder, Value base, Type type, const Values& indices) {
        Reference reference = *reference_of(type_of(base));
        if (indices.size() == 2 && part_of(reference.block)->op == spv::OpTypeRuntimeArray &&
            part_of(part_of(reference.block)) != pointee_of(type)) {
            reference.block = block_of_scalars(pointee_of(type));
        }
        const auto number = numbers_.find(base);
        const Resource::Kind kind =
            number != numbers_.end() ? resources_[*bits_of(number->second)].kind : Resource::Kind::elements;
        const bool is_constant = kind == Resource::Kind::slot_addresses || kind == Resource::Kind::slot_sizes;
        Operands operands{heap_for(reference, is_constant), base};
        operands.insert(operands.end(), indices.begin(), indices.end());
        type = type != nullptr ? type : module_.make(spv::OpTypePointer, nullptr, {reference.storage, reference.block});
        return builder.emit(spv::OpAccessChain, type, operands);
    }

    Value chain(Builder& builder, const Instruction& operation) {
        Value base = operation.at(0);
        Values indices = operation.values(1);
        Type type = type_of(base);
        while (!indices.empty() && pointee_of(type)->op != spv::OpTypeStruct) {
            Type array = pointee_of(type);
            type = module_.make(spv::OpTypePointer, nullptr, {storage_of(type), part_of(array)});
            Value index = builder.resize(module_.u32(), indices.front());
            indices.erase(indices.begin());
            index = builder.call(GLSLstd450UMin, {index, module_.constant(count_of(array) - 1)});
            base =
                builder.apply(spv::OpIAdd, builder.apply_constant(spv::OpIMul, index, reference_of(type)->count), base);
            types_[base] = type;
        }
        return indices.empty() ? base : point(builder, base, operation.type(), indices);
    }

    /// The type that a number had as a pointer.
    Type type_of(Value value) const { return types_.contains(value) ? types_.at(value) : value->type(); }

    Value rewrite(Builder& builder, Instruction& operation) {
        operation.undecorate(spv::DecorationNonUniform);
        Value base = operation.operands.empty() ? nullptr : operation.at(0);
        if (base == nullptr || !reference_of(type_of(base))) {
            return nullptr;
        }
        if (is_access_chain(operation)) {
            return chain(builder, operation);
        }
        if (operation.op == spv::OpCopyObject) {
            return base;
        }
        if (operation.op == spv::OpLoad && reference_of(operation.type())) {
            Value number = builder.emit(spv::OpCopyObject, module_.u32(), {base});
            types_[number] = operation.type();
            return number;
        }
        if (operation.op == spv::OpLoad || operation.op == spv::OpArrayLength || operation.op == spv::OpPtrDiff ||
            is_atomic(operation)) {
            operation.operands[0] = point(builder, base, nullptr, {});
        }
        return nullptr;
    }

    Module& module_;
    std::vector<Resource> resources_;
    std::unordered_map<Value, Value> numbers_;
    std::unordered_map<Value, Type> types_;
    std::map<std::tuple<Type, spv::StorageClass, bool>, Value> heaps_;
    std::map<Type, Type> scalar_blocks_;
};

}  // namespace

Value numbered_buffers(Module& module, Type block, spv::StorageClass storage) {
    Type blocks = module.make(spv::OpTypeRuntimeArray, nullptr, {block});
    Value variable =
        module.make(spv::OpVariable, module.make(spv::OpTypePointer, nullptr, {storage, blocks}), {storage});
    variable->decorate({spv::DecorationDescriptorSet, {numbered_set}});
    return variable;
}

std::vector<Resource> number_resources(Module& module, const Identify& identify) {
    return Numbering(module).run(identify);
}

}  // namespace ingot::ir
