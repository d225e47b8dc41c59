#pragma once

/// The C++ that stands for a module's types and values.
///
/// A composite value is a tree of scalar variables, so that building one or taking it apart emits nothing. NVRTC 13.0
/// never finishes some loops that copy a struct with an array in it, so no statement copies more than a scalar.

#include "slang/ir/module.hpp"

#include <fmt/format.h>

#include <array>

namespace ingot::cuda_code {

using ir::Instruction;
using ir::Type;
using ir::Value;

/// A scalar's expression, a composite's parts, or the name of a composite in memory.
struct Term {
    std::string text{};
    std::vector<Term> parts{};
};

/// The files of shaders/cuda that the code needs, in the order in which they need each other.
enum class Header { narrow_floats, combiners, waves, matrices, texels, textures, cubes };

/// As `ir::count_of`, but a cooperative matrix has the elements that one lane holds.
std::uint32_t parts_of(Type type);
/// For a float of under 32 bits, its name in shaders/cuda/narrow_floats.cuh; otherwise empty.
std::string_view narrow_name(Type type);
/// The signed type of an integer's width.
std::string signed_name(Type type);

class Code {
public:
    std::string type_name(Type type);

    /// The term of a constant, or of an instruction that has been given one.
    const Term& term(Value value);
    const std::string& text(Value scalar) { return term(scalar).text; }
    void define(const Instruction& value, Term term) { terms_[&value] = std::move(term); }

    /// New variables of the current function.
    Term declare(Type type);
    std::string declare(std::string_view type);
    Term part(const Term& whole, Type type, std::uint32_t index);
    void assign(const Term& to, const Term& from, Type type);
    /// The expression of each element of a scalar, a vector or a cooperative matrix.
    std::vector<std::string> elements(Value value);
    /// New variables of such a type, which are given these expressions.
    Term compute(Type type, const std::vector<std::string>& expressions);

    /// A float as one that C++ has, and back.
    std::string widen(Type type, const std::string& scalar);
    std::string narrow(Type type, const std::string& scalar);
    /// Any scalar as the unsigned integer of its bits, and back.
    static std::string bits(Type type, const std::string& scalar);
    static std::string from_bits(Type type, const std::string& bits);

    /// The braces that give a variable this constant, unless it holds what no literal can say.
    std::optional<std::string> initializer(Value constant);

    template <class... Arguments>
    void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
        fmt::format_to(std::back_inserter(statements), format, std::forward<Arguments>(arguments)...);
        statements += '\n';
    }
    std::string fresh(char prefix) { return fmt::format("{}{}", prefix, next_name_++); }

    std::set<Header> headers;
    /// For each bound texture that is sampled with a bound sampler, the test of whether the hardware does all the work.
    std::set<std::string> direct_samplings;
    /// Structs and tables.
    std::string definitions;
    /// Of the current function.
    std::string declarations;
    std::string statements;

private:
    Term constant(Value value);

    std::unordered_map<const Instruction*, Term> terms_;
    std::unordered_map<Type, std::string> structs_;
    std::uint32_t next_name_ = 0;
};

/// Each translates one family of operations, and gives nothing for others.
std::optional<Term> translate_arithmetic(Code& code, const Instruction& operation);
std::optional<Term> translate_composite(Code& code, const Instruction& operation);
std::optional<Term> translate_memory(Code& code, const Instruction& operation);
std::optional<Term> translate_wave(Code& code, const Instruction& operation);
std::optional<Term> translate_matrix(Code& code, const Instruction& operation);
std::optional<Term> translate_texture(Code& code, const Instruction& operation);
/// For an atomic through a texel pointer. `is_used` says whether anything reads its result.
Term translate_texel_atomic(Code& code, const Instruction& operation, bool is_used);

}  // namespace ingot::cuda_code
