// Set 0 gets the bound textures and samplers, and set 1 is the device's heap, with sampled images at binding 0 and
// storage images at binding 1. A handle is looked up, and each access is guarded:
//
//     heap[handle].Load(at)   ->  slot = slots[handle];  slot is live && at < size ? heap[slot.word].Load(at) : 0
//
// Images lose the formats that they declare, so that they take any texture.
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

bool is_opaque(Type type) {
    return type != nullptr &&
           (type->op == spv::OpTypeImage || type->op == spv::OpTypeSampler || type->op == spv::OpTypeSampledImage ||
            (type->op == spv::OpTypePointer &&
             (storage_of(type) == spv::StorageClassUniformConstant || storage_of(type) == spv::StorageClassImage)));
}

/// Where an image comes from.
struct Origin {
    Value variable = nullptr;
    /// Null unless the variable is the heap.
    Value handle = nullptr;
};

Origin origin_of(Value value) {
    Origin origin;
    for (; value->op != spv::OpVariable; value = value->at(0)) {
        if (is_access_chain(*value)) {
            origin.handle = value->at(1);
        } else if (value->op != spv::OpLoad && value->op != spv::OpCopyObject && value->op != spv::OpSampledImage &&
                   value->op != spv::OpImage && value->op != spv::OpImageTexelPointer) {
            break;
        }
    }
    if (value->op != spv::OpVariable || value->literal(0) != spv::StorageClassUniformConstant) {
        refuse(value->location,
               "a texture or sampler cannot be kept in an array or a static variable; keep a BindlessTexture there");
    }
    origin.variable = value;
    return origin;
}

class TextureLowering {
public:
    TextureLowering(Module& module, const Lowering& lowering) : module_(module), lowering_(lowering) {}

    void run(const IdentifyImage& identify) {
        std::set<Value> loaded;
        module_.for_each([&](const Instruction& operation) {
            if (operation.op == spv::OpImageRead) {
                loaded.insert(origin_of(operation.at(0)).variable);
            }
        });
        for (Value global : module_.globals()) {
            if (global->op == spv::OpTypeImage) {
                // There is one integer format, and atomics need it declared.
                global->operands[image_format_operand] = is_storage_image(global) && is_integer(global->at(0))
                                                             ? spv::ImageFormatR32ui
                                                             : spv::ImageFormatUnknown;
            } else if (global->op == spv::OpVariable && is_opaque(global->type())) {
                bind(global, identify, loaded.contains(global));
            }
        }
        rewrite_all(module_, [&](Builder& builder, Instruction& operation) { return rewrite(builder, operation); });
    }

private:
    void bind(Value variable, const IdentifyImage& identify, bool loads) {
        Type type = pointee_of(variable->type());
        const bool is_heap = type->op == spv::OpTypeRuntimeArray;
        if (is_heap && part_of(type)->op != spv::OpTypeImage) {
            refuse({}, "a sampler cannot come from a handle; make it a parameter");
        }
        if (!is_heap) {
            parameters_[variable] = identify(*variable);
        }
        const std::uint32_t binding = is_heap ? (is_storage_image(part_of(type)) ? 1 : 0)
                                              : lowering_.arguments.add_image(parameters_[variable], loads);
        variable->decorate({spv::DecorationDescriptorSet, {is_heap ? 1U : 0U}});
        variable->decorate({spv::DecorationBinding, {binding}});
    }

    /// Makes an image, or a pointer to one, again where it is used: SPIR-V wants that in the same block. `word` is
    /// its place in the heap.
    Value repeat(Builder& builder, Value value, Value word) {
        if (value->op == spv::OpVariable || !is_opaque(value->type())) {
            return value;
        }
        Operands operands = value->operands;
        for (std::size_t i = 0; i < operands.size(); ++i) {
            if (Value operand = value->at(i)) {
                operands[i] =
                    is_access_chain(*value) && i == 1 ? word : repeat(builder, operand, i == 0 ? word : nullptr);
            }
        }
        Value copy = builder.emit(value->op, value->type(), operands);
        if (word != nullptr) {
            copy->decorate({spv::DecorationNonUniform});
        }
        return copy;
    }

