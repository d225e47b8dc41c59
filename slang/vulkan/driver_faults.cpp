// Forms that a driver's optimiser gets wrong are hidden from it. `zero` is known only at run time. For NVIDIA's driver:
//
//     half(x)      ->  its bits ^ zero, since float(half(x)) would become x
//     -n, abs(n)   ->  zero - n, since the result is taken never to wrap
//     n & 1        ->  n & (1 | zero), since a load may be narrowed to a byte whose other bits then count
//     int64_t(x)   ->  int64_t(x) >> zero, since it would saturate at 32 bits if its high word had no use
//     min(m, n)    ->  min(m, n) ^ zero for 16 bits, since a test of the result would read the whole register
//     n << 8       ->  (n << 8) ^ zero for 16 bits, since one of two joins of the same bytes would be dropped
//     m / n        ->  a branch for 64 bits, since the next division would overwrite the quotient
//     1.5 + 2.5    ->  4.0, since the driver's own sum of constants can round the wrong way
//     table[i]     ->  a load of each element of a vector, since a wide load of a constant can crash the driver
//
// Lavapipe loads from an address that all lanes share even in a branch that none takes, so there each address differs.
// When a lane has left a loop, the rounds of the other lanes also overwrite what it loaded there, unless the value has
// passed through a phi. So a load whose value outlives its loop gets a branch of its own:
//
//     do { x = a[i]; } while (c);  use(x)   ->  do { x = zero == 0 ? a[i] : 0; } while (c);  use(x)
//
// Debian 12's lavapipe also compares a widened integer with a constant as if it had no sign:
//
//     int64_t(n)   ->  int64_t(n) ^ zero
#include "slang/ir/structure.hpp"
#include "slang/vulkan/finish.hpp"

#include <algorithm>
#include <bit>

namespace ingot::vulkan_code {
namespace {

using ir::Builder;
using ir::Instruction;
using ir::Type;
using ir::Value;
using ir::Values;

/// No group has a number as high as the count of groups.
Value hidden_zero(Builder& builder, Type type) {
    ir::Module& module = builder.module;
    const auto first = [&](spv::BuiltIn input) {
        return builder.extract(builder.load_input(input, module.vector(module.u32(), 3)), 0);
    };
    Value group = first(spv::BuiltInWorkgroupId);
    Value zero = builder.select(builder.compare(spv::OpIEqual, group, first(spv::BuiltInNumWorkgroups)), group,
                                module.constant(0));
    return builder.splat(type, builder.resize(scalar_of(type), zero));
}

Value repeated(Builder& builder, const Instruction& operation) {
    Value copy = builder.emit(operation.op, operation.type(), operation.operands);
    copy->decorations = operation.decorations;
    return copy;
}

Value hidden(Builder& builder, Value integer) {
    return builder.apply(spv::OpBitwiseXor, integer, hidden_zero(builder, integer->type()));
}

Value hide_halves(Builder& builder, const Instruction& conversion) {
    Type word = builder.module.u32();
    Type pair = builder.module.vector(scalar_of(conversion.type()), 2);
    Values halves = builder.split(repeated(builder, conversion));
    for (Value& half : halves) {
        Value bits = builder.bitcast(word, builder.splat(pair, half));
        half = builder.extract(
            builder.bitcast(pair, builder.apply(spv::OpBitwiseXor, bits, hidden_zero(builder, word))), 0);
    }
    return builder.join(conversion.type(), halves);
}

Value use_high_word(Builder& builder, const Instruction& conversion) {
    Value zero = hidden_zero(builder, builder.module.shaped(builder.module.u32(), conversion.type()));
    return builder.apply(spv::OpShiftRightLogical, repeated(builder, conversion), zero);
}

Value negated(Builder& builder, Value value) {
    return builder.apply(spv::OpISub, hidden_zero(builder, value->type()), value);
}

Value hide_function(Builder& builder, const Instruction& call) {
    const bool has_16_bits = width_of(call.type()) == 16;
    switch (standard_function(call)) {
        case GLSLstd450SAbs: {
            Value value = builder.bitcast(call.type(), call.at(2));
            Value size = builder.call(GLSLstd450SMax, {value, negated(builder, value)});
            return has_16_bits ? hidden(builder, size) : size;
        }
        case GLSLstd450SMin:
        case GLSLstd450SMax:
        case GLSLstd450UMin:
        case GLSLstd450UMax: return has_16_bits ? hidden(builder, repeated(builder, call)) : nullptr;
        default: return nullptr;
    }
}

/// The other side of the branch divides numbers that fit in 32 bits, which is faster too.
Value divide_wide(Builder& builder, const Instruction& division) {
    ir::Module& module = builder.module;
    Value dividend = builder.bitcast(module.u64(), division.at(0));
    Value divisor = builder.bitcast(module.u64(), division.at(1));
    Value both = builder.apply(spv::OpBitwiseOr, dividend, divisor);
    const auto in_words = [&] {
        Value result = builder.apply(division.op == spv::OpUMod ? spv::OpUMod : spv::OpUDiv,
                                     builder.resize(module.u32(), dividend), builder.resize(module.u32(), divisor));
        return Values{builder.resize(division.type(), result)};
    };
    return builder.choose(builder.compare_constant(spv::OpULessThanEqual, both, UINT32_MAX), in_words,
                          [&] { return Values{repeated(builder, division)}; })[0];
}

/// The elements of a constant scalar or vector of 32-bit floats. It is empty for any other value.
std::vector<float> floats_of(Value value) {
    std::vector<float> numbers;
    for (std::uint32_t i = 0; i < std::max(count_of(value->type()), 1U); ++i) {
        const auto bits = bits_of(value->op == spv::OpConstantComposite ? value->at(i) : value);
        if (!bits || width_of(value->type()) != 32) {
            return {};
        }
        numbers.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(*bits)));
    }
    return numbers;
}

