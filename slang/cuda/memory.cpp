// Pointers, loads, stores, atomics and barriers. A pointer into a buffer is an address, which each access casts.
#include "slang/cuda/code.hpp"
#include "slang/ir/access_groups.hpp"
#include "slang/ir/arguments.hpp"

namespace ingot::cuda_code {
namespace {

bool is_address(Value pointer) { return storage_of(pointer->type()) == spv::StorageClassPhysicalStorageBuffer; }

bool is_volatile(const Instruction& access) {
    const ir::Operands ordering = ordering_of(access);
    return sharing_of(access.at(0)) == ir::Sharing::coherent ||
           (!ordering.empty() && ordering[0].literal != spv::MemoryAccessNontemporalMask);
}

Term chain(Code& code, const Instruction& operation) {
    Value base = operation.at(0);
    if (is_address(base)) {
        return code.term(base);
    }
    Type type = pointee_of(base->type());
    const bool steps = operation.op == spv::OpPtrAccessChain;
    std::string place = steps ? fmt::format("{}[{}({})]", code.text(base), signed_name(operation.at(1)->type()),
                                            code.text(operation.at(1)))
                              : fmt::format("(*{})", code.text(base));
    for (Value index : operation.values(steps ? 2 : 1)) {
        const auto member = static_cast<std::uint32_t>(bits_of(index).value_or(0));
        place += type->op == spv::OpTypeStruct ? fmt::format(".m{}", member) : fmt::format(".e[{}]", code.text(index));
        type = part_of(type, member);
    }
    return {fmt::format("(&{})", place)};
}

/// What a load or store reaches. A vector at an address has two or four words.
std::string target(Code& code, const Instruction& access, Type type) {
    const std::string name = parts_of(type) == 0 ? code.type_name(type) : fmt::format("uint{}", parts_of(type));
    return fmt::format("({}*){}", name, code.text(access.at(0)));
}

/// A volatile access to an address is made of scalars, so it takes two words at a time.
void move_volatile(Code& code, const Instruction& access, Type type, const Term& value) {
    const bool loads = access.op == spv::OpLoad;
    const std::string& address = code.text(access.at(0));
    if (parts_of(type) == 0) {
        const std::string cell = fmt::format("*(volatile {}*){}", code.type_name(type), address);
        code.line("{} = {};", loads ? value.text : cell, loads ? cell : value.text);
    }
    for (std::uint32_t i = 0; i < parts_of(type); i += 2) {
        const std::string low = code.part(value, type, i).text;
        const std::string high = code.part(value, type, i + 1).text;
        if (loads) {
            code.line("{{ const u64 both = ((volatile u64*){})[{}]; {} = both; {} = both >> 32; }}", address, i / 2,
                      low, high);
        } else {
            code.line("((volatile u64*){})[{}] = {} | u64({}) << 32;", address, i / 2, low, high);
        }
    }
}

Term load(Code& code, const Instruction& access) {
    Type type = access.type();
    Value pointer = access.at(0);
    if (storage_of(pointer->type()) == spv::StorageClassUniformConstant) {
        return code.term(pointer);
    }
    Term result = code.declare(type);
    if (!is_address(pointer)) {
        code.assign(result, {fmt::format("(*{})", code.text(pointer))}, type);
    } else if (is_volatile(access)) {
        move_volatile(code, access, type, result);
    } else if (sharing_of(pointer) == ir::Sharing::constant) {
        code.line("{} = ingot_constant({});", result.text, target(code, access, type));
    } else if (parts_of(type) == 0) {
        code.line("{} = *{};", result.text, target(code, access, type));
    } else {
        code.line("{{ const auto words = *{};", target(code, access, type));
        for (std::size_t i = 0; i < result.parts.size(); ++i) {
            code.line("{} = words.{};", result.parts[i].text, "xyzw"[i]);
        }
        code.line("}}");
    }
    return result;
}

void store(Code& code, const Instruction& access) {
    Value value = access.at(1);
    Type type = value->type();
    if (!is_address(access.at(0))) {
        code.assign({fmt::format("(*{})", code.text(access.at(0)))}, code.term(value), type);
    } else if (is_volatile(access)) {
        move_volatile(code, access, type, code.term(value));
    } else if (parts_of(type) == 0) {
        code.line("*{} = {};", target(code, access, type), code.text(value));
    } else {
        code.line("ingot_store({}, {{{}}});", target(code, access, type), fmt::join(code.elements(value), ", "));
    }
}

/// Makes a thread's accesses visible in order, to the scope that the constant names.
void fence(Code& code, Value scope, Value semantics) {
    const std::uint64_t orders = spv::MemorySemanticsAcquireMask | spv::MemorySemanticsReleaseMask |
                                 spv::MemorySemanticsAcquireReleaseMask |
                                 spv::MemorySemanticsSequentiallyConsistentMask;
    const std::uint64_t to = bits_of(scope).value_or(spv::ScopeDevice);
    if ((bits_of(semantics).value_or(orders) & orders) != 0) {
        code.line("__threadfence{}();", to == spv::ScopeWorkgroup || to == spv::ScopeSubgroup ? "_block" : "");
    }
}

/// The expression of an atomic on one scalar. `cell` points at it.
std::optional<std::string> atomic(Code& code, const Instruction& operation, Type type, const std::string& cell,
                                  const std::string& value) {
    const std::string bits = fmt::format("(u{}*){}", width_of(type), cell);
    const auto by_exchanges = [&](const char* combiner) {
        code.headers.insert({Header::narrow_floats, Header::combiners});
        return Code::from_bits(
            type, fmt::format("ingot_atomic_float<Ingot{}>({}, {})", combiner, bits, code.widen(type, value)));
    };
    const auto native = [&](const char* name) { return fmt::format("atomic{}({}, {})", name, cell, value); };
    const auto with_sign = [&](const char* name) {
        return fmt::format("atomic{0}(({1}*){2}, {1}({3}))", name, signed_name(type), cell, value);
    };
    if (width_of(type) < 32 && narrow_name(type) != "half" && operation.op != spv::OpAtomicLoad &&
        operation.op != spv::OpAtomicStore) {
        ir::refuse(operation.location,
                   "on CUDA, an atomic takes an integer of 32 or 64 bits, a half, a float or a double");
    }
    switch (operation.op) {
        case spv::OpAtomicLoad: return fmt::format("*(volatile {}*){}", code.type_name(type), cell);
        case spv::OpAtomicStore: return fmt::format("*(volatile {}*){} = {}", code.type_name(type), cell, value);
        case spv::OpAtomicExchange:
            return width_of(type) < 32
                       ? by_exchanges("Replace")
                       : Code::from_bits(type, fmt::format("atomicExch({}, {})", bits, Code::bits(type, value)));
        case spv::OpAtomicCompareExchange:
            return fmt::format("atomicCAS({}, {}, {})", cell, code.text(operation.at(5)), value);
        case spv::OpAtomicIIncrement: return fmt::format("atomicAdd({}, u{}(1))", cell, width_of(type));
        case spv::OpAtomicIDecrement: return fmt::format("atomicAdd({}, ~u{}(0))", cell, width_of(type));
        case spv::OpAtomicISub: return fmt::format("atomicAdd({}, 0 - {})", cell, value);
        case spv::OpAtomicFAddEXT:
            if (width_of(type) < 32) {
                code.headers.insert(Header::narrow_floats);
                return fmt::format("ingot_half_atomic_add({}, {})", cell, value);
            }
            [[fallthrough]];
        case spv::OpAtomicIAdd: return native("Add");
        case spv::OpAtomicUMin: return native("Min");
        case spv::OpAtomicUMax: return native("Max");
        case spv::OpAtomicSMin: return with_sign("Min");
        case spv::OpAtomicSMax: return with_sign("Max");
        case spv::OpAtomicAnd: return native("And");
        case spv::OpAtomicOr: return native("Or");
        case spv::OpAtomicXor: return native("Xor");
        case spv::OpAtomicFMinEXT: return by_exchanges("Min");
        case spv::OpAtomicFMaxEXT: return by_exchanges("Max");
        default: return std::nullopt;
    }
}

std::optional<Term> translate_atomic(Code& code, const Instruction& operation) {
    Type type = pointee_of(operation.at(0)->type());
    const std::size_t position = operation.op == spv::OpAtomicCompareExchange ? 4 : 3;
    std::vector<std::string> each =
        position < operation.operands.size() ? code.elements(operation.at(position)) : std::vector<std::string>(1);
    for (std::size_t i = 0; i < each.size(); ++i) {
        const std::string cell =
            fmt::format("(({}*){} + {})", code.type_name(scalar_of(type)), code.text(operation.at(0)), i);
        const std::optional<std::string> expression = atomic(code, operation, scalar_of(type), cell, each[i]);
        if (!expression) {
            return std::nullopt;
        }
        each[i] = *expression;
    }
    fence(code, operation.at(1), operation.at(2));
    Term result;
    if (operation.op == spv::OpAtomicStore) {
        code.line("{};", each[0]);
    } else {
        result = code.compute(type, each);
    }
    fence(code, operation.at(1), operation.at(2));
    return result;
}

void barrier(Code& code, const Instruction& operation) {
    const std::uint64_t outside_group = spv::MemorySemanticsUniformMemoryMask | spv::MemorySemanticsImageMemoryMask;
    // Either barrier orders memory among the threads that meet at it.
    if (bits_of(operation.at(1)) != spv::ScopeWorkgroup && bits_of(operation.at(1)) != spv::ScopeSubgroup &&
        (bits_of(operation.at(2)).value_or(outside_group) & outside_group) != 0) {
        code.line("__threadfence();");
    }
    code.line("{};", bits_of(operation.at(0)) == spv::ScopeSubgroup ? "__syncwarp(lanes)" : "ingot_barrier(looping)");
}

}  // namespace

std::optional<Term> translate_memory(Code& code, const Instruction& operation) {
    switch (operation.op) {
        case spv::OpConvertUToPtr: {
            const std::string pointer = code.declare("void*");
            code.line("{} = ingot_global({});", pointer, code.text(operation.at(0)));
            return Term{pointer};
        }
        case spv::OpAccessChain:
        case spv::OpInBoundsAccessChain:
        case spv::OpPtrAccessChain:
            return storage_of(operation.type()) == spv::StorageClassUniformConstant ? code.term(operation.at(1))
                                                                                    : chain(code, operation);
        case spv::OpLoad: return load(code, operation);
        case spv::OpStore: store(code, operation); return Term();
        case spv::OpControlBarrier: barrier(code, operation); return Term();
        case spv::OpMemoryBarrier: fence(code, operation.at(0), operation.at(1)); return Term();
        default: return is_atomic(operation) ? translate_atomic(code, operation) : std::nullopt;
    }
}

}  // namespace ingot::cuda_code
