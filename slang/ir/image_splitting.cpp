// Gives each texture and each sampler that is a parameter of its own a variable of its own:
//
//     combined.Sample(at)   ->  texture.Sample(sampler, at)
//     array[i].Load(at)     ->  (i == 0 ? array0 : i == 1 ? array1 : array2).Load(at)
#include "slang/ir/images.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

bool is_image_pointer(Type type) {
    return type != nullptr && type->op == spv::OpTypePointer && storage_of(type) == spv::StorageClassUniformConstant;
}

/// The type inside any pointer and arrays.
Type innermost(Type type) {
    while (type != nullptr &&
           ((type->op == spv::OpTypePointer && storage_of(type) != spv::StorageClassPhysicalStorageBuffer) ||
            type->op == spv::OpTypeArray || type->op == spv::OpTypeRuntimeArray)) {
        type = type->op == spv::OpTypePointer ? pointee_of(type) : part_of(type);
    }
    return type;
}

class CombinedSplitter {
public:
    explicit CombinedSplitter(Module& module) : module_(module) {}

    void run() {
        Values twinned;
        rewrite_all(module_, [&](Builder& builder, Instruction& operation) -> Value {
            if (is_combined(&operation) && operation.op != spv::OpSampledImage) {
                std::ranges::copy(halves_of(twinned.emplace_back(&operation)),
                                  std::back_inserter(builder.block()->children));
            } else if (operation.op == spv::OpImage) {
                return halves_of(operation.at(0))[0];
            } else if (uses_image(operation) && operation.at(0)->type()->op == spv::OpTypeSampledImage) {
                const auto [image, sampler] = halves_of(operation.at(0));
                operation.operands[0] = builder.emit(spv::OpSampledImage, operation.at(0)->type(), {image, sampler});
            }
            return nullptr;
        });
        // A phi's blocks and operands are final only now.
        for (Value whole : twinned) {
            for (const std::size_t half : {0U, 1U}) {
                Operands operands = whole->operands;
                for (Operand& operand : operands) {
                    operand =
                        is_combined(current(operand.value)) ? halves_of(current(operand.value)).at(half) : operand;
                }
                halves_of(whole).at(half)->operands = operands;
            }
        }
    }

private:
    static bool is_combined(Value value) {
        Type inner = value != nullptr ? innermost(value->type()) : nullptr;
        return inner != nullptr && inner->op == spv::OpTypeSampledImage;
    }

    Type half_of(Type type, std::size_t half) {
        if (type->op == spv::OpTypeSampledImage) {
            return half == 0 ? type->at(0) : module_.shared(spv::OpTypeSampler, nullptr, {});
        }
        Operands operands = type->operands;
        const std::size_t inner = type->op == spv::OpTypePointer ? 1 : 0;
        operands[inner] = half_of(type->at(inner), half);
        return module_.shared(type->op, nullptr, operands);
    }

    std::array<Value, 2> halves_of(Value whole) {
        if (whole->op == spv::OpSampledImage) {
            return {whole->at(0), whole->at(1)};
        }
        const auto [known, is_new] = halves_.try_emplace(whole);
        for (std::size_t half = 0; is_new && half < 2; ++half) {
            Value twin = known->second.at(half) = module_.make(whole->op);
            *twin = *whole;
            twin->result_type = half_of(whole->type(), half);
            twin->name += half == 1 && !is_heap(*whole) ? ".sampler" : "";
        }
        return known->second;
    }

    Module& module_;
    std::unordered_map<Value, std::array<Value, 2>> halves_;
};

class ArraySplitter {
public:
    ArraySplitter(Module& module, const IdentifyImage& identify) : module_(module), identify_(identify) {}

    ImageParameters run() {
        rewrite_all(module_, [&](Builder& builder, Instruction& operation) -> Value {
            if (operation.op == spv::OpImageTexelPointer && is_image_pointer(operation.at(0)->type())) {
                operation.operands[0] = load(builder, operation.at(0));
            } else if (operation.op == spv::OpLoad && is_image_pointer(operation.at(0)->type())) {
                return load(builder, operation.at(0));
            }
            return nullptr;
        });
        return std::move(parameters_);
    }

private:
    /// The variable of each of its parameters. A table and the heap keep their own.
    const Values& variables_of(Value variable, const Location& location) {
        const auto [known, is_new] = variables_.try_emplace(variable);
        if (is_new && is_heap(*variable)) {
            if (innermost(variable->type())->op != spv::OpTypeImage ||
                innermost(variable->type())->literal(1) == spv::DimBuffer) {
                refuse(location, "only a texture can come from a DescriptorHandle; use a parameter, or an array");
            }
            known->second = {variable};
        } else if (is_new) {
            for (const ImageParameter& parameter : located(location, [&] { return identify_(*variable); })) {
                Value own =
                    parameter.is_table ? variable : image_variable(module_, innermost(variable->type()), *variable);
                parameters_[known->second.emplace_back(own)] = parameter;
            }
        }
        return known->second;
    }

    Value load(Builder& builder, Value pointer) {
        Type type = pointee_of(pointer->type());
        Values indices;
        for (; is_access_chain(*pointer) || pointer->op == spv::OpCopyObject; pointer = pointer->at(0)) {
            const Values own = pointer->values(1);
            indices.insert(indices.begin(), own.begin(), own.end());
        }
        if (pointer->op != spv::OpVariable || type != innermost(type)) {
            refuse(builder.location, "an array of textures or samplers cannot be copied or chosen; choose an element");
        }
        const Values& variables = variables_of(pointer, builder.location);
        if (variables[0] == pointer) {
            return load_image(builder, type, {pointer, builder.resize(module_.u32(), indices.at(0))});
        }
        return choose(builder, type, pointee_of(pointer->type()), variables, indices);
    }

    /// An index past the end of the array gives its last element.
    Value choose(Builder& builder, Type type, Type array, std::span<const Value> variables,
                 std::span<const Value> indices) {
        if (indices.empty()) {
            return load_image(builder, type, {variables[0]});
        }
        const std::uint32_t count = count_of(array);
        const auto element = [&](std::uint64_t i) {
            const std::size_t each = variables.size() / count;
            return choose(builder, type, part_of(array), variables.subspan(i * each, each), indices.subspan(1));
        };
        if (const std::optional<std::uint64_t> index = bits_of(indices[0])) {
            return element(std::min<std::uint64_t>(*index, count - 1));
        }
        Value chosen = element(count - 1);
        for (std::uint32_t i = 0; i + 1 < count; ++i) {
            Value candidate = element(i);
            chosen = builder.select(builder.compare_constant(spv::OpIEqual, indices[0], i), candidate, chosen);
        }
        return chosen;
    }

    Module& module_;
    const IdentifyImage& identify_;
    std::unordered_map<Value, Values> variables_;
    ImageParameters parameters_;
};

}  // namespace

ImageParameters split_images(Module& module, const IdentifyImage& identify) {
    CombinedSplitter(module).run();
    remove_dead_code(module);
    return ArraySplitter(module, identify).run();
}

}  // namespace ingot::ir
