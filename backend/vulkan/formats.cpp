#include "backend/vulkan/formats.hpp"

#include "support/texture_format.hpp"

namespace ingot::vulkan {

FormatNames names_of(TextureFormat format) {
    constexpr std::array<FormatNames, all_texture_formats.size()> names{
        {{VK_FORMAT_R8_UNORM, spv::ImageFormatR8},
         {VK_FORMAT_R8G8_UNORM, spv::ImageFormatRg8},
         {VK_FORMAT_R8G8B8A8_UNORM, spv::ImageFormatRgba8},
         {VK_FORMAT_R8G8B8A8_SRGB, spv::ImageFormatUnknown},
         {VK_FORMAT_B8G8R8A8_UNORM, spv::ImageFormatUnknown},
         {VK_FORMAT_R16_SFLOAT, spv::ImageFormatR16f},
         {VK_FORMAT_R16G16B16A16_SFLOAT, spv::ImageFormatRgba16f},
         {VK_FORMAT_R32_SFLOAT, spv::ImageFormatR32f},
         {VK_FORMAT_R32_UINT, spv::ImageFormatR32ui},
         {VK_FORMAT_R32G32B32A32_SFLOAT, spv::ImageFormatRgba32f}}};
    return names.at(static_cast<std::size_t>(format));
}

std::map<TextureFormat, FormatSupport> supported_formats(const InstanceApi& api, VkPhysicalDevice physical,
                                                         const VkPhysicalDeviceFeatures& features,
                                                         std::uint32_t version) {
    std::map<TextureFormat, FormatSupport> formats;
    for (const TextureFormat format : all_texture_formats) {
        VkFormatProperties3 more{.sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3};
        VkFormatProperties2 properties{VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2,
                                       version >= VK_API_VERSION_1_3 ? &more : nullptr};
        api.vkGetPhysicalDeviceFormatProperties2(physical, names_of(format).vulkan, &properties);
        const auto has = [&](VkFormatFeatureFlags2 flag) {
            return ((properties.formatProperties.optimalTilingFeatures | more.optimalTilingFeatures) & flag) != 0;
        };
        // The device's features cover only the formats that SPIR-V can name. Any other must have the flag itself.
        const auto has_undeclared = [&](VkBool32 feature, VkFormatFeatureFlags2 flag) {
            return feature != 0 && (names_of(format).spirv != spv::ImageFormatUnknown || has(flag));
        };
        const bool is_extended = format == TextureFormat::r8_unorm || format == TextureFormat::rg8_unorm ||
                                 format == TextureFormat::r16_float;
        const bool declared = names_of(format).spirv != spv::ImageFormatUnknown &&
                              (!is_extended || features.shaderStorageImageExtendedFormats != 0);
        const bool store = has(VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT) && format != TextureFormat::rgba8_srgb &&
                           (declared || has_undeclared(features.shaderStorageImageWriteWithoutFormat,
                                                       VK_FORMAT_FEATURE_2_STORAGE_WRITE_WITHOUT_FORMAT_BIT));
        if (has(VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT)) {
            formats[format] = {
                .sample = true,
                .linear_filter =
                    has(VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT) && format != TextureFormat::r32_uint,
                .store = store,
                .load = store && (declared || has_undeclared(features.shaderStorageImageReadWithoutFormat,
                                                             VK_FORMAT_FEATURE_2_STORAGE_READ_WITHOUT_FORMAT_BIT)),
                .render_target = has(VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT)};
        }
    }
    return formats;
}

}  // namespace ingot::vulkan
