#pragma once

/// The analysis that writes a function's integers and conditions as formulas of the thread's position and the
/// dispatch's arguments.

#include "slang/ir/pointers.hpp"
#include "slang/ir/structure.hpp"
#include "slang/ir/thread_accesses.hpp"

namespace ingot::ir {

/// Gives the byte of the user words that an offset in a group of values comes from, if there is one.
using ValueAt = std::function<std::optional<std::uint32_t>(std::uint32_t group, std::uint64_t offset)>;

/// Each call gives a position in `terms`. What it cannot follow, or has no more room for, is the unknown term.
class IndexTerms {
public:
    using Id = std::uint32_t;
    static constexpr Id unknown = 0;

    IndexTerms(Value function, std::array<std::uint32_t, 3> group_size, Pointers& pointers, ValueAt value_at);

    /// The scalar that `path` leads to in the value.
    Id of(Value value, std::vector<std::uint32_t> path = {});
    /// Whether a thread reaches the block.
    Id condition_of(Block block);
    Id constant(std::uint32_t bits, std::uint64_t value);
    /// An integer in 64 bits.
    Id widened(Id term, bool is_signed) { return add({IndexTerm::Op::resize, 64, is_signed ? 1U : 0U, {term}}); }

    std::vector<IndexTerm> terms{{}};

private:
    using Path = std::vector<std::uint32_t>;

    Id add(const IndexTerm& term);
    Id logical(IndexTerm::Op op, Id a, Id b = unknown) { return add({op, 0, 0, {a, b}}); }
    template <class Key, class Find>
    Id remembered(std::map<Key, Id>& known, const Key& key, const Find& find);

    std::optional<Id> of_part(const Instruction& value, Path path);
    Id of_operation(const Instruction& value, const Path& path, std::uint32_t bits);
    Id of_load(Value pointer, Path path, std::uint32_t bits);
    Id of_builtin(std::uint32_t builtin, std::uint32_t axis);
    Id of_phi(Value phi, const Path& path, std::uint32_t bits);
    Id of_edge(Block from, Block to);

    Structure structure_;
    std::array<std::uint32_t, 3> group_size_;
    Pointers& pointers_;
    ValueAt value_at_;
    /// Without the edges that go back to a loop's header.
    std::unordered_map<Block, Values> predecessors_;
    std::unordered_map<Value, Block> block_of_phi_;
    /// By their joins, the regions that have no other way out.
    std::unordered_map<Block, const Region*> closed_;
    std::unordered_map<Block, const Region*> selections_;
    std::map<std::pair<Value, Path>, Id> values_;
    std::map<Block, Id> conditions_;
    std::map<std::array<std::uint32_t, 6>, Id> distinct_;
    std::uint32_t depth_ = 0;
};

}  // namespace ingot::ir
