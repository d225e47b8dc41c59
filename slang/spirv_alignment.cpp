#include "slang/spirv_alignment.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot::spirv {
namespace {

/// The size of the largest scalar in the type, which scalar layout aligns it to.
std::uint32_t natural_alignment(const Module& module, Id id) {
    const Instruction& type = module.get(id);
    switch (type.op) {
        case spv::OpTypeInt:
        case spv::OpTypeFloat: return type.words[1] / 8;
        case spv::OpTypePointer: return 8;
        case spv::OpTypeVector:
        case spv::OpTypeMatrix:
        case spv::OpTypeArray:
        case spv::OpTypeRuntimeArray: return natural_alignment(module, type.words[1]);
        default: break;
    }
    std::uint32_t alignment = 1;
    for (const Id member : std::span(type.words).subspan(1)) {
        alignment = std::max(alignment, natural_alignment(module, member));
    }
    return alignment;
}

/// What is left of `alignment` after indexing into the type `id`.
std::uint32_t follow(const Module& module, Id id, std::span<const Id> indices, std::uint32_t alignment) {
    for (const Id index : indices) {
        const Instruction& type = module.get(id);
        if (type.op == spv::OpTypeStruct) {
            const std::uint32_t member = module.get(index).words[2];
            alignment = common_alignment(alignment, module.member_offset(id, member));
            id = type.words[member + 1];
        } else if (const auto stride = module.decoration(id, spv::DecorationArrayStride)) {
            alignment = common_alignment(alignment, *stride);
            id = type.words[1];
        } else {
            return 1;
        }
    }
    return alignment;
}

/// `operands` is where the instruction's optional memory operands start.
void set_alignment(Instruction& instruction, std::size_t operands, std::uint32_t alignment) {
    std::vector<std::uint32_t>& words = instruction.words;
    words.resize(std::max(words.size(), operands + 1));
    if ((words[operands] & spv::MemoryAccessAlignedMask) == 0) {
        words[operands] |= spv::MemoryAccessAlignedMask;
        words.insert(words.begin() + static_cast<std::ptrdiff_t>(operands) + 1, alignment);
    }
}

}  // namespace

void declare_physical_accesses(Module& module, const std::set<Id>& pointer_types,
                               std::unordered_map<Id, std::uint32_t> alignments) {
    std::unordered_map<Id, Id> pointees;
    const auto align = [&](Instruction& instruction, std::size_t pointer, std::size_t operands, bool natural) {
        if (const auto pointee = pointees.find(instruction.words[pointer]); pointee != pointees.end()) {
            const std::uint32_t known = natural ? 1 : alignments[pointee->first];
            set_alignment(instruction, operands, std::max(known, natural_alignment(module, pointee->second)));
        }
    };
    for (Instruction& instruction : module.functions) {
        const std::vector<std::uint32_t>& words = instruction.words;
        const Id type = instruction.result_type();
        if (pointer_types.contains(type)) {
            pointees[words[1]] = module.get(type).words[2];
            if (instruction.op == spv::OpFunctionParameter) {
                module.annotations.push_back({spv::OpDecorate, {words[1], spv::DecorationAliased}});
            } else if (is_access_chain(instruction) && alignments[words[2]] != 0) {
                alignments[words[1]] =
                    follow(module, pointees[words[2]], std::span(words).subspan(3), alignments[words[2]]);
            }
        } else if (instruction.op == spv::OpVariable && pointer_types.contains(module.get(type).words[2])) {
            module.annotations.push_back({spv::OpDecorate, {words[1], spv::DecorationAliasedPointer}});
        }
        if (instruction.op == spv::OpLoad) {
            align(instruction, 2, 3, false);
        } else if (instruction.op == spv::OpStore) {
            align(instruction, 0, 2, false);
        } else if (instruction.op == spv::OpCopyMemory) {
            align(instruction, 0, 2, true);
            align(instruction, 1, 2, true);
        }
    }
}

}  // namespace ingot::spirv
