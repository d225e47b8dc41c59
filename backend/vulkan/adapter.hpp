#pragma once

#include "backend/vulkan/features.hpp"

#include <ingot/adapter.hpp>
#include <ingot/compiler.hpp>

#include <string>

namespace ingot::vulkan {

struct Adapter {
    VkPhysicalDevice physical = VK_NULL_HANDLE;
    AdapterInfo info;
    VulkanFeatures features;
    bool has_conditional_rendering = false;
    MatrixSupport matrices;
    CompileTarget target;
    VkPhysicalDeviceLimits limits{};
    VkSubgroupFeatureFlags wave_features = 0;
    /// The most subgroups in a group whose subgroup size is given, or zero if none can be given.
    std::uint32_t max_sized_subgroups = 0;
    std::array<std::uint8_t, 16> driver_uuid{};
    VkPhysicalDeviceMemoryProperties memory{};
    std::uint32_t queue_family = 0;
    std::uint32_t queue_count = 0;
    /// The families that share buffers and images, if there are several.
    std::vector<std::uint32_t> sharing_families;
    /// Zero if its queues have no timestamps.
    std::uint32_t timestamp_bits = 0;
    float timestamp_period = 1;
};

/// Throws `unsupported`, with what is missing, if Ingot cannot run on the device. `engine` is null unless the
/// device is an engine's.
Adapter describe_adapter(const InstanceApi& api, VkPhysicalDevice physical, const VulkanAdoption* engine);

}  // namespace ingot::vulkan
