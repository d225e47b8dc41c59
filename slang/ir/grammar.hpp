#pragma once

/// What Khronos's grammar says of each instruction's operands. cmake/spirv_grammar.py generates the definitions.
///
/// A form has a letter for each operand after the result: `i` for an ID, `l` for a literal word, `s` for a string, and
/// a capital for an enumeration whose values bring further operands. The letters after a `*` repeat. An instruction may
/// end before its form does.

#include <spirv/unified1/GLSL.std.450.h>
#include <spirv/unified1/spirv.hpp>

#include <cstdint>
#include <optional>
#include <string_view>

namespace ingot::ir {

/// Nothing for an opcode that the grammar lacks.
std::optional<std::string_view> operands_of(spv::Op op);

/// The form of what follows one value, or one bit of a mask, of the enumeration with this letter.
std::string_view parameters_of(char kind, std::uint32_t value);
bool is_mask(char kind);

/// The name of a function of GLSL.std.450.
std::string_view function_name(std::uint32_t function);

}  // namespace ingot::ir
