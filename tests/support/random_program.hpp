#pragma once

/// The tree of a random shader. Expressions have no side effects, so their order of evaluation does not matter. No two
/// variables have one name, and no function calls itself.

#include "tests/support/random_types.hpp"

namespace ingot::test::random_shader {

inline constexpr std::uint32_t group_size = 32;
inline constexpr std::uint32_t group_count = 2;
inline constexpr std::uint32_t thread_count = group_size * group_count;

/// Those up to `call` have rules of their own. The rest work on each lane, and a scalar operand serves every lane.
enum class Op {
    literal,
    variable,
    field,      ///< `picks` has the field's number.
    element,    ///< The second operand indexes the first, which is an array, a buffer or a vector.
    swizzle,    ///< `picks` has the lanes.
    words,      ///< The words of a byte buffer, which is the first operand, from the offset that the second gives.
    construct,  ///< The scalars of all operands, one after another.
    keep,       ///< The operand, passed through a function so that Slang cannot fold it.
    any,
    all,
    call,

    convert,
    select,
    conditional,
    negate,
    complement,
    logical_not,
    abs,
    floor,
    ceil,
    trunc,
    round,
    min,
    max,
    add,
    subtract,
    multiply,
    divide,
    remainder,
    shift_left,
    shift_right,
    bit_and,
    bit_or,
    bit_xor,
    logical_and,
    logical_or,
    equal,
    not_equal,
    less,
    less_equal,
    greater,
    greater_equal,
};

struct Expression {
    Op op = Op::literal;
    Type type{};
    std::vector<Expression> operands{};
    /// Of a variable, or of the function that is called.
    std::string name{};
    /// Of a literal.
    Scalars value{};
    std::vector<std::uint32_t> picks{};
    /// Whether it is certain that Slang cannot reduce any lane to a constant.
    bool opaque = false;
};

enum class Action {
    declare,       ///< The expressions are the variable and its value.
    assign,        ///< The expressions are the place and the value.
    observe,       ///< Stores the expression in the field `number` of the thread's element of the buffer "results".
    branch,        ///< The expression chooses the first block or the second.
    for_loop,      ///< The expressions are the counter and its bound.
    do_loop,       ///< The same, but the bound is tested after the block.
    switch_cases,  ///< Each block but the last has a label, and falls through unless it ends with a jump.
    break_out,
    continue_loop,
    return_value,
    group_barrier,
    device_barrier,
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
    Action action = Action::declare;
    std::vector<Expression> expressions{};
    std::vector<Block> blocks{};
    Scalars labels{};
    std::size_t number = 0;
    /// Whether all threads of a group take this branch or `for` loop alike, so that it can hold barriers.
    bool uniform = false;
    /// Whether the program would race, read undefined memory or fall through without this statement.
    bool is_needed = false;
};

/// Its first parameter is always `t`, the thread's index in the dispatch.
struct Function {
    std::string name{};
    Type result{};
    std::vector<Expression> parameters{};
    /// Whether its last parameter is `inout`. Only such a function touches writable buffers, and a call of it is the
    /// whole value of a declaration.
    bool has_effects = false;
    Block body{};
};

/// The threads of a group exchange values through the last two, of which `exchange` is a buffer.
enum class Storage { constant, input, input_bytes, output, output_bytes, exchange, groupshared };

/// A global array or a buffer. A byte buffer's elements are words.
struct Memory {
    std::string name{};
    Storage storage = Storage::input;
    Type element{};
    std::uint32_t length = 0;
    Scalars contents{};

    bool is_buffer() const { return storage != Storage::constant && storage != Storage::groupshared; }
    bool is_writable() const { return storage >= Storage::output; }
    bool is_exchanged() const { return storage >= Storage::exchange; }
    bool is_bytes() const { return storage == Storage::input_bytes || storage == Storage::output_bytes; }
};

/// The body can name `t`, `lane` and `group`, which are the thread's indices.
struct Program {
    std::vector<Type> structs{};
    std::vector<Memory> memories{};
    std::vector<Function> functions{};
    /// The element of the buffer "results", with a field for each `observe` statement.
    Type results{.struct_name = "Results"};
    /// The results start as random values, so that a store which is lost or should not happen shows.
    Scalars results_before{};
    Block body{};
};

/// The program in Slang.
std::string source_of(const Program& program);
/// A scalar as a literal of Slang.
std::string literal_text(ScalarType type, Scalar value);

}  // namespace ingot::test::random_shader
