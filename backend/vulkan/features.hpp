#pragma once

#include "backend/vulkan/matrices.hpp"

#include <ingot/vulkan_interop.hpp>

#include <string_view>

namespace ingot::vulkan {

/// What Ingot can use, as far as the GPU has it.
VulkanFeatures query_features(const InstanceApi& api, VkPhysicalDevice physical);
/// Leaves only those that a device was created with.
void keep_enabled(VulkanFeatures& features, const VkDeviceCreateInfo& created);

/// Whether the GPU has conditional rendering, and an engine's device was created with it. It is not among the features
/// that Ingot asks engines for, because an engine may chain its struct itself.
bool has_conditional_rendering(const InstanceApi& api, VkPhysicalDevice physical, const VkDeviceCreateInfo* created);

inline constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";

/// Whether validation layers are active that are older than this version of Vulkan.
bool has_layers_before(const InstanceApi& api, VkPhysicalDevice physical, std::uint32_t version);

/// `created` is as above. Ingot's own device leaves out an extension that its validation layers do not know.
MatrixSupport query_matrices(const InstanceApi& api, VkPhysicalDevice physical, const VkDeviceCreateInfo* created);

bool has_extension(const VulkanFeatures& features, std::string_view name);
/// Whether they are enough for the heap of textures that handles lead to.
bool has_descriptor_indexing(const VulkanFeatures& features);

}  // namespace ingot::vulkan
