#include "slang/cuda/code.hpp"

#include <bit>
#include <cmath>

namespace ingot::cuda_code {
namespace {

/// An array with more scalars than this is one variable, which a loop copies.
constexpr std::uint64_t most_scalars = 64;
/// The text of a composite that is all zeros.
constexpr std::string_view zeros = "0";

bool is_composite(Type type) { return parts_of(type) != 0 || type->op == spv::OpTypeStruct; }

std::uint64_t scalars_in(Type type) {
    std::uint64_t count = type->op == spv::OpTypeStruct ? 0 : 1;
    for (std::uint32_t i = 0; type->op == spv::OpTypeStruct && i < parts_of(type); ++i) {
        count += scalars_in(part_of(type, i));
    }
    return type->op != spv::OpTypeStruct && is_composite(type) ? parts_of(type) * scalars_in(part_of(type)) : count;
}

bool is_large(Type type) { return type->op == spv::OpTypeArray && scalars_in(type) > most_scalars; }

std::string literal(Type type, std::uint64_t bits) {
    const std::uint32_t width = width_of(type);
    if (type->op == spv::OpTypeBool) {
        return bits != 0 ? "true" : "false";
    }
    if (width == 0 || type->op == spv::OpTypePointer) {
        return "0";
    }
    std::string number =
        width < 32 ? fmt::format("u{}({})", width, bits) : fmt::format("{}U{}", bits, width == 64 ? "LL" : "");
    if (!is_float(type) || width < 32) {
        return number;
    }
    const double value =
        width == 64 ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    return std::isfinite(value) ? fmt::format("({:a}{})", value, width == 32 ? "f" : "")
                                : Code::from_bits(type, number);
}

}  // namespace

std::uint32_t parts_of(Type type) {
    if (type->op != spv::OpTypeCooperativeMatrixKHR) {
        return count_of(type);
    }
    const std::uint64_t rows = bits_of(type->at(2)).value_or(0);
    const std::uint64_t columns = bits_of(type->at(3)).value_or(0);
    if (bits_of(type->at(1)) != spv::ScopeSubgroup || rows * columns == 0 || rows % 8 != 0 || columns % 8 != 0) {
        ir::refuse({}, "on CUDA, a cooperative matrix belongs to a subgroup, and its sides are multiples of 8");
    }
    return static_cast<std::uint32_t>(rows * columns / 32);
}

std::string_view narrow_name(Type type) {
    type = scalar_of(type);
    if (!is_float(type) || width_of(type) >= 32) {
        return "";
    }
    if (type->operands.size() == 1) {
        return "half";
    }
    return type->literal(1) == spv::FPEncodingBFloat16KHR     ? "bfloat"
           : type->literal(1) == spv::FPEncodingFloat8E4M3EXT ? "e4m3"
                                                              : "e5m2";
}

std::string signed_name(Type type) { return fmt::format("i{}", width_of(type)); }

std::string Code::type_name(Type type) {
    switch (type->op) {
        case spv::OpTypeVoid: return "void";
        case spv::OpTypeBool: return "bool";
        case spv::OpTypeFloat:
            if (width_of(type) >= 32) {
                return width_of(type) == 32 ? "float" : "double";
            }
            [[fallthrough]];
        case spv::OpTypeInt: return fmt::format("u{}", width_of(type));
        case spv::OpTypePointer: return type_name(pointee_of(type)) + "*";
        case spv::OpTypeVector:
        case spv::OpTypeMatrix:
        case spv::OpTypeArray:
        case spv::OpTypeCooperativeMatrixKHR:
            return fmt::format("IngotArray<{}, {}>", type_name(part_of(type)), parts_of(type));
        case spv::OpTypeStruct:
            if (!structs_.contains(type)) {
                std::string members;
                for (std::uint32_t i = 0; i < parts_of(type); ++i) {
                    members += fmt::format(" {} m{};", type_name(part_of(type, i)), i);
                }
                definitions += fmt::format("struct {} {{{} }};\n", structs_[type] = fresh('S'), members);
            }
            return structs_[type];
        default: ir::refuse({}, fmt::format("on CUDA, the type {} is not available", spv::OpToString(type->op) + 6));
    }
}

Term Code::constant(Value value) {
    Type type = value->type();
    if (value->op == spv::OpConstantComposite || value->op == spv::OpConstantCompositeReplicateEXT) {
        Term whole;
        for (std::uint32_t i = 0; i < parts_of(type); ++i) {
            whole.parts.push_back(term(value->at(value->operands.size() == 1 ? 0 : i)));
        }
        return whole;
    }
    const std::optional<std::uint64_t> bits = value->op == spv::OpUndef ? 0 : bits_of(value);
    if (!bits) {
        ir::refuse(value->location, fmt::format("on CUDA, {} is not available", spv::OpToString(value->op)));
    }
    return {is_composite(type) ? std::string(zeros) : literal(type, *bits)};
}

const Term& Code::term(Value value) {
    if (!terms_.contains(value)) {
        define(*value, constant(value));
    }
    return terms_[value];
}

std::string Code::declare(std::string_view type) {
    std::string name = fresh('v');
    declarations += fmt::format("{} {};\n", type, name);
    return name;
}

Term Code::declare(Type type) {
    if (!is_composite(type) || is_large(type)) {
        return {declare(type_name(type))};
    }
    Term whole;
    for (std::uint32_t i = 0; i < parts_of(type); ++i) {
        whole.parts.push_back(declare(part_of(type, i)));
    }
    return whole;
}

Term Code::part(const Term& whole, Type type, std::uint32_t index) {
    if (index >= parts_of(type) || whole.text == zeros) {
        Type inner = part_of(type, index);
        return {is_composite(inner) ? std::string(zeros) : literal(inner, 0)};
    }
    if (whole.text.empty()) {
        return whole.parts[index];
    }
    return {type->op == spv::OpTypeStruct ? fmt::format("{}.m{}", whole.text, index)
                                          : fmt::format("{}.e[{}]", whole.text, index)};
}

void Code::assign(const Term& to, const Term& from, Type type) {
    if (!is_composite(type)) {
        line("{} = {};", to.text, from.text);
    } else if (is_large(type) && !from.text.empty()) {
        const std::string index = fresh('i');
        line("for (u32 {0} = 0; {0} < {1}; ++{0}) {{", index, parts_of(type));
        assign({fmt::format("{}.e[{}]", to.text, index)},
               from.text == zeros ? from : Term{fmt::format("{}.e[{}]", from.text, index)}, part_of(type));
        line("}}");
    } else {
        for (std::uint32_t i = 0; i < parts_of(type); ++i) {
            assign(part(to, type, i), part(from, type, i), part_of(type, i));
        }
    }
}

std::vector<std::string> Code::elements(Value value) {
    std::vector<std::string> texts;
    texts.reserve(parts_of(value->type()));
    for (std::uint32_t i = 0; i < parts_of(value->type()); ++i) {
        texts.push_back(part(term(value), value->type(), i).text);
    }
    return texts.empty() ? std::vector{text(value)} : texts;
}

Term Code::compute(Type type, const std::vector<std::string>& expressions) {
    Term result = declare(type);
    for (std::size_t i = 0; i < std::max<std::size_t>(result.parts.size(), 1); ++i) {
        line("{} = {};", (result.parts.empty() ? result : result.parts[i]).text, expressions.at(i));
    }
    return result;
}

std::string Code::widen(Type type, const std::string& scalar) {
    if (narrow_name(type).empty()) {
        return scalar;
    }
    headers.insert(Header::narrow_floats);
    return fmt::format("ingot_from_{}({})", narrow_name(type), scalar);
}

std::string Code::narrow(Type type, const std::string& scalar) {
    if (narrow_name(type).empty()) {
        return scalar;
    }
    headers.insert(Header::narrow_floats);
    return fmt::format("ingot_to_{}({})", narrow_name(type), scalar);
}

std::string Code::bits(Type type, const std::string& scalar) {
    if (!is_float(type) || width_of(type) < 32) {
        return scalar;
    }
    return width_of(type) == 32 ? fmt::format("__float_as_uint({})", scalar)
                                : fmt::format("u64(__double_as_longlong({}))", scalar);
}

std::string Code::from_bits(Type type, const std::string& bits) {
    if (!is_float(type) || width_of(type) < 32) {
        return bits;
    }
    return width_of(type) == 32 ? fmt::format("__uint_as_float({})", bits)
                                : fmt::format("__longlong_as_double(i64({}))", bits);
}

std::optional<std::string> Code::initializer(Value constant) {
    if (constant->op == spv::OpConstantNull) {
        return "{}";
    }
    if (!is_composite(constant->type())) {
        return bits_of(constant) && !text(constant).starts_with("__") ? std::optional(text(constant)) : std::nullopt;
    }
    if (constant->op != spv::OpConstantComposite || constant->operands.size() != parts_of(constant->type())) {
        return std::nullopt;
    }
    std::string parts;
    for (Value each : constant->values()) {
        const std::optional<std::string> inner = initializer(each);
        if (!inner) {
            return std::nullopt;
        }
        parts += *inner + ", ";
    }
    return constant->type()->op == spv::OpTypeStruct ? "{" + parts + "}" : "{{" + parts + "}}";
}

}  // namespace ingot::cuda_code
