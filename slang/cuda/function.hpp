#pragma once

#include "slang/cuda/code.hpp"

namespace ingot::cuda_code {

/// Adds a function's blocks to the code's statements: labels and `goto`s, with a real loop for each loop so that it can
/// be unrolled. `translate` handles each operation that is no phi, merge or branch. Returns whether it has wave
/// operations, which need the variable `lanes`.
bool write_blocks(Code& code, Value function, const std::function<void(Instruction&)>& translate);

}  // namespace ingot::cuda_code
