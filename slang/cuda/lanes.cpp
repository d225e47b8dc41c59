#include "slang/cuda/lanes.hpp"

#include <algorithm>

namespace ingot::cuda_code {

using ir::Block;
using ir::Region;

Lanes::Lanes(const ir::Structure& structure) : structure_(structure) {
    find_escapes();
    find_waves();
    for (Block block : matter_.empty() ? std::unordered_set<Block>() : divergent_branches(structure)) {
        if (!matter_at(block)) {
            continue;
        }
        // Inside a region with no wave operation, only who leaves it for elsewhere is of interest.
        if (const Region* quiet = quiet_region(block)) {
            if (!escapes_[quiet].empty()) {
                split(*quiet);
            }
            continue;
        }
        narrowing_.insert(block);
        if (ir::Value merge = merge_of(block); merge != nullptr && merge->op == spv::OpSelectionMerge) {
            split(*structure.region_of(block));
        }
        for (Block next : successors_of(block)) {
            if (const std::vector<const Region*> left = structure.left_by(block, next); !left.empty()) {
                split(*left.back());
            }
        }
    }
}

void Lanes::find_escapes() {
    for (const Region& region : structure_.regions()) {
        escapes_[&region] = {};
    }
    for (Block block : structure_.order()) {
        const ir::Values successors = successors_of(block);
        const bool returns = successors.empty() && block->children.back()->op != spv::OpUnreachable;
        for (Block next : returns ? ir::Values{nullptr} : successors) {
            for (const Region* region : structure_.left_by(block, next)) {
                ir::Values& escapes = escapes_[region];
                if (region->join != next && std::ranges::find(escapes, next) == escapes.end()) {
                    escapes.push_back(next);
                }
            }
        }
    }
}

void Lanes::find_waves() {
    std::unordered_map<Block, ir::Values> predecessors;
    ir::Values open;
    for (Block block : structure_.order()) {
        for (Block next : successors_of(block)) {
            predecessors[next].push_back(block);
        }
        if (std::ranges::any_of(block->children, [](ir::Value each) { return is_wave_operation(*each); })) {
            matter_.insert(open.emplace_back(block));
            // What a selection's header does comes before its branch.
            const Region* region = structure_.region_of(block);
            region = region != nullptr && region->header == block && region->kind == Region::Kind::selection
                         ? region->parent
                         : region;
            for (; region != nullptr; region = region->parent) {
                with_waves_.insert(region);
            }
        }
    }
    while (!open.empty()) {
        const ir::Values before = predecessors[open.back()];
        open.pop_back();
        std::ranges::copy_if(before, std::back_inserter(open),
                             [&](Block block) { return matter_.insert(block).second; });
    }
}

const Region* Lanes::quiet_region(Block block) const {
    const Region* quiet = nullptr;
    for (const Region* region = structure_.region_of(block); region != nullptr && !with_waves_.contains(region);
         region = region->parent) {
        quiet = region;
    }
    return quiet;
}

/// Lanes that leave a split region for another one's end reach that end without the others.
void Lanes::split(const Region& region) {
    if (!split_.insert(&region).second) {
        return;
    }
    for (const Region* outer = region.parent; outer != nullptr; outer = outer->parent) {
        if (const ir::Values& escapes = escapes_[&region]; std::ranges::find(escapes, outer->join) != escapes.end()) {
            split(*outer);
        }
    }
}

}  // namespace ingot::cuda_code
