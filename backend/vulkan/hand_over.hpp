#pragma once

/// Between Ingot's submissions, each shareable or imported object belongs to `VK_QUEUE_FAMILY_EXTERNAL`, so that
/// another device can use it at any time. A submission acquires those that it may reach, and releases them at its end.

#include "backend/vulkan/device.hpp"

namespace ingot::vulkan {

enum class HandOver { acquire, release };

bool has_shared_objects(const driver::Submission& submission);

/// Records a whole command buffer.
void record_hand_over(const Device& device, VkCommandBuffer commands, const driver::Submission& submission,
                      HandOver direction);

}  // namespace ingot::vulkan
