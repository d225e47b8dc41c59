#include "slang/spirv_portability.hpp"

#include <utility>

namespace ingot::spirv {
namespace {

/// Makes `result`, of type `to`, from `value`, of type `from`.
void convert(Module& module, Id result, Id to, Id value, Id from) {
    const Instruction& target = module.get(to);
    const Instruction& source = module.get(from);
    const bool is_array = target.op == spv::OpTypeArray;
    const std::size_t count = is_array ? module.get(target.words[2]).words[2] : target.words.size() - 1;
    Instruction construct{spv::OpCompositeConstruct, {to, result}};
    for (std::uint32_t i = 0; i < count; ++i) {
        const Id part_to = target.words[is_array ? 1 : i + 1];
        const Id part_from = source.words[is_array ? 1 : i + 1];
        Id part = module.new_id();
        module.functions.push_back({spv::OpCompositeExtract, {part_from, part, value, i}});
        if (part_to != part_from) {
            const Id converted = module.new_id();
            convert(module, converted, part_to, std::exchange(part, converted), part_from);
        }
        construct.words.push_back(part);
    }
    module.functions.push_back(std::move(construct));
}

}  // namespace

void expand_logical_copies(Module& module) {
    std::unordered_map<Id, Id> types;
    for (const auto* section : {&module.globals, &module.functions}) {
        for (const Instruction& instruction : *section) {
            types[instruction.result()] = instruction.result_type();
        }
    }
    for (Instruction& instruction : std::exchange(module.functions, {})) {
        if (const auto& words = instruction.words; instruction.op == spv::OpCopyLogical) {
            convert(module, words[1], words[0], words[2], types.at(words[2]));
        } else {
            module.functions.push_back(std::move(instruction));
        }
    }
}

void forbid_contraction(Module& module) {
    for (const Instruction& instruction : module.functions) {
        const spv::Op op = instruction.op;
        const bool is_arithmetic = op == spv::OpFAdd || op == spv::OpFSub || op == spv::OpFMul || op == spv::OpFDiv ||
                                   (op >= spv::OpVectorTimesScalar && op <= spv::OpDot);
        if (is_arithmetic && !module.decoration(instruction.result(), spv::DecorationNoContraction)) {
            module.annotations.push_back({spv::OpDecorate, {instruction.result(), spv::DecorationNoContraction}});
        }
    }
}

}  // namespace ingot::spirv
