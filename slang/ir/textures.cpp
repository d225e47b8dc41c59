// Set 0 gets the bound textures and samplers, and set 1 is the device's heap, with sampled images at binding 0, storage
// images at binding 1, and every possible sampler at binding 2. A handle is looked up, and each access is guarded:
//
//     heap[handle].Load(at)   ->  slot = slots[handle];  slot is live && at < size ? heap[slot.word].Load(at) : 0
//
// Images lose the formats that they declare, so that they take any texture. Only an atomic needs the format declared.
#include "slang/ir/images.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

class TextureLowering {
public:
    TextureLowering(Module& module, const ImageParameters& parameters, const Lowering& lowering)
        : module_(module), parameters_(parameters), lowering_(lowering) {}

    void run() {
        module_.for_each([&](const Instruction& operation) {
            if (uses_image(operation) && (operation.op == spv::OpImageRead || is_atomic(operation))) {
                (is_atomic(operation) ? used_atomically_ : read_).insert(origin_of(operation.at(0)).variable);
            }
        });
        rewrite_all(module_, [&](Builder& builder, Instruction& operation) { return rewrite(builder, operation); });
    }

private:
    Type final_type(Type type, bool is_atomic) {
        Operands operands = type->operands;
        if (type->op == spv::OpTypeImage) {
            Type texel = type->at(0);
            constexpr std::size_t depth_operand = 2;
            operands[depth_operand] = 0;
            operands[image_format_operand] = !is_atomic         ? spv::ImageFormatUnknown
                                             : is_float(texel)  ? spv::ImageFormatR32f
                                             : is_signed(texel) ? spv::ImageFormatR32i
                                                                : spv::ImageFormatR32ui;
        }
        return module_.shared(type->op, nullptr, operands);
    }

    /// The variable with its final type and binding.
    Value bind(Value variable, Type type) {
        Value& bound = bound_[{variable, type}];
        if (bound == nullptr) {
            const auto parameter = parameters_.find(variable);
            const bool in_heap = parameter == parameters_.end();
            bound = image_variable(module_, in_heap ? module_.shared(spv::OpTypeRuntimeArray, nullptr, {type}) : type,
                                   *variable);
            const std::uint32_t binding =
                !in_heap ? lowering_.arguments.add_image(parameter->second.position, read_.contains(variable))
                : type->op == spv::OpTypeSampler ? 2
                : is_storage_image(type)         ? 1
                                                 : 0;
            bound->decorate({spv::DecorationDescriptorSet, {in_heap ? 1U : 0U}});
            bound->decorate({spv::DecorationBinding, {binding}});
        }
        return bound;
    }

    static Value varying(Value value, bool varies) {
        if (varies) {
            value->decorate({spv::DecorationNonUniform});
        }
        return value;
    }

    /// Loads an image or sampler again where it is used: SPIR-V wants that in the same block. `word` is its place in
    /// the heap.
    Value reload(Builder& builder, Value loaded, Value word, bool for_atomic = false) {
        Value variable = origin_of(loaded).variable;
        Type type = final_type(loaded->type(), word != nullptr ? for_atomic : used_atomically_.contains(variable));
        Value image = load_image(builder, type, {bind(variable, type), word});
        varying(image->at(0), word != nullptr);
        return varying(image, word != nullptr);
    }

    /// Vulkan's heap has a sampler for each value of the ten bits that matter, as backend/vulkan/descriptors.cpp says.
    Value place_of_sampler(Builder& builder, Value packed) const {
        if (packed == nullptr || lowering_.has_wide_images) {
            return packed;
        }
        Value place = module_.constant(0);
        for (const auto& [shift, bits] : {std::pair{0U, 1U}, std::pair{1U, 2U}, std::pair{2U, 0x3fcU}}) {
            Value moved = builder.apply_constant(spv::OpShiftRightLogical, packed, shift);
            place = builder.apply(spv::OpBitwiseOr, place, builder.apply_constant(spv::OpBitwiseAnd, moved, bits));
        }
        return place;
    }

