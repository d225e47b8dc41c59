#pragma once

/// The analyses of control flow: how a function's blocks nest, and which values all lanes of a wave agree on.

#include "slang/ir/module.hpp"

#include <unordered_set>

namespace ingot::ir {

/// A stretch of blocks that is entered at its header, and whose own way out is to `join`. A loop is two regions: the
/// whole of it, which ends at its merge block, and inside that one round, which ends at the continue target.
struct Region {
    enum class Kind { selection, loop, round };

    Kind kind = Kind::selection;
    Block header = nullptr;
    Block join = nullptr;
    const Region* parent = nullptr;
};

class Structure {
public:
    explicit Structure(Value function);

    /// Each region's blocks are together, and before its join.
    const Values& order() const { return order_; }
    const std::deque<Region>& regions() const { return regions_; }
    /// The innermost region, which for a header is one of its own. Null at the function's top level.
    const Region* region_of(Block block) const { return region_of_.at(block); }
    /// The regions that the branch from one block to another leaves, from the inside out. A null `to` is a return.
    std::vector<const Region*> left_by(Block from, Block to) const;
    bool contains(const Region& region, Block block) const;

private:
    Values order_;
    std::deque<Region> regions_;
    std::unordered_map<Block, const Region*> region_of_;
};

/// The blocks whose branch may send the lanes that reach it together different ways.
std::unordered_set<Block> divergent_branches(const Structure& structure);

/// Whether the result depends on which lanes of the wave take part.
bool is_wave_operation(const Instruction& operation);

}  // namespace ingot::ir
