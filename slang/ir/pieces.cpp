#include "slang/ir/pieces.hpp"

#include "support/basics.hpp"

#include <algorithm>
#include <bit>

namespace ingot::ir {
namespace {

using Position = Pieces::const_iterator;

/// Pieces that one access moves.
struct Chunk {
    Position begin;
    Position end;
    std::uint32_t size = 0;
};

std::vector<Chunk> chunks_of(const Pieces& pieces, std::uint32_t alignment) {
    std::vector<Chunk> chunks;
    for (auto first = pieces.begin(); first != pieces.end(); first = chunks.back().end) {
        const std::int64_t start = first->first.offset;
        const std::uint32_t most = std::min(common_alignment(alignment, static_cast<std::uint32_t>(start)), 16U);
        Chunk& chunk = chunks.emplace_back(Chunk{first, std::next(first), first->first.size});
        std::uint32_t size = chunk.size;
        for (auto next = chunk.end;
             next != pieces.end() && next->first.offset == start + size && size % next->first.size == 0;) {
            size += (next++)->first.size;
            if (size > most) {
                break;
            }
            if (std::has_single_bit(size)) {
                chunk = {first, next, size};
            }
        }
    }
    return chunks;
}

}  // namespace

Pieces pieces_of(const Stored& stored, std::int64_t offset) {
    Pieces pieces;
    for (const Leaf& leaf : leaves_of(stored)) {
        for (std::uint32_t skip = 0; skip < leaf.size(); skip += 4) {
            pieces[{offset + static_cast<std::int64_t>(leaf.offset) + skip, std::min(leaf.size(), 4U)}] = nullptr;
        }
    }
    return pieces;
}

void take_apart(Builder& builder, Value value, const Stored& stored, std::int64_t offset, Pieces& pieces) {
    Module& module = builder.module;
    Type type = value->type();
    const std::uint32_t width = width_of(type);
    if (count_of(type) != 0 || type->op == spv::OpTypeStruct) {
        for (std::uint32_t i = 0; i < count_of(type); ++i) {
            take_apart(builder, builder.extract(value, i), stored.part(i),
                       offset + static_cast<std::int64_t>(stored.offset_of(i)), pieces);
        }
    } else if (type->op == spv::OpTypeBool) {
        pieces[{offset, 1}] =
            builder.select(value, module.constant(module.integer(8), 1), module.zero(module.integer(8)));
    } else if (width == 64) {
        const Values words = builder.split(builder.bitcast(module.vector(module.u32(), 2), value));
        pieces[{offset, 4}] = words[0];
        pieces[{offset + 4, 4}] = words[1];
    } else {
        pieces[{offset, width / 8}] = builder.bitcast(module.integer(width), value);
    }
}

Value put_together(Builder& builder, const Stored& stored, std::int64_t offset, const Pieces& pieces) {
    Type type = current(stored.type);
    if (count_of(type) != 0 || type->op == spv::OpTypeStruct) {
        Values parts;
        for (std::uint32_t i = 0; i < count_of(type); ++i) {
            parts.push_back(
                put_together(builder, stored.part(i), offset + static_cast<std::int64_t>(stored.offset_of(i)), pieces));
        }
        return builder.join(type, parts);
    }
    if (type->op == spv::OpTypeBool) {
        return builder.compare_constant(spv::OpINotEqual, pieces.at({offset, 1}), 0);
    }
    return width_of(type) == 64 ? builder.from_words(type, pieces.at({offset, 4}), pieces.at({offset + 4, 4}))
                                : builder.bitcast(type, pieces.at({offset, width_of(type) / 8}));
}

Values move_pieces(Builder& builder, const Pieces& pieces, const Destination& destination) {
    Module& module = builder.module;
    Values loaded;
    for (const Chunk& chunk : chunks_of(pieces, destination.alignment)) {
        const std::int64_t start = chunk.begin->first.offset;
        Type word = module.integer(8 * std::min(chunk.size, 4U));
        Type type = module.vector(word, divide_up(chunk.size, 4));
        Operands operands{
            pointer_at(builder, type, builder.offset(destination.address, static_cast<std::uint64_t>(start)),
                       destination.sharing),
            spv::MemoryAccessAlignedMask, chunk.size};
        if (!destination.ordering.empty()) {
            operands[1].literal |= destination.ordering[0].literal;
            operands.insert(operands.end(), destination.ordering.begin() + 1, destination.ordering.end());
        }
        const bool loads = chunk.begin->second == nullptr;
        Values words =
            loads ? builder.split(builder.emit(spv::OpLoad, type, operands)) : Values(divide_up(chunk.size, 4));
        for (const auto& [piece, value] : std::ranges::subrange(chunk.begin, chunk.end)) {
            const auto position = static_cast<std::uint32_t>(piece.offset - start);
            const auto shifted = [&](spv::Op op, Value bits) {
                return position % 4 == 0 ? bits : builder.apply_constant(op, bits, std::uint64_t{8} * (position % 4));
            };
            Value& whole = words[position / 4];
            if (loads) {
                loaded.push_back(
                    builder.resize(module.integer(8 * piece.size), shifted(spv::OpShiftRightLogical, whole)));
            } else {
                Value bits = shifted(spv::OpShiftLeftLogical, builder.resize(word, value));
                whole = whole == nullptr ? bits : builder.apply(spv::OpBitwiseOr, whole, bits);
            }
        }
        if (!loads) {
            operands.insert(operands.begin() + 1, builder.join(type, words));
            builder.emit(spv::OpStore, nullptr, operands);
        }
    }
    return loaded;
}

std::uint32_t widest_join(const Pieces& pieces, std::uint32_t alignment) {
    std::uint32_t widest = 0;
    for (const Chunk& chunk : chunks_of(pieces, alignment)) {
        widest = std::max(widest, chunk.size != chunk.begin->first.size ? chunk.size : 0);
    }
    return widest;
}

}  // namespace ingot::ir