    /// The same for whatever an operation goes through.
    Value repeat(Builder& builder, Value value, Value word) {
        if (value->op == spv::OpImageTexelPointer) {
            Value pointer = reload(builder, value->at(0), word, true)->at(0);
            return varying(builder.emit(value->op, value->type(), {pointer, value->at(1), value->at(2)}),
                           word != nullptr);
        }
        if (value->op != spv::OpSampledImage) {
            return reload(builder, value, word);
        }
        Value place = place_of_sampler(builder, origin_of(value->at(1)).index);
        Value image = reload(builder, value->at(0), word);
        Value sampler = reload(builder, value->at(1), place);
        Type type = module_.shared(spv::OpTypeSampledImage, nullptr, {image->type()});
        return varying(builder.emit(value->op, type, {image, sampler}), word != nullptr || place != nullptr);
    }

    /// Lavapipe measures the first lane's level for all lanes, so only level zero is asked about.
    Value size_of_level(Builder& builder, Type type, Value image, Value level) {
        Value first = builder.emit(spv::OpImageQuerySizeLod, type, {image, module_.constant(0)});
        if (bits_of(level) == 0) {
            return first;
        }
        Value halvings = builder.call(GLSLstd450UMin, {builder.resize(module_.u32(), level), module_.constant(31)});
        Values size = builder.split(first);
        for (Value& length : std::span(size).first(size.size() - (is_layered(image->type()) ? 1 : 0))) {
            length = builder.call(GLSLstd450UMax, {builder.apply(spv::OpShiftRightLogical, length, halvings),
                                                   module_.constant(length->type(), 1)});
        }
        return builder.join(type, size);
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
            size = size_of_level(builder, type, image, level);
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
        return {lowering_.faults.kind(ShaderFault::Kind::texel), origin.index, pair(0), pair(2),
                origin.index != nullptr
                    ? nullptr
                    : module_.constant(module_.u64(), parameters_.at(origin.variable).position + 1)};
    }

    Values access(Builder& builder, const Instruction& operation, const Origin& origin, Value word) {
        const auto perform = [&] { return builder.access_through(repeat(builder, operation.at(0), word), operation); };
        if (operation.op == spv::OpImageQuerySizeLod) {
            return {size_of_level(builder, operation.type(), reload(builder, operation.at(0), word), operation.at(1))};
        }
        const bool names_texel = operation.op == spv::OpImageFetch || operation.op == spv::OpImageRead ||
                                 operation.op == spv::OpImageWrite || is_atomic(operation);
        if (!names_texel || !lowering_.bounds) {
            return perform();
        }
        const Instruction& texel = is_atomic(operation) ? *operation.at(0) : operation;
        Value image = reload(builder, texel.at(0), word, is_atomic(operation));
        Value level = operation.op == spv::OpImageFetch ? operation.at(3) : nullptr;
        return lowering_.faults.guard(builder, is_inside(builder, image, texel.at(1), level), perform,
                                      [&] { return describe(builder, origin, texel.at(1), level); });
    }

    Value rewrite(Builder& builder, const Instruction& operation) {
        if (!uses_image(operation)) {
            return nullptr;
        }
        const Origin origin = origin_of(operation.at(0));
        if (origin.index == nullptr) {
            return result_or_dropped(builder, access(builder, operation, origin, nullptr));
        }
        const Slot slot = lowering_.faults.find_slot(builder, origin.index, true);
        Value word = lowering_.has_wide_images ? slot.address : builder.resize(module_.u32(), slot.address);
        return result_or_dropped(builder, lowering_.faults.guard(
                                              builder, lowering_.bounds ? slot.is_allowed : nullptr,
                                              [&] { return access(builder, operation, origin, word); },
                                              [&] { return Fault{slot.fault, origin.index}; }));
    }

    Module& module_;
    const ImageParameters& parameters_;
    const Lowering& lowering_;
    std::set<Value> read_;
    std::set<Value> used_atomically_;
    std::map<std::pair<Value, Type>, Value> bound_;
};

}  // namespace

std::set<std::uint32_t> images_with_atomics(const Module& module, const ImageParameters& parameters) {
    std::set<std::uint32_t> found;
    module.for_each([&](const Instruction& operation) {
        const auto image = operation.op == spv::OpImageTexelPointer
                               ? parameters.find(origin_of(operation.at(0)).variable)
                               : parameters.end();
        if (image != parameters.end() && image->second.channels == 0) {
            found.insert(image->second.position);
        }
    });
    return found;
}

void lower_textures(Module& module, const ImageParameters& parameters, const Lowering& lowering) {
    TextureLowering(module, parameters, lowering).run();
}

}  // namespace ingot::ir
