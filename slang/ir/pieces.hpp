#pragma once

/// Moves values to and from memory as unsigned pieces of at most a word, joined into the widest accesses that their
/// alignment allows:
///
///     {float, half, half, double} at a multiple of 16   ->  one load of four words

#include "slang/ir/arguments.hpp"
#include "slang/ir/layout.hpp"

namespace ingot::ir {

struct Piece {
    std::int64_t offset = 0;
    /// One, two or four bytes.
    std::uint32_t size = 0;

    std::int64_t end() const { return offset + size; }
    friend auto operator<=>(const Piece&, const Piece&) = default;
};

/// Each has the unsigned type of its size. A piece that is yet to be loaded is null.
using Pieces = std::map<Piece, Value>;

/// The pieces of a value at `offset`, with null for each.
Pieces pieces_of(const Stored& stored, std::int64_t offset);
void take_apart(Builder& builder, Value value, const Stored& stored, std::int64_t offset, Pieces& pieces);
Value put_together(Builder& builder, const Stored& stored, std::int64_t offset, const Pieces& pieces);

/// Where some pieces go: `address` is that of offset zero, and a multiple of `alignment`.
struct Destination {
    Value address = nullptr;
    std::uint32_t alignment = 1;
    Sharing sharing = Sharing::plain;
    /// The memory operands of the Vulkan memory model: a mask, and the scope if it needs one.
    Operands ordering{};
};

/// Stores the pieces, or if they are null loads them and gives them in order. No piece needs more alignment than its
/// own size, whatever `alignment` says.
Values move_pieces(Builder& builder, const Pieces& pieces, const Destination& destination);
/// The size of the widest access that `move_pieces` would join from several pieces, or zero if there is none.
std::uint32_t widest_join(const Pieces& pieces, std::uint32_t alignment);

}  // namespace ingot::ir
