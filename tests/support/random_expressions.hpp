#pragma once

/// Random expressions that cannot race. A thread touches only its own elements of writable memory, except that between
/// two barriers a group may read each other's elements of exchanged memory, and then none of its threads writes them.

#include "tests/support/random_choices.hpp"
#include "tests/support/random_program.hpp"

namespace ingot::test::random_shader {

/// How many elements of a writable buffer each thread owns, and how many words of a byte buffer. Of exchanged memory
/// it owns one element.
inline constexpr std::uint32_t owned_elements = 3;
inline constexpr std::uint32_t owned_words = 8;

/// What a thread may do with exchanged memory.
enum class Exchange { nothing, write_own, read_any };

/// What a statement can name, and where it can jump.
struct Scope {
    std::vector<Expression> variables{};
    /// Thread indices and loop counters, which are never assigned to.
    std::vector<Expression> counters{};
    /// Whether it can touch the writable buffers that are not exchanged.
    bool has_effects = true;
    Exchange exchange = Exchange::nothing;
    bool can_break = false;
    bool can_continue = false;
    /// It is null in the entry point.
    const Function* function = nullptr;
};

class ExpressionGenerator {
public:
    /// It follows later changes to `program` and `scope`.
    ExpressionGenerator(Choices& choices, const Program& program, const Scope& scope)
        : choices_(choices), program_(program), scope_(scope) {}

    /// Has at most `depth` levels of operations, apart from those that indices and conversions need.
    Expression value(const Type& type, std::uint32_t depth);
    /// A uint that is less than `limit`.
    Expression below(std::uint32_t limit, std::uint32_t depth);
    /// A bool that often differs between threads.
    Expression condition(std::uint32_t depth);
    /// `left` combined with a random right operand, in a way that keeps its type.
    Expression combined(const Expression& left, std::uint32_t depth);
    /// The arguments of a call, but for the `inout` one.
    std::vector<Expression> arguments(const Function& function, std::uint32_t depth);

    std::vector<const Memory*> writable_memories() const;
    /// An element of `memory`, or some words of it. It can lie outside a buffer.
    Expression place_in(const Memory& memory, std::uint32_t depth);
    /// A part of `place` that can be assigned to, or all of it.
    Expression part_of(Expression place, std::uint32_t depth);

private:
    bool can_read(const Memory& memory) const;
    Expression index_in(const Memory& memory, std::uint32_t depth);
    Expression sometimes_far(const Expression& index, std::uint32_t depth);
    Expression step_into(const Expression& whole, std::uint32_t depth);
    Expression any_place(std::uint32_t depth);
    Expression with_lanes(const Expression& vector, std::uint32_t lanes);

    Expression leaf(const Type& type, std::uint32_t depth);
    Expression aggregate(const Type& type, std::uint32_t depth);
    Expression from_parts(const Type& type, std::uint32_t depth);
    Expression called(const Type& type, std::uint32_t depth);
    Expression unary_operation(const Type& type, std::uint32_t depth);
    Expression comparison(std::uint32_t lanes, std::uint32_t depth);

    Choices& choices_;
    const Program& program_;
    const Scope& scope_;
    /// While it is set, all leaves are constants, so that the optimiser can fold the whole expression.
    bool only_constants_ = false;
};

}  // namespace ingot::test::random_shader
