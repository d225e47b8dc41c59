#pragma once

#include "scheme/state.hpp"

namespace ingot::detail {

/// Unrolls the scheme from its pairs' current sides, and gives its transients memory.
Expansion expand(SchemeState& scheme);

}  // namespace ingot::detail
