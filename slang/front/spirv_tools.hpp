#pragma once

/// The optimiser and the validator of SPIRV-Tools, which Slang's libslang-glslang holds.

#include "slang/ir/module.hpp"

namespace ingot {

/// Inlines every function, turns variables into values, and removes what is repeated or unused.
ir::Module optimise(const ir::Module& module);

/// The module's words. Throws, with the user's line, if it is not valid for Vulkan.
std::vector<std::uint32_t> validated_words(const ir::Module& module);

}  // namespace ingot
