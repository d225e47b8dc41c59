#pragma once

/// The last step for CUDA: a plain translation of the finished module into CUDA C++.

#include "slang/ir/passes.hpp"

namespace ingot::cuda_code {

/// A kernel takes 4,096 bytes, of which the launch has some, and the images' words the most that they can.
inline constexpr ir::ArgumentRules argument_rules{.most_bytes = 2000, .can_be_indexed = true, .granularity = 16};

/// SPIR-V has no `sin` or `log` of a double, and CUDA has. Each becomes a call of an empty function with CUDA's name
/// for it, so that the module is valid. Returns the first, or null.
ir::Value mark_native_functions(ir::Module& module);

/// The elements of a cooperative matrix that the lane holds, as shaders/cuda/matrices.cuh lays them out.
std::vector<ir::MatrixPlace> matrix_places(ir::Builder& builder, ir::Type matrix);

/// The whole source of the kernel `symbol`. Throws for an operation that it does not know.
std::string generate(const ir::Module& module, const ArgumentLayout& layout, const std::string& symbol,
                     std::array<std::uint32_t, 3> group_size, std::uint32_t resident_groups = 0);

}  // namespace ingot::cuda_code
