#pragma once

/// Small edits that make Slang's SPIR-V mean the same on every driver.

#include "slang/spirv_module.hpp"

namespace ingot::spirv {

/// Spells each OpCopyLogical out member by member, because older lavapipe refuses it. Asking Slang for SPIR-V 1.3
/// would avoid it too, but there Slang turns an atomic load, store or exchange on a buffer into a plain access.
void expand_logical_copies(Module& module);

/// Forbids fusing a multiply with an add, which Slang's precise mode leaves to the driver.
void forbid_contraction(Module& module);

}  // namespace ingot::spirv
