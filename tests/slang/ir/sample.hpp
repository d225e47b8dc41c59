#pragma once

/// A module that a test builds by hand, to run one pass on.

#include "slang/ir/binary.hpp"
#include "slang/ir/passes.hpp"
#include "tests/support/harness.hpp"

#include <fmt/format.h>

namespace ingot::test::pass_test {

using namespace ir;
using ir::Block;
using ir::Faults;
using ir::Resource;
using ir::Value;

/// An expression as text, such as "IAdd(x, 1)".
inline std::string show(Value value) {
    value = current(value);
    if (const auto bits = bits_of(value); bits || !value->name.empty()) {
        return bits ? std::to_string(*bits) : value->name;
    }
    const GLSLstd450 function = standard_function(*value);
    std::vector<std::string> operands;
    for (Value operand : value->values(function != GLSLstd450Bad ? 2 : 0)) {
        operands.push_back(operand->op == spv::OpLabel ? "block" : show(operand));
    }
    return fmt::format("{}({})", function != GLSLstd450Bad ? function_name(function) : spv::OpToString(value->op) + 2,
                       fmt::join(operands, ", "));
}

/// An entry point that is being built.
struct Sample {
    Sample() { module.entry = function; }

    /// A value that no pass knows anything of.
    Value unknown(const char* name, Type type) {
        Value value = module.make(spv::OpUndef, type);
        value->name = name;
        return value;
    }
    Value variable(spv::StorageClass storage, Type type) {
        return module.make(spv::OpVariable, module.pointer(storage, type), {storage});
    }
    void keep(Value value) {
        builder.emit(spv::OpStore, nullptr, {variable(spv::StorageClassPrivate, value->type()), value});
    }
    Module& finished() {
        builder.emit(spv::OpReturn, nullptr, {});
        return module;
    }
    Values all(spv::Op op) const {
        Values found;
        module.for_each([&](Instruction& each) { found.insert(found.end(), each.op == op ? 1 : 0, &each); });
        return found;
    }
    Value buffer(Type element, std::uint32_t stride) {
        Type array = module.make(spv::OpTypeRuntimeArray, nullptr, {element});
        array->decorate({spv::DecorationArrayStride, {stride}});
        return variable(spv::StorageClassStorageBuffer, module.block_of(array));
    }
    Value element(Value from, const Values& indices) {
        Operands operands{from, module.constant(0)};
        operands.insert(operands.end(), indices.begin(), indices.end());
        return builder.emit(spv::OpAccessChain, module.pointer(spv::StorageClassStorageBuffer, word), operands);
    }
    Block label() { return module.make(spv::OpLabel); }
    void jump(Block to) { builder.emit(spv::OpBranch, nullptr, {to}); }
    void branch(Value condition, Block yes, Block no, Block join) {
        builder.emit(spv::OpSelectionMerge, nullptr, {join, 0});
        builder.emit(spv::OpBranchConditional, nullptr, {condition, yes, no});
    }

    Module module;
    Value function = module.add_function("", module.void_type(), {});
    Builder builder{module, function};
    Type word = module.u32();
    Type real = module.real(32);
    Value x = unknown("x", word);
    Value y = unknown("y", word);
    Arguments arguments{module, {}};
    Faults faults{module, arguments, false};
    Lowering lowering{arguments, faults};
};

}  // namespace ingot::test::pass_test
