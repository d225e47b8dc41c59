#pragma once

#include "slang/ir/module.hpp"

namespace ingot::cuda_code {

/// The operation that stands for a dependent launch's wait. Its operands must be computed before the wait. Only OpenCL
/// kernels may have this operation, so a validated shader has no other use for it.
inline constexpr spv::Op wait_operation = spv::OpLifetimeStart;

/// Puts the wait in the entry point's first block, before any access to memory. The module is no longer valid SPIR-V.
void place_wait(ir::Module& module);

}  // namespace ingot::cuda_code
