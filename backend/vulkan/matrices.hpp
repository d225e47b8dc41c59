#pragma once

/// Cooperative matrices. Debian 12's headers are older than their extensions, so the structs are declared here.

#include "backend/vulkan/api.hpp"

#include <set>
#include <string>
#include <vector>

namespace ingot::vulkan {

/// VkPhysicalDeviceCooperativeMatrixFeaturesKHR.
struct MatrixFeatures {
    static constexpr const char* extension = "VK_KHR_cooperative_matrix";
    static constexpr std::uint32_t since = VK_MAKE_API_VERSION(0, 1, 3, 255);

    std::uint32_t type = 1000506000;
    void* next = nullptr;
    VkBool32 matrices = VK_FALSE;
    VkBool32 robust_access = VK_FALSE;
};

/// VkPhysicalDeviceShaderBfloat16FeaturesKHR.
struct BfloatFeatures {
    static constexpr const char* extension = "VK_KHR_shader_bfloat16";
    static constexpr std::uint32_t since = VK_MAKE_API_VERSION(0, 1, 4, 311);

    std::uint32_t type = 1000141000;
    void* next = nullptr;
    VkBool32 scalars = VK_FALSE;
    VkBool32 dot_products = VK_FALSE;
    VkBool32 matrices = VK_FALSE;
};

struct MatrixSupport {
    MatrixFeatures plain;
    BfloatFeatures bfloat;
    /// What the device has, as support/matrix_forms.hpp names it.
    std::set<std::string> forms;

    /// Adds the extensions that the device has, and gives the chain of their features, followed by `next`.
    void* enable(std::vector<const char*>& extensions, void* next);
    /// Whether products of 16 x 16 x 16 of this scalar can be summed in f32.
    bool has_cores_for(const std::string& scalar) const;
};

/// Lists the forms that go with the features.
MatrixSupport describe_matrices(const InstanceApi& api, VkPhysicalDevice physical, const MatrixFeatures& plain,
                                const BfloatFeatures& bfloat);

}  // namespace ingot::vulkan
