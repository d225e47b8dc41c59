#pragma once

/// Which lanes take part in a wave operation follows from the structured control flow, as on Vulkan, and not from
/// whichever lanes the hardware has kept together. Generated code holds them in the variable `lanes`:
///
/// - A branch that may part them narrows it, by a ballot.
/// - A region in which they may part is *split*. It saves `lanes` when it is entered, and every lane that leaves it
///   passes its end, even on the way to somewhere further out. There a ballot tells those that stay who they are.
///
/// Code that no wave operation follows pays for none of this.

#include "slang/ir/structure.hpp"

namespace ingot::cuda_code {

class Lanes {
public:
    explicit Lanes(const ir::Structure& structure);

    bool narrows_at(ir::Block block) const { return narrowing_.contains(block); }
    bool is_split(const ir::Region& region) const { return split_.contains(&region); }
    /// The blocks further out that lanes leave the region for. Null stands for a return.
    const ir::Values& escapes_of(const ir::Region& region) const { return escapes_.at(&region); }
    /// Whether a wave operation can run in or after the block.
    bool matter_at(ir::Block block) const { return matter_.contains(block); }

private:
    void find_escapes();
    void find_waves();
    /// The outermost region around the block that has no wave operation, or null.
    const ir::Region* quiet_region(ir::Block block) const;
    void split(const ir::Region& region);

    const ir::Structure& structure_;
    std::unordered_map<const ir::Region*, ir::Values> escapes_;
    std::unordered_set<const ir::Region*> with_waves_;
    std::unordered_set<const ir::Region*> split_;
    std::unordered_set<ir::Block> matter_;
    std::unordered_set<ir::Block> narrowing_;
};

}  // namespace ingot::cuda_code
