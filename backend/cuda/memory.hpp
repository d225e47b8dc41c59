#pragma once

#include "backend/cuda/device.hpp"

namespace ingot::cuda {

std::unique_ptr<driver::Memory> allocate_memory(const Device& device, const driver::MemoryDesc& desc);

}  // namespace ingot::cuda