Value folded(ir::Module& module, const Instruction& operation) {
    const std::vector<float> a = floats_of(operation.at(0));
    const std::vector<float> b = floats_of(operation.at(1));
    if (a.empty() || b.empty()) {
        return nullptr;
    }
    ir::Operands results;
    for (std::size_t i = 0; i < a.size(); ++i) {
        const float result =
            operation.op == spv::OpFMul ? a[i] * b[i] : a[i] + (operation.op == spv::OpFSub ? -b[i] : b[i]);
        results.emplace_back(module.constant(scalar_of(operation.type()), std::bit_cast<std::uint32_t>(result)));
    }
    return a.size() == 1 ? results[0].value : module.shared(spv::OpConstantComposite, operation.type(), results);
}

Value lowest_bit(Builder& builder, const Instruction& operation) {
    Value mask = builder.apply_constant(spv::OpBitwiseOr, hidden_zero(builder, operation.type()), 1);
    return builder.emit(spv::OpBitwiseAnd, operation.type(), {operation.at(0), mask});
}

bool loads_local_vector(const Instruction& load) {
    const spv::StorageClass storage = storage_of(load.at(0)->type());
    return load.type()->op == spv::OpTypeVector && is_access_chain(*load.at(0)) &&
           (storage == spv::StorageClassFunction || storage == spv::StorageClassPrivate);
}

Value load_elements(Builder& builder, const Instruction& load) {
    Type scalar = scalar_of(load.type());
    Type pointer = builder.module.pointer(storage_of(load.at(0)->type()), scalar);
    Values elements;
    for (std::uint32_t i = 0; i < count_of(load.type()); ++i) {
        Value element = builder.emit(spv::OpAccessChain, pointer, {load.at(0), builder.module.constant(i)});
        elements.push_back(builder.emit(spv::OpLoad, scalar, {element}));
    }
    return builder.join(load.type(), elements);
}

