#pragma once

#include "backend/vulkan/api.hpp"

#include <ingot/adapter.hpp>

#include <span>
#include <string>

namespace ingot::vulkan {

/// The features that shaders may use, as far as a device has them.
struct Features {
    VkPhysicalDeviceFeatures2 core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
    VkPhysicalDeviceVulkan11Features v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
    VkPhysicalDeviceVulkan12Features v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT};
    VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT atomic_float2{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT};
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
    /// The extensions of the three above, as far as the device has them.
    std::vector<const char*> extensions;

    /// Links the structs of this copy, for a query or for creating the device.
    VkPhysicalDeviceFeatures2* chain();
};

struct Adapter {
    VkPhysicalDevice physical = VK_NULL_HANDLE;
    AdapterInfo info;
    Features features;
    VkSubgroupFeatureFlags wave_features = 0;
    VkPhysicalDeviceMemoryProperties memory{};
    std::uint32_t queue_family = 0;
    std::uint32_t queue_count = 0;
    bool has_timestamps = false;
    float timestamp_period = 1;
};

/// Throws `unsupported`, with what is missing, if Ingot cannot run on the device.
Adapter describe_adapter(const InstanceApi& api, VkPhysicalDevice physical);

/// Throws if the module needs a feature, or more groupshared memory, than the adapter has.
void check_support(const Adapter& adapter, std::span<const std::byte> spirv);

}  // namespace ingot::vulkan
