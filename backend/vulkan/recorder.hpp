#pragma once

#include "backend/vulkan/device.hpp"

namespace ingot::vulkan {

/// Records a submission's operations, after a barrier against earlier submissions and before one for the host.
void record(const Device& device, VkCommandBuffer commands, const driver::Submission& submission);

}  // namespace ingot::vulkan
