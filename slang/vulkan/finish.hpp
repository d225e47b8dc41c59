#pragma once

/// The last step for Vulkan: what depends on the device.

#include "slang/ir/arguments.hpp"

namespace ingot::vulkan_code {

/// Every device has 128 bytes of push constants, and none lets each thread index them (VUID-04745).
inline constexpr ir::ArgumentRules argument_rules{.most_bytes = 128, .can_be_indexed = false, .granularity = 4};

/// Asks for IEEE's denormals, special values and rounding, at each width for which the device can give them.
void control_floats(ir::Module& module, const CompileTarget& target);

/// Spells out each remainder of floats, in a form that gives CUDA's result.
void expand_remainders(ir::Module& module);

/// Rewrites the operations that NVIDIA's driver would get wrong or crash on. Every device gets these forms, so that a
/// saved module is right anywhere, and so that tests on lavapipe run them.
void hide_misread_forms(ir::Module& module);

/// Keeps lavapipe from seeing that a 64-bit integer was widened, which makes it get comparisons with constants wrong.
void hide_sign_extensions(ir::Module& module);

/// Makes each address seem to differ between lanes. Lavapipe then loads only for the lanes that passed the bounds
/// check.
/// It also gives a branch to each load whose value outlives its loop, which lavapipe would let other lanes overwrite.
void vary_addresses(ir::Module& module);

/// The names of the features that the module's atomic operations need, such as "shaderSharedInt64Atomics".
std::vector<std::string> atomic_features(const ir::Module& module);

/// The module's cooperative matrices and their products, as support/matrix_forms.hpp names them.
std::vector<std::string> matrix_forms(const ir::Module& module);

}  // namespace ingot::vulkan_code