    Value is_inside(Builder& builder, Value image, Value coordinates, Value level) {
        Type type = coordinates->type();
        Value is_level = nullptr;
        Value size = nullptr;
        if (level == nullptr) {
            size = builder.emit(spv::OpImageQuerySize, type, {image});
        } else {
            if (bits_of(level) != 0) {
                is_level = builder.compare(spv::OpULessThan, level,
                                           builder.emit(spv::OpImageQueryLevels, level->type(), {image}));
                level = builder.select(is_level, level, module_.zero(level->type()));
            }
            size = builder.emit(spv::OpImageQuerySizeLod, type, {image, level});
        }
        Value inside = builder.compare(spv::OpULessThan, coordinates, size);
        inside = count_of(type) != 0 ? builder.emit(spv::OpAll, module_.boolean(), {inside}) : inside;
        return is_level != nullptr ? builder.apply(spv::OpLogicalAnd, inside, is_level) : inside;
    }

    Fault describe(Builder& builder, const Origin& origin, Value coordinates, Value level) {
        Values words = builder.split(builder.bitcast(module_.shaped(module_.u32(), coordinates->type()), coordinates));
        words.resize(3, module_.constant(0));
        words.push_back(level != nullptr ? builder.resize(module_.u32(), level) : module_.constant(0));
        const auto pair = [&](std::size_t first) {
            return builder.from_words(module_.u64(), words[first], words[first + 1]);
        };
        return {
            lowering_.faults.kind(ShaderFault::Kind::texel), origin.handle, pair(0), pair(2),
            origin.handle != nullptr ? nullptr : module_.constant(module_.u64(), parameters_.at(origin.variable) + 1)};
    }

    Values access(Builder& builder, const Instruction& operation, const Origin& origin, Value word) {
        const auto perform = [&] { return builder.access_through(repeat(builder, operation.at(0), word), operation); };
        const bool names_texel = operation.op == spv::OpImageFetch || operation.op == spv::OpImageRead ||
                                 operation.op == spv::OpImageWrite || is_atomic(operation);
        if (!names_texel || !lowering_.bounds) {
            return perform();
        }
        const Instruction& texel = is_atomic(operation) ? *operation.at(0) : operation;
        Value image = repeat(builder, texel.at(0), word);
        if (is_atomic(operation)) {
            image = builder.emit(spv::OpLoad, pointee_of(image->type()), {image});
            image->decorations = image->at(0)->decorations;
            std::erase_if(image->decorations,
                          [](const Decoration& each) { return each.kind != spv::DecorationNonUniform; });
        }
        Value coordinates = texel.at(1);
        Value level = nullptr;
        if (operation.op == spv::OpImageFetch) {
            level = operation.operands.size() > 3 ? operation.at(3) : module_.constant(0);
            if (operation.operands.size() > 4) {
                coordinates = builder.apply(spv::OpIAdd, coordinates, operation.at(4));
            }
        }
        return lowering_.faults.guard(builder, is_inside(builder, image, coordinates, level), perform,
                                      [&] { return describe(builder, origin, coordinates, level); });
    }

    Value rewrite(Builder& builder, const Instruction& operation) {
        Value image = operation.operands.empty() ? nullptr : operation.at(0);
        if (image == nullptr || !is_opaque(image->type()) || is_opaque(operation.type())) {
            return nullptr;
        }
        if (operation.op == spv::OpImageSampleImplicitLod || operation.op == spv::OpImageQueryLod) {
            refuse(operation.location,
                   "Sample and its level of detail are not available in a compute shader; use SampleLevel");
        }
        if (operation.op == spv::OpImageSampleExplicitLod && is_integer(operation.type())) {
            refuse(operation.location, "an integer texture cannot be sampled; use Load");
        }
        Origin origin = origin_of(image);
        Values results;
        if (origin.handle == nullptr) {
            results = access(builder, operation, origin, nullptr);
        } else {
            origin.handle = builder.resize(module_.u32(), origin.handle);
            const Slot slot = lowering_.faults.find_slot(builder, origin.handle, true);
            Value word = lowering_.has_wide_images ? slot.address : builder.resize(module_.u32(), slot.address);
            results = lowering_.faults.guard(
                builder, lowering_.bounds ? slot.is_allowed : nullptr,
                [&] { return access(builder, operation, origin, word); },
                [&] { return Fault{slot.fault, origin.handle}; });
        }
        return result_or_dropped(builder, results);
    }

    Module& module_;
    const Lowering& lowering_;
    std::map<Value, std::uint32_t> parameters_;
};

}  // namespace

void lower_textures(Module& module, const IdentifyImage& identify, const Lowering& lowering) {
    TextureLowering(module, lowering).run(identify);
}

}  // namespace ingot::ir
