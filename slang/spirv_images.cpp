#include "slang/spirv_images.hpp"

#include "support/failure.hpp"

#include <algorithm>
#include <set>

namespace ingot::spirv {
namespace {

// Positions among the words of an OpTypeImage.
constexpr std::size_t sampled_type_word = 1;
constexpr std::size_t usage_word = 6;
constexpr std::size_t format_word = 7;

bool is_image_variable(const Instruction& instruction) {
    return instruction.op == spv::OpVariable && instruction.words[2] == spv::StorageClassUniformConstant;
}

Id pointee_of(const Module& module, Id variable) { return module.get(module.get(variable).words[0]).words[2]; }

bool is_heap(const Module& module, Id variable) {
    return module.get(pointee_of(module, variable)).op == spv::OpTypeRuntimeArray;
}

/// Of the variable, or of its elements.
Instruction type_of(const Module& module, Id variable) {
    const Instruction& type = module.get(pointee_of(module, variable));
    return type.op == spv::OpTypeRuntimeArray ? module.get(type.words[1]) : type;
}

bool is_storage(const Instruction& type) { return type.op == spv::OpTypeImage && type.words[usage_word] == 2; }

bool is_integer(const Module& module, const Instruction& type) {
    return type.op == spv::OpTypeImage && module.get(type.words[sampled_type_word]).op == spv::OpTypeInt;
}

/// The variable behind each pointer to an image, and each image.
std::map<Id, Id> trace_images(const Module& module) {
    std::map<Id, Id> origins;
    for (const Instruction& instruction : module.globals) {
        if (is_image_variable(instruction)) {
            origins[instruction.words[1]] = instruction.words[1];
        }
    }
    for (const Instruction& instruction : module.functions) {
        const spv::Op op = instruction.op;
        if ((op == spv::OpLoad || op == spv::OpAccessChain || op == spv::OpCopyObject || op == spv::OpSampledImage) &&
            origins.contains(instruction.words[2])) {
            origins[instruction.words[1]] = origins[instruction.words[2]];
        }
    }
    return origins;
}

/// The IDs that a type is made of, where one can be an image's.
std::span<Id> inner_types(Instruction& type) {
    const std::span words(type.words);
    switch (type.op) {
        case spv::OpTypePointer: return words.subspan(2);
        case spv::OpTypeSampledImage:
        case spv::OpTypeArray:
        case spv::OpTypeRuntimeArray:
        case spv::OpTypeStruct:
        case spv::OpTypeFunction: return words.subspan(1);
        default: return {};
    }
}

/// Drops the formats that the shader declares or that Slang infers, and merges the types that are then the same.
void forget_formats(Module& module) {
    std::map<Id, Id> merged;
    const auto follow = [&](Id& id) {
        if (const auto known = merged.find(id); known != merged.end()) {
            id = known->second;
        }
    };
    for (Instruction& each : module.globals) {
        std::ranges::for_each(inner_types(each), follow);
        if (each.op == spv::OpTypeImage) {
            // There is one integer format, and atomics need it declared.
            each.words[format_word] =
                is_storage(each) && is_integer(module, each) ? spv::ImageFormatR32ui : spv::ImageFormatUnknown;
        }
        if (each.op == spv::OpTypeImage || each.op == spv::OpTypeSampledImage || each.op == spv::OpTypeFunction) {
            // This finds the first of its kind, which may be itself.
            const Id first = module.type(each.op, {each.words.begin() + 1, each.words.end()});
            if (first != each.words[0]) {
                merged[each.words[0]] = first;
                each.op = spv::OpNop;
            }
        }
    }
    for (auto* section : {&module.globals, &module.functions}) {
        for (Instruction& each : *section) {
            if (each.result_type() != 0) {
                follow(each.words[0]);
            }
            if (each.op == spv::OpFunction) {
                follow(each.words[3]);
            }
        }
    }
    std::erase_if(module.preamble,
                  [&](const Instruction& each) { return each.op == spv::OpName && merged.contains(each.words[0]); });
}

void set_format(Module& module, Id variable, spv::ImageFormat format) {
    Instruction type = type_of(module, variable);
    if (std::exchange(type.words[format_word], format) == format) {
        return;
    }
    const Id image = module.type(spv::OpTypeImage, {type.words.begin() + 1, type.words.end()});
    const Id pointer = module.type(spv::OpTypePointer, {spv::StorageClassUniformConstant, image});
    // It moves behind its new type.
    std::ranges::find_if(module.globals, [&](const Instruction& each) {
        return is_image_variable(each) && each.words[1] == variable;
    })->op = spv::OpNop;
    module.add_global({spv::OpVariable, {pointer, variable, spv::StorageClassUniformConstant}});
    std::map<Id, Id> origins = trace_images(module);
    for (Instruction& instruction : module.functions) {
        const bool passes =
            instruction.op == spv::OpFunctionCall || instruction.op == spv::OpPhi || instruction.op == spv::OpSelect;
        if (passes && std::ranges::any_of(instruction.words, [&](Id id) { return origins[id] == variable; })) {
            fail(ErrorCode::unsupported, "on Vulkan, the storage image \"{}\" cannot be chosen at run time",
                 module.name(variable));
        }
        if (origins[instruction.result()] == variable) {
            instruction.words[0] = image;
        }
    }
}

/// Requires what the reads and writes of storage images now need, and no more.
void declare_access(Module& module) {
    std::erase_if(module.preamble, [](const Instruction& each) {
        return each.op == spv::OpCapability && (each.words[0] == spv::CapabilityStorageImageReadWithoutFormat ||
                                                each.words[0] == spv::CapabilityStorageImageWriteWithoutFormat);
    });
    const std::map<Id, Id> origins = trace_images(module);
    for (const Instruction& instruction : module.functions) {
        const bool reads = instruction.op == spv::OpImageRead;
        if (reads || instruction.op == spv::OpImageWrite) {
            const auto origin = origins.find(instruction.words[reads ? 2 : 0]);
            if (origin == origins.end() ||
                type_of(module, origin->second).words[format_word] == spv::ImageFormatUnknown) {
                module.require(reads ? spv::CapabilityStorageImageReadWithoutFormat
                                     : spv::CapabilityStorageImageWriteWithoutFormat);
            }
        }
    }
}

void decorate(Module& module, Id variable, std::uint32_t set, std::uint32_t binding) {
    for (Instruction& each : module.annotations) {
        if (each.op == spv::OpDecorate && each.words[0] == variable &&
            (each.words[1] == spv::DecorationDescriptorSet || each.words[1] == spv::DecorationBinding)) {
            each.words[2] = each.words[1] == spv::DecorationBinding ? binding : set;
        }
    }
}

/// Each thread may reach another image of the heap.
void mark_non_uniform(Module& module, Id heap, const std::map<Id, Id>& origins) {
    module.require(spv::CapabilityShaderNonUniform);
    module.require(is_storage(type_of(module, heap)) ? spv::CapabilityStorageImageArrayNonUniformIndexing
                                                     : spv::CapabilitySampledImageArrayNonUniformIndexing);
    for (const auto& [id, origin] : origins) {
        if (origin == heap && id != heap && !module.decoration(id, spv::DecorationNonUniform)) {
            module.annotations.push_back({spv::OpDecorate, {id, spv::DecorationNonUniform}});
        }
    }
}

/// The storage images that the code reads. Throws for sampling that a compute shader cannot do.
std::set<Id> check_uses(const Module& module, const std::map<Id, Id>& origins) {
    std::set<Id> loaded;
    for (const Instruction& instruction : module.functions) {
        if (instruction.op == spv::OpImageSampleImplicitLod) {
            fail(ErrorCode::unsupported, "Sample is not available in a compute shader; use SampleLevel");
        }
        const bool samples = instruction.op == spv::OpImageSampleExplicitLod;
        const auto origin =
            samples || instruction.op == spv::OpImageRead ? origins.find(instruction.words[2]) : origins.end();
        if (origin != origins.end() && !samples) {
            loaded.insert(origin->second);
        } else if (origin != origins.end() && is_integer(module, type_of(module, origin->second))) {
            fail(ErrorCode::unsupported, "an integer texture cannot be sampled; use Load");
        }
    }
    return loaded;
}

}  // namespace

std::vector<ImageVariable> bind_images(Module& module) {
    forget_formats(module);
    const std::map<Id, Id> origins = trace_images(module);
    const std::set<Id> loaded = check_uses(module, origins);
    std::vector<ImageVariable> bound;
    for (const auto& [id, origin] : origins) {
        if (id != origin) {
            continue;
        }
        if (is_heap(module, id)) {
            decorate(module, id, 1, is_storage(type_of(module, id)) ? 1 : 0);
            mark_non_uniform(module, id, origins);
            continue;
        }
        decorate(module, id, 0, static_cast<std::uint32_t>(bound.size()));
        bound.push_back({id, module.name(id), loaded.contains(id)});
    }
    declare_access(module);
    return bound;
}

void declare_formats(Module& module, std::span<const spv::ImageFormat> formats) {
    for (const auto& [id, origin] : trace_images(module)) {
        if (id == origin && !is_heap(module, id)) {
            const spv::ImageFormat format = formats[module.decoration(id, spv::DecorationBinding).value_or(0)];
            if (format != spv::ImageFormatUnknown) {
                set_format(module, id, format);
            }
            if (format == spv::ImageFormatR8 || format == spv::ImageFormatRg8 || format == spv::ImageFormatR16f) {
                module.require(spv::CapabilityStorageImageExtendedFormats);
            }
        }
    }
    declare_access(module);
}

}  // namespace ingot::spirv
