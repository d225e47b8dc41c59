#include "backend/vulkan/features.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

namespace ingot::vulkan {
namespace {

using Core = VkPhysicalDeviceFeatures;
using V11 = VkPhysicalDeviceVulkan11Features;
using V12 = VkPhysicalDeviceVulkan12Features;

constexpr std::array indexing_features{&V12::runtimeDescriptorArray,
                                       &V12::descriptorBindingPartiallyBound,
                                       &V12::descriptorBindingUpdateUnusedWhilePending,
                                       &V12::descriptorBindingSampledImageUpdateAfterBind,
                                       &V12::descriptorBindingStorageImageUpdateAfterBind,
                                       &V12::shaderSampledImageArrayNonUniformIndexing,
                                       &V12::shaderStorageImageArrayNonUniformIndexing};

/// The struct of this type in the device's chain, or one with nothing enabled.
template <class Struct>
Struct enabled(const VkDeviceCreateInfo& created, std::uint32_t type) {
    Struct found{};
    for (const auto* each = static_cast<const VkBaseInStructure*>(created.pNext); each != nullptr; each = each->pNext) {
        if (each->sType == type) {
            std::memcpy(static_cast<void*>(&found), each, sizeof found);
        }
    }
    return found;
}

/// A struct of features is a header and then booleans.
template <class Struct>
void intersect(Struct& wanted, const Struct& has) {
    std::array<VkBool32, sizeof(Struct) / 4> a{};
    std::array<VkBool32, sizeof(Struct) / 4> b{};
    std::memcpy(a.data(), &wanted, sizeof wanted);
    std::memcpy(b.data(), &has, sizeof has);
    for (std::size_t i = sizeof(VkBaseInStructure) / 4; i < a.size(); ++i) {
        a.at(i) &= b.at(i);
    }
    std::memcpy(&wanted, a.data(), sizeof wanted);
}

/// Vulkan 1.2's features, with those that the engine enabled through their older structs.
V12 enabled_v12(const VkDeviceCreateInfo& created) {
    auto has = enabled<V12>(created, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    has.bufferDeviceAddress |= enabled<VkPhysicalDeviceBufferDeviceAddressFeatures>(
                                   created, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES)
                                   .bufferDeviceAddress;
    has.timelineSemaphore |= enabled<VkPhysicalDeviceTimelineSemaphoreFeatures>(
                                 created, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES)
                                 .timelineSemaphore;
    has.scalarBlockLayout |= enabled<VkPhysicalDeviceScalarBlockLayoutFeatures>(
                                 created, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SCALAR_BLOCK_LAYOUT_FEATURES)
                                 .scalarBlockLayout;
    return has;
}

std::vector<VkExtensionProperties> extensions_of(const InstanceApi& api, VkPhysicalDevice physical) {
    return enumerate<VkExtensionProperties>([&](auto* count, auto* items) {
        check(api.vkEnumerateDeviceExtensionProperties(physical, nullptr, count, items),
              "vkEnumerateDeviceExtensionProperties");
    });
}

bool offers(const std::vector<VkExtensionProperties>& offered, std::string_view name) {
    return std::ranges::any_of(offered, [&](const auto& each) { return each.extensionName == name; });
}

/// Whether the GPU offers the extension, or the engine has enabled it if there is an engine.
bool can_use(const InstanceApi& api, VkPhysicalDevice physical, const VkDeviceCreateInfo* created,
             std::string_view name) {
    return created != nullptr
               ? std::ranges::count(std::span(created->ppEnabledExtensionNames, created->enabledExtensionCount),
                                    name) != 0
               : offers(extensions_of(api, physical), name);
}

}  // namespace

VulkanFeatures query_features(const InstanceApi& api, VkPhysicalDevice physical) {
    const std::vector<VkExtensionProperties> offered = extensions_of(api, physical);
    VulkanFeatures all;
    for (const char* name :
         {VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME, VK_EXT_SHADER_ATOMIC_FLOAT_2_EXTENSION_NAME,
          VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
          VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME, VK_NV_SHADER_SUBGROUP_PARTITIONED_EXTENSION_NAME,
          VK_KHR_SHADER_NON_SEMANTIC_INFO_EXTENSION_NAME, VK_KHR_SHADER_CLOCK_EXTENSION_NAME,
          VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME}) {
        if (offers(offered, name)) {
            all.extensions.push_back(name);
        }
    }
    api.vkGetPhysicalDeviceFeatures2(physical, all.chain());

    // Others, such as robust access and capture replay, have a price.
    VulkanFeatures used{.atomic_float = all.atomic_float,
                        .atomic_float2 = all.atomic_float2,
                        .dot_product = all.dot_product,
                        .extensions = all.extensions,
                        .subgroup_size = all.subgroup_size,
                        .clock = all.clock};
    used.atomic_float.pNext = used.atomic_float2.pNext = used.dot_product.pNext = used.clock.pNext = nullptr;
    for (const auto feature :
         {&Core::shaderInt16, &Core::shaderInt64, &Core::shaderFloat64, &Core::imageCubeArray,
          &Core::textureCompressionBC, &Core::shaderStorageImageExtendedFormats,
          &Core::shaderStorageImageReadWithoutFormat, &Core::shaderStorageImageWriteWithoutFormat}) {
        used.core.features.*feature = all.core.features.*feature;
    }
    for (const auto feature :
         {&V11::storageBuffer16BitAccess, &V11::uniformAndStorageBuffer16BitAccess, &V11::storagePushConstant16,
          &V11::variablePointers, &V11::variablePointersStorageBuffer}) {
        used.v11.*feature = all.v11.*feature;
    }
    for (const auto feature :
         {&V12::bufferDeviceAddress, &V12::timelineSemaphore, &V12::scalarBlockLayout, &V12::shaderFloat16,
          &V12::shaderInt8, &V12::storageBuffer8BitAccess, &V12::uniformAndStorageBuffer8BitAccess,
          &V12::storagePushConstant8, &V12::shaderBufferInt64Atomics, &V12::shaderSharedInt64Atomics,
          &V12::shaderSubgroupExtendedTypes, &V12::vulkanMemoryModel, &V12::vulkanMemoryModelDeviceScope}) {
        used.v12.*feature = all.v12.*feature;
    }
    for (const auto feature : indexing_features) {
        used.v12.*feature = all.v12.*feature;
    }
    return used;
}

void keep_enabled(VulkanFeatures& features, const VkDeviceCreateInfo& created) {
    auto core = enabled<VkPhysicalDeviceFeatures2>(created, features.core.sType);
    if (created.pEnabledFeatures != nullptr) {
        core.features = *created.pEnabledFeatures;
    }
    intersect(features.core, core);
    intersect(features.v12, enabled_v12(created));
    const auto keep = [&]<class... Struct>(Struct&... wanted) {
        (intersect(wanted, enabled<Struct>(created, wanted.sType)), ...);
    };
    keep(features.v11, features.atomic_float, features.atomic_float2, features.dot_product, features.clock,
         features.subgroup_size);
    const auto v13 =
        enabled<VkPhysicalDeviceVulkan13Features>(created, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
    features.dot_product.shaderIntegerDotProduct |= v13.shaderIntegerDotProduct;
    features.subgroup_size.subgroupSizeControl |= v13.subgroupSizeControl;
    features.subgroup_size.computeFullSubgroups |= v13.computeFullSubgroups;
    const std::span extensions(created.ppEnabledExtensionNames, created.enabledExtensionCount);
    std::erase_if(features.extensions,
                  [&](std::string_view name) { return std::ranges::find(extensions, name) == extensions.end(); });
}

// A GPU that has the extension must have the feature.
bool has_conditional_rendering(const InstanceApi& api, VkPhysicalDevice physical, const VkDeviceCreateInfo* created) {
    return can_use(api, physical, created, VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME) &&
           (created == nullptr || enabled<VkPhysicalDeviceConditionalRenderingFeaturesEXT>(
                                      *created, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT)
                                          .conditionalRendering != 0);
}

bool has_layers_before(const InstanceApi& api, VkPhysicalDevice physical, std::uint32_t version) {
    const auto active = enumerate<VkLayerProperties>([&](auto* count, auto* items) {
        check(api.vkEnumerateDeviceLayerProperties(physical, count, items), "vkEnumerateDeviceLayerProperties");
    });
    return std::ranges::any_of(active, [&](const VkLayerProperties& layer) {
        return std::string_view(layer.layerName) == validation_layer && layer.specVersion < version;
    });
}

MatrixSupport query_matrices(const InstanceApi& api, VkPhysicalDevice physical, const VkDeviceCreateInfo* created) {
    const auto query = [&]<class Features>(Features features) {
        if (!can_use(api, physical, created, Features::extension) ||
            (created == nullptr && has_layers_before(api, physical, Features::since))) {
            return features;
        }
        VkPhysicalDeviceFeatures2 all{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &features};
        api.vkGetPhysicalDeviceFeatures2(physical, &all);
        return created != nullptr ? enabled<Features>(*created, features.type) : features;
    };
    return describe_matrices(api, physical, query(MatrixFeatures()), query(BfloatFeatures()));
}

bool has_extension(const VulkanFeatures& features, std::string_view name) {
    return std::ranges::find(features.extensions, name) != features.extensions.end();
}

bool has_descriptor_indexing(const VulkanFeatures& features) {
    return std::ranges::all_of(indexing_features, [&](auto feature) { return features.v12.*feature != 0; });
}

}  // namespace ingot::vulkan

VkPhysicalDeviceFeatures2* ingot::VulkanFeatures::chain(void* next) {
    core.pNext = &v11;
    v11.pNext = &v12;
    void** last = &v12.pNext;
    const auto link = [&](auto& features, std::string_view extension) {
        if (vulkan::has_extension(*this, extension)) {
            *last = &features;
            last = &features.pNext;
        }
    };
    link(atomic_float, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME);
    link(atomic_float2, VK_EXT_SHADER_ATOMIC_FLOAT_2_EXTENSION_NAME);
    link(dot_product, VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
    link(clock, VK_KHR_SHADER_CLOCK_EXTENSION_NAME);
    link(subgroup_size, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
    *last = next;
    return &core;
}
