#pragma once

#include "algorithms/call.hpp"

namespace ingot::algorithms {

/// The host's side of shaders/algorithms/tile_tree.slang: the memory in which the groups of a scan publish their sums.
class TileTree {
public:
    /// Adds the step that clears the tree. `sum_words` is the size of the kernel's `Sum`.
    TileTree(Call& call, const Tiling& tiling, std::uint32_t sum_words, const CheckedCount& count);

    /// Adds a dispatch that uses the tree. A second dispatch must have the same sums, which it then finds published.
    Step& add(KernelSource kernel);

private:
    Call& call_;
    Tiling tiling_;
    std::uint32_t sum_words_;
    CheckedCount count_;
    std::uint32_t tiles_;
    Array::Memory memory_;
    std::uint32_t dispatches_ = 0;
};

}  // namespace ingot::algorithms