Value hide(Builder& builder, const Instruction& operation) {
    Type type = operation.type();
    if (type == nullptr || type->op == spv::OpTypeCooperativeMatrixKHR) {
        return nullptr;
    }
    switch (operation.op) {
        case spv::OpConvertSToF:
        case spv::OpConvertUToF:
        case spv::OpFConvert:
            return scalar_of(type) == builder.module.real(16) ? hide_halves(builder, operation) : nullptr;
        case spv::OpBitwiseAnd: return bits_of(operation.at(1)) == 1 ? lowest_bit(builder, operation) : nullptr;
        case spv::OpSNegate: return negated(builder, builder.bitcast(type, operation.at(0)));
        case spv::OpConvertFToS:
        case spv::OpConvertFToU: return width_of(type) == 64 ? use_high_word(builder, operation) : nullptr;
        case spv::OpShiftLeftLogical:
            return width_of(type) == 16 && bits_of(operation.at(1)) == 8 ? hidden(builder, repeated(builder, operation))
                                                                         : nullptr;
        case spv::OpSDiv:
        case spv::OpUDiv:
        case spv::OpUMod:
            return width_of(type) == 64 && !bits_of(operation.at(1)) ? divide_wide(builder, operation) : nullptr;
        case spv::OpLoad: return loads_local_vector(operation) ? load_elements(builder, operation) : nullptr;
        case spv::OpFAdd:
        case spv::OpFSub:
        case spv::OpFMul: return folded(builder.module, operation);
        case spv::OpExtInst: return is_integer(type) ? hide_function(builder, operation) : nullptr;
        default: return nullptr;
    }
}

bool reads_shared_memory(const Instruction& operation) {
    if (operation.op != spv::OpLoad && (!is_atomic(operation) || operation.op == spv::OpAtomicStore)) {
        return false;
    }
    const spv::StorageClass storage = storage_of(operation.at(0)->type());
    return storage == spv::StorageClassPhysicalStorageBuffer || storage == spv::StorageClassWorkgroup;
}

/// Adds the loads and atomics whose results reach a use outside their loop through no phi.
void find_lasting_loads(Value function, std::unordered_set<Value>& loads) {
    const ir::Structure structure(function);
    std::unordered_map<Value, const ir::Region*> loop_of;
    for (ir::Block block : structure.order()) {
        const ir::Region* loop = structure.region_of(block);
        while (loop != nullptr && loop->kind != ir::Region::Kind::loop) {
            loop = loop->parent;
        }
        std::unordered_set<Value> seen;
        for (Value operation : block->children) {
            for (Values open = operation->values(); !open.empty();) {
                Value value = open.back();
                open.pop_back();
                const auto home = loop_of.find(value);
                if (home == loop_of.end() || structure.contains(*home->second, block) || !seen.insert(value).second) {
                    continue;
                }
                if (reads_shared_memory(*value)) {
                    loads.insert(value);
                } else {
                    std::ranges::copy(value->values(), std::back_inserter(open));
                }
            }
            if (loop != nullptr && operation->op != spv::OpPhi) {
                loop_of[operation] = loop;
            }
        }
    }
}

void branch_around_lasting_loads(ir::Module& module) {
    std::unordered_set<Value> loads;
    for (Value function : module.functions()) {
        if (!blocks_of(function).empty()) {
            find_lasting_loads(function, loads);
        }
    }
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        if (!loads.contains(&operation)) {
            return nullptr;
        }
        Value always = builder.compare_constant(spv::OpIEqual, hidden_zero(builder, module.u32()), 0);
        return builder.choose(
            always, [&] { return Values{repeated(builder, operation)}; },
            [&] { return Values{module.zero(operation.type())}; })[0];
    });
}

}  // namespace

void hide_misread_forms(ir::Module& module) { rewrite_all(module, hide); }

void hide_sign_extensions(ir::Module& module) {
    rewrite_all(module, [](Builder& builder, Instruction& operation) {
        const bool widens = operation.op == spv::OpSConvert && width_of(operation.type()) == 64 &&
                            operation.type()->op != spv::OpTypeCooperativeMatrixKHR;
        return widens ? hidden(builder, repeated(builder, operation)) : nullptr;
    });
}

void vary_addresses(ir::Module& module) {
    branch_around_lasting_loads(module);
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        if (operation.op == spv::OpConvertUToPtr) {
            // No address has its top bit set, so this adds zero.
            Value top = builder.apply_constant(spv::OpShiftRightLogical, operation.at(0), 63);
            Value thread = builder.wide(builder.load_input(spv::BuiltInLocalInvocationIndex, module.u32()));
            operation.operands[0] =
                builder.apply(spv::OpIAdd, operation.at(0), builder.apply(spv::OpBitwiseAnd, top, thread));
        }
        return nullptr;
    });
}

}  // namespace ingot::vulkan_code
