#pragma once

/// Which elements of its buffers each thread of a shader touches. The compiler gives formulas, and a graph evaluates
/// them with a node's values and size.

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

/// The most of one buffer that a thread of a fused kernel keeps in registers.
inline constexpr std::uint32_t most_register_bytes = 256;

/// An integer or a condition. It depends only on the thread's position and on the dispatch's arguments.
struct IndexTerm {
    enum class Op : std::uint32_t {
        unknown,
        constant,   ///< The operands are the low and the high word.
        value,      ///< The first operand is a byte of the user words.
        broadcast,  ///< The operands are a parameter, and a byte of its value.
        length,     ///< The operands are a parameter, and the stride that its size is divided by.
        // The first operand of these four is an axis.
        thread,
        group,
        thread_in_group,
        group_count,
        // The operands of the others are earlier terms.
        resize,
        add,
        subtract,
        multiply,
        shift_left,
        shift_right,
        divide,
        bit_and,
        minimum,
        less,
        equal,
        both,
        either,
        negate,
        select,
    };

    Op op = Op::unknown;
    /// Zero for a condition.
    std::uint32_t bits = 0;
    /// Whether the operands are taken as signed, where that matters.
    std::uint32_t is_signed = 0;
    std::array<std::uint32_t, 3> operands{};
};

/// One load, store or atomic of `size` bytes, at `index * stride + offset` in a buffer.
struct BufferAccess {
    enum class Kind : std::uint32_t { load, store, atomic };

    std::uint32_t parameter = 0;
    Kind kind = Kind::load;
    /// These two are terms. A thread makes the access only if the condition holds, and at least once if it does.
    std::uint32_t index = 0;
    std::uint32_t condition = 0;
    /// One in a byte-addressed buffer.
    std::uint32_t stride = 0;
    std::int32_t offset = 0;
    std::uint32_t size = 0;
    /// Whether the bytes have no padding among them.
    std::uint32_t is_dense = 0;
    /// Whether a variable of the thread could stand for the bytes.
    std::uint32_t fits_registers = 0;
};

struct ThreadAccesses {
    /// Why the code cannot be part of a fused kernel, as in "has barriers". It is empty if the code can.
    std::string obstacle;
    /// A hash of Slang's code. A fused kernel is compiled from the sources again, and must find the same code.
    std::string digest;
    /// The first is the unknown term.
    std::vector<IndexTerm> terms;
    std::vector<BufferAccess> accesses;
    /// The parameters that have all their accesses in the list, in rising order.
    std::vector<std::uint32_t> listed;
    /// The parameters whose length the code asks for.
    std::vector<std::uint32_t> measured;
};

}  // namespace ingot
