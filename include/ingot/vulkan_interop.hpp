#pragma once

/// Running Ingot on an engine's Vulkan device. This header needs the Vulkan headers.

#include <ingot/gpu_backend.hpp>

#include <vulkan/vulkan_core.h>

#include <memory>
#include <vector>

namespace ingot {

/// Features and extensions to create a device with. The engine adds its own.
struct INGOT_API VulkanFeatures {
    VkPhysicalDeviceFeatures2 core = blank<decltype(core)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
    VkPhysicalDeviceVulkan11Features v11 = blank<decltype(v11)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    VkPhysicalDeviceVulkan12Features v12 = blank<decltype(v12)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomic_float =
        blank<decltype(atomic_float)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
    VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT atomic_float2 =
        blank<decltype(atomic_float2)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT);
    /// An engine that chains `VkPhysicalDeviceVulkan13Features` sets this feature there, and removes the extension.
    VkPhysicalDeviceShaderIntegerDotProductFeatures dot_product =
        blank<decltype(dot_product)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES);
    std::vector<const char*> extensions{};
    /// An engine that chains `VkPhysicalDeviceVulkan13Features` also sets these features there, and removes their
    /// extension. Without these features, wave operations can be wrong on Intel's GPUs.
    VkPhysicalDeviceSubgroupSizeControlFeatures subgroup_size =
        blank<decltype(subgroup_size)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES);
    VkPhysicalDeviceShaderClockFeaturesKHR clock =
        blank<decltype(clock)>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR);

    /// Chains this object's structs, followed by `next`. A struct whose extension is not in `extensions` is left out.
    /// The result is for `VkDeviceCreateInfo::pNext`.
    VkPhysicalDeviceFeatures2* chain(void* next = nullptr);

private:
    // Naming only `sType` in braces would warn in a program built with -Wextra.
    template <typename Features>
    static constexpr Features blank(VkStructureType type) {
        Features features{};
        features.sType = type;
        return features;
    }
};

/// A GPU of an instance that was created for Vulkan 1.2 or later.
struct VulkanGpu {
    VkInstance instance = VK_NULL_HANDLE;
    VkPhysicalDevice physical_device = VK_NULL_HANDLE;
    /// If this is null, Ingot opens the system's loader.
    PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
};

/// Returns every feature that Ingot can use and the GPU has. Ingot requires `bufferDeviceAddress`, `timelineSemaphore`,
/// `scalarBlockLayout` and `shaderInt64`; leaving out any other feature takes away a capability.
INGOT_API Result<VulkanFeatures> query_vulkan_features(const VulkanGpu& gpu);

struct VulkanQueue {
    VkQueue queue = VK_NULL_HANDLE;
    /// The lock that the engine holds while it uses the queue. The lock can be empty if only Ingot uses the queue.
    QueueLock lock{};
};

struct VulkanAdoption {
    VulkanGpu gpu{};
    VkDevice device = VK_NULL_HANDLE;
    /// What the device was created with, read only during the call. If the device has several queue families, Ingot's
    /// buffers and textures are shared among them concurrently.
    const VkDeviceCreateInfo* create_info = nullptr;
    /// A family that can compute, and one or more of its queues.
    std::uint32_t queue_family = 0;
    std::vector<VulkanQueue> queues{};
    /// Whether the instance has `VK_EXT_debug_utils`.
    bool debug_labels = false;
};

/// Returns a backend with one adapter, whose devices work on the engine's `VkDevice`. The `VkDevice` and the queue
/// locks must outlive the backend.
INGOT_API Result<std::shared_ptr<GpuBackend>> adopt_vulkan(const VulkanAdoption& engine);

}  // namespace ingot
