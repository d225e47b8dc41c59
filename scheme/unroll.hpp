#pragma once

/// The first pass over a scheme: its groups and the schemes that it includes become one row of logical nodes.

#include "scheme/emitter.hpp"

namespace ingot::detail {

/// One round of a user's node.
struct Origin {
    const NodeState* node = nullptr;
    Position position;
    /// Its logical nodes.
    std::uint32_t first = 0;
    std::uint32_t count = 0;
};

struct UnrolledScheme {
    LogicalGraph graph;
    UnrolledLayout layout;
    std::vector<Origin> origins;
};

/// It starts from the pairs' current sides.
UnrolledScheme unroll(SchemeState& scheme);

/// Throws the mistake, and says which of the scheme's nodes it is about.
[[noreturn]] void report(SchemeState& scheme, const Mistake& mistake);

/// Whether a whole transient must be filled with zeros before its first user, which is null unless it is a node.
bool needs_zero_fill(Emitter& emitter, const NodeState* user, const TransientState& transient);

}  // namespace ingot::detail
