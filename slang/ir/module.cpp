#include "slang/ir/module.hpp"

#include "support/failure.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>

namespace ingot::ir {
namespace {

std::vector<std::uint64_t> key_of(spv::Op op, Type type, const Operands& operands) {
    std::vector<std::uint64_t> key{op, std::bit_cast<std::uintptr_t>(current(type))};
    for (const Operand& each : operands) {
        key.push_back(each.value != nullptr ? std::bit_cast<std::uintptr_t>(current(each.value)) : each.literal);
    }
    return key;
}

/// Whether it lives outside every function, and is not one.
bool is_global(const Instruction& value) {
    const std::string_view name = spv::OpToString(value.op);
    if (value.op == spv::OpVariable) {
        return value.literal(0) != spv::StorageClassFunction;
    }
    return name.starts_with("OpType") || name.starts_with("OpConstant") || name.starts_with("OpSpecConstant") ||
           value.op == spv::OpUndef || value.op == spv::OpString || value.op == spv::OpExtInstImport;
}

}  // namespace

Value current(Value value) {
    while (value != nullptr && value->replacement != nullptr) {
        value = value->replacement;
    }
    return value;
}

Values Instruction::values(std::size_t first) const {
    Values found;
    for (std::size_t i = first; i < operands.size(); ++i) {
        if (operands[i].value != nullptr) {
            found.push_back(at(i));
        }
    }
    return found;
}

std::optional<std::uint32_t> Instruction::decoration(spv::Decoration kind, std::uint32_t member) const {
    for (const Decoration& each : decorations) {
        if (each.kind == kind && each.member == member) {
            return each.words.empty() ? 0 : each.words[0];
        }
    }
    return std::nullopt;
}

void Instruction::decorate(Decoration decoration) {
    std::erase_if(decorations, [&](const Decoration& each) {
        return each.kind == decoration.kind && each.member == decoration.member;
    });
    decorations.push_back(std::move(decoration));
}

void Instruction::undecorate(spv::Decoration kind) {
    std::erase_if(decorations, [&](const Decoration& each) { return each.kind == kind; });
}

Value Module::make(spv::Op op, Type type, Operands operands) {
    return &instructions_.emplace_back(Instruction{op, type, std::move(operands)});
}

Value Module::shared(spv::Op op, Type type, const Operands& operands) {
    Value& known = shared_[key_of(op, type, operands)];
    if (known == nullptr || known->replacement != nullptr) {
        known = make(op, type, operands);
    }
    return known;
}

void Module::share(Value value) {
    if (value->op == spv::OpExtInstImport && value->name == "GLSL.std.450") {
        standard_functions_ = value;
    } else if (const auto builtin = value->decoration(spv::DecorationBuiltIn);
               builtin && value->op == spv::OpVariable) {
        Value known = inputs_.emplace(static_cast<spv::BuiltIn>(*builtin), value).first->second;
        value->replacement = known != value && known->type() == value->type() ? known : nullptr;
    } else if (value->decorations.empty() && value->name.empty() && value->op != spv::OpTypeStruct &&
               value->op != spv::OpVariable && is_global(*value)) {
        Value known = shared_.try_emplace(key_of(value->op, value->result_type, value->operands), value).first->second;
        value->replacement = current(known) == value ? nullptr : known;
    }
}

Type Module::vector(Type scalar, std::uint32_t count) {
    return count == 1 ? scalar : shared(spv::OpTypeVector, nullptr, {scalar, count});
}

Type Module::shaped(Type scalar, Type shape) { return vector(scalar, std::max(count_of(shape), 1U)); }

Type Module::block_of(Type member) {
    Type block = make(spv::OpTypeStruct, nullptr, {member});
    block->decorations = {{spv::DecorationBlock}, {spv::DecorationOffset, {0}, 0}};
    return block;
}

Value Module::constant(Type type, std::uint64_t bits) {
    if (type->op == spv::OpTypeVector) {
        return shared(spv::OpConstantComposite, type, Operands(count_of(type), constant(part_of(type), bits)));
    }
    if (type->op == spv::OpTypeBool) {
        return shared(bits != 0 ? spv::OpConstantTrue : spv::OpConstantFalse, type, {});
    }
    const std::uint32_t unused = 64 - width_of(type);
    if (unused == 0) {
        return shared(spv::OpConstant, type, {bits, bits >> 32});
    }
    bits <<= unused;
    return shared(
        spv::OpConstant, type,
        {is_signed(type) ? static_cast<std::uint64_t>(static_cast<std::int64_t>(bits) >> unused) : bits >> unused});
}

Value Module::real_constant(Type type, double number) {
    const auto single = std::bit_cast<std::uint32_t>(static_cast<float>(number));
    switch (width_of(type)) {
        case 64: return constant(type, std::bit_cast<std::uint64_t>(number));
        case 32: return constant(type, single);
        default:
            return constant(type,
                            number == 0 ? 0 : (single >> 16 & 0x8000) | ((single & 0x7fffffff) - 0x38000000) >> 13);
    }
}

Value Module::zero(Type type) {
    const bool is_simple = type->op == spv::OpTypeVector || type->op == spv::OpTypeInt ||
                           type->op == spv::OpTypeFloat || type->op == spv::OpTypeBool;
    return is_simple ? constant(type, 0) : shared(spv::OpConstantNull, type, {});
}

Value Module::standard_functions() {
    if (standard_functions_ == nullptr) {
        standard_functions_ = make(spv::OpExtInstImport);
        standard_functions_->name = "GLSL.std.450";
    }
    return standard_functions_;
}

Value Module::input(spv::BuiltIn builtin, Type type) {
    Value& variable = inputs_[builtin];
    if (variable == nullptr) {
        variable = make(spv::OpVariable, pointer(spv::StorageClassInput, type), {spv::StorageClassInput});
        variable->decorate({spv::DecorationBuiltIn, {builtin}});
    }
    return variable;
}

Value Module::add_function(std::string name, Type result, const std::vector<Type>& parameters) {
    Operands signature{result};
    signature.insert(signature.end(), parameters.begin(), parameters.end());
    Value function = make(spv::OpFunction, result,
                          {spv::FunctionControlDontInlineMask, shared(spv::OpTypeFunction, nullptr, signature)});
    function->name = std::move(name);
    for (Type parameter : parameters) {
        function->children.push_back(make(spv::OpFunctionParameter, parameter));
    }
    function->children.push_back(make(spv::OpLabel));
    return function;
}

Values Module::functions() const {
    Values order;
    std::unordered_set<Value> seen{entry};
    const auto visit = [&](const auto& self, Value function) -> void {
        for (Block block : function->children) {
            for (Value operation : block->children) {
                for (const Operand& operand : operation->operands) {
                    Value callee = current(operand.value);
                    if (callee != nullptr && callee->op == spv::OpFunction && seen.insert(callee).second) {
                        self(self, callee);
                    }
                }
            }
        }
        order.push_back(function);
    };
    visit(visit, entry);
    return order;
}

void Module::for_each(const std::function<void(Instruction&)>& visit) const {
    for (Value function : functions()) {
        for (Block block : function->children) {
            for (Value operation : block->children) {
                visit(*operation);
            }
        }
    }
}

Values Module::globals() const {
    Values order;
    Values recursive;
    std::unordered_set<Value> seen;
    const auto visit_parts = [&](const auto& self, const Instruction& user) -> void {
        const auto visit = [&](Value value) {
            if (value == nullptr || !is_global(*value) || !seen.insert(value).second) {
                return;
            }
            if (is_recursive(value)) {
                recursive.push_back(value);
            } else {
                self(self, *value);
                order.push_back(value);
            }
        };
        visit(user.type());
        for (const Operand& operand : user.operands) {
            visit(current(operand.value));
        }
    };
    const auto add = [&](const Instruction& user) {
        visit_parts(visit_parts, user);
        while (!recursive.empty()) {
            Type pointer = recursive.back();
            recursive.pop_back();
            visit_parts(visit_parts, *pointer);
            order.push_back(pointer);
        }
    };
    for (Value mode : modes) {
        add(*mode);
    }
    for (Value function : functions()) {
        add(*function);
    }
    for_each(add);
    // A type may hold a pointer that is only declared so far, but a constant or a variable may not be of one.
    Values sorted;
    std::unordered_set<Value> waits;
    for (Value value : order) {
        const auto needs_later = [&](Value part) { return waits.contains(part); };
        if (value->op == spv::OpConstantNull || value->op == spv::OpUndef || value->op == spv::OpVariable ||
            std::ranges::any_of(value->values(), needs_later)) {
            waits.insert(value);
        } else {
            sorted.push_back(value);
        }
    }
    std::ranges::copy_if(order, std::back_inserter(sorted), [&](Value value) { return waits.contains(value); });
    return sorted;
}

Values blocks_of(Value function) {
    return {std::ranges::find(function->children, spv::OpLabel, &Instruction::op), function->children.end()};
}

Value merge_of(Block block) {
    Value before = block->children.size() > 1 ? *(block->children.end() - 2) : nullptr;
    return before != nullptr && (before->op == spv::OpSelectionMerge || before->op == spv::OpLoopMerge) ? before
                                                                                                        : nullptr;
}

Values successors_of(Block block) {
    Values targets;
    std::unordered_set<Block> seen;
    for (Value operand : block->children.back()->values()) {
        if (operand->op == spv::OpLabel && seen.insert(operand).second) {
            targets.push_back(operand);
        }
    }
    return targets;
}

std::unordered_map<Value, Values> find_uses(const Module& module) {
    std::unordered_map<Value, Values> uses;
    module.for_each([&](Instruction& user) {
        for (Value operand : user.values()) {
            uses[operand].push_back(&user);
        }
    });
    return uses;
}

bool is_recursive(Type pointer) {
    if (pointer->op != spv::OpTypePointer || storage_of(pointer) != spv::StorageClassPhysicalStorageBuffer ||
        pointee_of(pointer)->op != spv::OpTypeStruct) {
        return false;
    }
    std::unordered_set<Type> seen;
    for (Values open{pointee_of(pointer)}; !open.empty();) {
        Type type = open.back();
        open.pop_back();
        for (Type part : type->values()) {
            if (seen.insert(part).second) {
                open.push_back(part);
            }
        }
    }
    return seen.contains(pointer);
}

std::optional<std::uint64_t> bits_of(Value value) {
    switch (value->op) {
        case spv::OpConstantTrue: return 1;
        case spv::OpConstantFalse:
        case spv::OpConstantNull: return 0;
        case spv::OpConstant: {
            const std::uint64_t high = value->operands.size() > 1 ? value->literal(1) : 0;
            return (high << 32 | value->literal(0)) & UINT64_MAX >> (64 - width_of(value->type()));
        }
        case spv::OpConstantComposite: {
            const auto is_alike = [&](Value part) { return part == value->at(0); };
            return value->type()->op == spv::OpTypeVector && std::ranges::all_of(value->values(), is_alike)
                       ? bits_of(value->at(0))
                       : std::nullopt;
        }
        default: return std::nullopt;
    }
}

std::uint32_t count_of(Type type) {
    switch (type->op) {
        case spv::OpTypeVector:
        case spv::OpTypeMatrix: return type->literal(1);
        case spv::OpTypeArray: return static_cast<std::uint32_t>(bits_of(type->at(1)).value_or(0));
        case spv::OpTypeStruct: return static_cast<std::uint32_t>(type->operands.size());
        default: return 0;
    }
}

Type part_of(Type type, std::uint32_t index) { return type->at(type->op == spv::OpTypeStruct ? index : 0); }

Type scalar_of(Type type) {
    while (type->op == spv::OpTypeVector || type->op == spv::OpTypeMatrix ||
           type->op == spv::OpTypeCooperativeMatrixKHR) {
        type = type->at(0);
    }
    return type;
}

std::uint32_t width_of(Type type) {
    type = scalar_of(type);
    return type->op == spv::OpTypeInt || type->op == spv::OpTypeFloat ? type->literal(0)
           : type->op == spv::OpTypePointer                           ? 64
                                                                      : 0;
}

bool is_integer(Type type) { return scalar_of(type)->op == spv::OpTypeInt; }

bool is_signed(Type type) { return is_integer(type) && scalar_of(type)->literal(1) != 0; }

bool is_float(Type type) { return scalar_of(type)->op == spv::OpTypeFloat; }

bool is_access_chain(const Instruction& instruction) {
    return instruction.op == spv::OpAccessChain || instruction.op == spv::OpInBoundsAccessChain ||
           instruction.op == spv::OpPtrAccessChain;
}

bool is_atomic(const Instruction& instruction) {
    return std::string_view(spv::OpToString(instruction.op)).starts_with("OpAtomic");
}

GLSLstd450 standard_function(const Instruction& instruction) {
    return instruction.op == spv::OpExtInst && instruction.at(0)->name == "GLSL.std.450"
               ? static_cast<GLSLstd450>(instruction.literal(1))
               : GLSLstd450Bad;
}

void refuse(const Location& location, std::string_view what, ErrorCode code) {
    if (location.file == nullptr) {
        fail(code, "{}", what);
    }
    fail(code, "{}:{}: {}", location.file->name, location.line, what);
}

}  // namespace ingot::ir
