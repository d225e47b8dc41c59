#pragma once

#include "backend/vulkan/adapter.hpp"

namespace ingot::vulkan {

/// Throws if the shader needs a capability, or more groupshared memory, than the adapter has.
void check_support(const Adapter& adapter, const CompiledShader& shader);

}  // namespace ingot::vulkan
