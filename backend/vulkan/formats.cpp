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
                                                         const VkPhysicalDeviceFeatures& features) {
    std::map<TextureFormat, FormatSupport> formats;
    for (const TextureFormat format : all_texture_formats) {
        VkFormatProperties properties{};
        api.vkGetPhysicalDeviceFormatProperties(physical, names_of(format).vulkan, &properties);
        const auto has = [&](VkFormatFeatureFlags flag) { return (properties.optimalTilingFeatures & flag) != 0; };
        const bool is_extended = format == TextureFormat::r8_unorm || format == TextureFormat::rg8_unorm ||
                                 format == TextureFormat::r16_float;
        const bool declared = names_of(format).spirv != spv::ImageFormatUnknown &&
                              (!is_extended || features.shaderStorageImageExtendedFormats != 0);
        const bool store = has(VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT) && format != TextureFormat::rgba8_srgb &&
                           (declared || features.shaderStorageImageWriteWithoutFormat != 0);
        if (has(VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT)) {
            formats[format] = {.sample = true,
                               .linear_filter = has(VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT) &&
                                                format != TextureFormat::r32_uint,
                               .store = store,
                               .load = store && (declared || features.shaderStorageImageReadWithoutFormat != 0),
                               .render_target = has(VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT)};
        }
    }
    return formats;
}

}  // namespace ingot::vulkan
