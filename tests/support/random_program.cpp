#include "tests/support/random_program.hpp"

#include "support/text.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>

namespace ingot::test::random_shader {
namespace {

/// An operator or a function.
const std::string& spelling_of(Op op) {
    static const std::map<Op, std::string> spellings{
        {Op::keep, "keep"},      {Op::any, "any"},       {Op::all, "all"},       {Op::select, "select"},
        {Op::negate, "-"},       {Op::complement, "~"},  {Op::logical_not, "!"}, {Op::abs, "abs"},
        {Op::floor, "floor"},    {Op::ceil, "ceil"},     {Op::trunc, "trunc"},   {Op::round, "round"},
        {Op::min, "min"},        {Op::max, "max"},       {Op::add, "+"},         {Op::subtract, "-"},
        {Op::multiply, "*"},     {Op::divide, "/"},      {Op::remainder, "%"},   {Op::shift_left, "<<"},
        {Op::shift_right, ">>"}, {Op::bit_and, "&"},     {Op::bit_or, "|"},      {Op::bit_xor, "^"},
        {Op::logical_and, "&&"}, {Op::logical_or, "||"}, {Op::equal, "=="},      {Op::not_equal, "!="},
        {Op::less, "<"},         {Op::less_equal, "<="}, {Op::greater, ">"},     {Op::greater_equal, ">="}};
    return spellings.at(op);
}

std::string float_text(ScalarType type, double real) {
    if (!std::isfinite(real)) {
        const char* infinity = real > 0 ? "0x7f800000u" : "0xff800000u";
        return fmt::format("{}(asfloat({}))", name_of({type}), std::isnan(real) ? "0x7fc00000u" : infinity);
    }
    const char* wider = type == ScalarType::f32 ? "" : "l";
    const char* suffix = type == ScalarType::f16 ? "h" : wider;
    const bool is_short = std::abs(real) < 1e6 && std::trunc(real * 4) == real * 4;
    const std::string text = is_short ? fmt::format("{:.2f}{}", real, suffix) : fmt::format("{:a}{}", real, suffix);
    return std::signbit(real) ? "(" + text + ")" : text;
}

/// `parts` are the texts of a value's lanes, elements or fields.
std::string composite_text(const Type& type, const std::vector<std::string>& parts) {
    const std::string list = comma_separated(parts);
    return type.is_array() ? "{" + list + "}" : fmt::format("{}({})", name_of(type), list);
}

/// Takes the value's scalars from the front of `scalars`.
std::string value_text(const Type& type, std::span<const Scalar>& scalars) {
    std::vector<std::string> parts;
    if (type.is_scalar_or_vector()) {
        for (const Scalar scalar : scalars.first(type.lanes)) {
            parts.push_back(literal_text(type.scalar, scalar));
        }
        scalars = scalars.subspan(type.lanes);
        return type.lanes == 1 ? parts[0] : composite_text(type, parts);
    }
    for (std::size_t i = 0; i < (type.is_array() ? type.length : type.parts.size()); ++i) {
        parts.push_back(value_text(type.parts[type.is_array() ? 0 : i], scalars));
    }
    return composite_text(type, parts);
}

std::string value_text(const Type& type, const Scalars& scalars) {
    std::span<const Scalar> rest = scalars;
    return value_text(type, rest);
}

std::string width_suffix(const Type& type) { return type.lanes == 1 ? "" : std::to_string(type.lanes); }

std::string text_of(const Expression& expression) {
    std::vector<std::string> operands;
    operands.reserve(expression.operands.size());
    for (const Expression& operand : expression.operands) {
        operands.push_back(text_of(operand));
    }
    switch (expression.op) {
        case Op::literal: return value_text(expression.type, expression.value);
        case Op::variable: return expression.name;
        case Op::field: return fmt::format("{}.f{}", operands[0], expression.picks[0]);
        case Op::element: return fmt::format("{}[{}]", operands[0], operands[1]);
        case Op::swizzle:
            operands[0] += '.';
            for (const std::uint32_t lane : expression.picks) {
                operands[0] += "xyzw"[lane];
            }
            return operands[0];
        case Op::words: return fmt::format("{}.Load{}({})", operands[0], width_suffix(expression.type), operands[1]);
        case Op::construct:
        case Op::convert: return composite_text(expression.type, operands);
        case Op::call: return fmt::format("{}({})", expression.name, comma_separated(operands));
        case Op::conditional: return fmt::format("({} ? {} : {})", operands[0], operands[1], operands[2]);
        case Op::negate:
        case Op::complement:
        case Op::logical_not: return fmt::format("({}{})", spelling_of(expression.op), operands[0]);
        default:
            return expression.op >= Op::add
                       ? fmt::format("({} {} {})", operands[0], spelling_of(expression.op), operands[1])
                       : fmt::format("{}({})", spelling_of(expression.op), comma_separated(operands));
    }
}

std::string declaration_text(const Expression& variable) { return name_of(variable.type) + " " + variable.name; }

std::string assignment_text(const Expression& place, const Expression& value) {
    if (place.op == Op::words) {
        return fmt::format("{}.Store{}({}, {});", text_of(place.operands[0]), width_suffix(place.type),
                           text_of(place.operands[1]), text_of(value));
    }
    const std::string target = text_of(place);
    if (value.op >= Op::add && value.op <= Op::bit_xor && text_of(value.operands[0]) == target) {
        return fmt::format("{} {}= {};", target, spelling_of(value.op), text_of(value.operands[1]));
    }
    return fmt::format("{} = {};", target, text_of(value));
}

std::string text_of(const Block& block, const std::string& indent);

std::string switch_text(const Statement& statement, const std::string& indent) {
    const Expression& selector = statement.expressions[0];
    std::string text = fmt::format("switch ({}) {{\n", text_of(selector));
    for (std::size_t i = 0; i < statement.blocks.size(); ++i) {
        const std::string label =
            i < statement.labels.size() ? "case " + literal_text(selector.type.scalar, statement.labels[i]) : "default";
        const bool shares_next = statement.blocks[i].empty() && i < statement.labels.size();
        text += fmt::format("{}{}: {}\n", indent, label, shares_next ? "" : text_of(statement.blocks[i], indent));
    }
    return text + indent + "}";
}

std::string text_of(const Statement& statement, const std::string& indent) {
    const auto value = [&](std::size_t i) { return text_of(statement.expressions[i]); };
    const auto block = [&](std::size_t i) { return text_of(statement.blocks[i], indent); };
    switch (statement.action) {
        case Action::declare: return fmt::format("{} = {};", declaration_text(statement.expressions[0]), value(1));
        case Action::assign: return assignment_text(statement.expressions[0], statement.expressions[1]);
        case Action::observe: return fmt::format("results[t].f{} = {};", statement.number, value(0));
        case Action::branch:
            return fmt::format("if ({}) {}{}", value(0), block(0),
                               statement.blocks[1].empty() ? "" : " else " + block(1));
        case Action::for_loop:
            return fmt::format("for (uint {0} = 0; {0} < {1}; ++{0}) {2}", value(0), value(1), block(0));
        case Action::do_loop:
            return fmt::format("uint {0} = 0;\n{3}do {2} while (++{0} < {1});", value(0), value(1), block(0), indent);
        case Action::switch_cases: return switch_text(statement, indent);
        case Action::break_out: return "break;";
        case Action::continue_loop: return "continue;";
        case Action::return_value: return fmt::format("return {};", value(0));
        case Action::group_barrier: return "GroupMemoryBarrierWithGroupSync();";
        case Action::device_barrier: return "AllMemoryBarrierWithGroupSync();";
    }
    return "";
}

std::string text_of(const Block& block, const std::string& indent) {
    const std::string inner = indent + "    ";
    std::string text = "{\n";
    for (const Statement& statement : block) {
        text += fmt::format("{}{}\n", inner, text_of(statement, inner));
    }
    return text + indent + "}";
}

std::string struct_text(const Type& type) {
    std::string fields;
    for (std::size_t i = 0; i < type.parts.size(); ++i) {
        fields += fmt::format("{} f{}; ", name_of(type.parts[i]), i);
    }
    return fmt::format("struct {} {{ {}}};\n", type.struct_name, fields);
}

std::string text_of(const Memory& memory) {
    const std::string element = name_of(memory.element);
    switch (memory.storage) {
        case Storage::constant:
            return fmt::format("static const {} {}[{}] = {};\n", element, memory.name, memory.length,
                               value_text(array_of(memory.element, memory.length), memory.contents));
        case Storage::groupshared: return fmt::format("groupshared {} {}[{}];\n", element, memory.name, memory.length);
        default:
            return fmt::format("{}{} {};  // {} elements\n", memory.is_writable() ? "RW" : "",
                               memory.is_bytes() ? "ByteAddressBuffer" : "StructuredBuffer<" + element + ">",
                               memory.name, memory.length);
    }
}

std::string text_of(const Function& function) {
    std::vector<std::string> parameters;
    for (const Expression& parameter : function.parameters) {
        const bool is_inout = function.has_effects && &parameter == &function.parameters.back();
        parameters.push_back((is_inout ? "inout " : "") + declaration_text(parameter));
    }
    return fmt::format("\n{} {}({}) {}\n", name_of(function.result), function.name, comma_separated(parameters),
                       text_of(function.body, ""));
}

}  // namespace

std::string literal_text(ScalarType type, Scalar value) {
    const auto with_sign = static_cast<std::int64_t>(value);
    if (is_float(type)) {
        return float_text(type, to_real(value));
    }
    switch (type) {
        case ScalarType::boolean: return value <= 1 ? fmt::format("{}", value == 1) : fmt::format("bool({})", value);
        case ScalarType::u32: return fmt::format("{}u", value);
        case ScalarType::u64: return fmt::format("{}ull", value);
        case ScalarType::i64:
            return with_sign == INT64_MIN ? "int64_t(0x8000000000000000ull)" : fmt::format("int64_t({}ll)", with_sign);
        default: return fmt::format("{}({})", name_of({type}), with_sign);
    }
}

std::string source_of(const Program& program) {
    std::string text;
    for (const Type& type : program.structs) {
        text += struct_text(type);
    }
    text += struct_text(program.results) + "\nRWStructuredBuffer<Results> results;\n";
    for (const Memory& memory : program.memories) {
        text += text_of(memory);
    }
    text += "\nT keep<T>(T value) { return value; }\n";
    for (const Function& function : program.functions) {
        text += text_of(function);
    }
    return text +
           fmt::format(
               "\n[shader(\"compute\")] [numthreads({}, 1, 1)]\n"
               "void main(uint t : SV_DispatchThreadID, uint lane : SV_GroupIndex, uint group : SV_GroupID) {}\n",
               group_size, text_of(program.body, ""));
}

}  // namespace ingot::test::random_shader
