#include "backend/vulkan/formats.hpp"

#include "support/texture_format.hpp"

namespace ingot::vulkan {

FormatNames names_of(TextureFormat format) {
    constexpr std::array<FormatNames, all_texture_formats.size()> names{{
        {VK_FORMAT_R8_UNORM, spv::ImageFormatR8},
        {VK_FORMAT_R8G8_UNORM, spv::ImageFormatRg8},
        {VK_FORMAT_R8G8B8A8_UNORM, spv::ImageFormatRgba8},
        {VK_FORMAT_R8G8B8A8_SRGB, spv::ImageFormatUnknown},
        {VK_FORMAT_B8G8R8A8_UNORM, spv::ImageFormatUnknown},
        {VK_FORMAT_R16_SFLOAT, spv::ImageFormatR16f},
        {VK_FORMAT_R16G16B16A16_SFLOAT, spv::ImageFormatRgba16f},
        {VK_FORMAT_R32_SFLOAT, spv::ImageFormatR32f},
        {VK_FORMAT_R32_UINT, spv::ImageFormatR32ui},
        {VK_FORMAT_R32G32B32A32_SFLOAT, spv::ImageFormatRgba32f},
        {VK_FORMAT_R8_SNORM, spv::ImageFormatR8Snorm},
        {VK_FORMAT_R8_UINT, spv::ImageFormatR8ui},
        {VK_FORMAT_R8_SINT, spv::ImageFormatR8i},
        {VK_FORMAT_R8G8_SNORM, spv::ImageFormatRg8Snorm},
        {VK_FORMAT_R8G8_UINT, spv::ImageFormatRg8ui},
        {VK_FORMAT_R8G8_SINT, spv::ImageFormatRg8i},
        {VK_FORMAT_R8G8B8A8_SNORM, spv::ImageFormatRgba8Snorm},
        {VK_FORMAT_R8G8B8A8_UINT, spv::ImageFormatRgba8ui},
        {VK_FORMAT_R8G8B8A8_SINT, spv::ImageFormatRgba8i},
        {VK_FORMAT_B8G8R8A8_SRGB, spv::ImageFormatUnknown},
        {VK_FORMAT_R16_UNORM, spv::ImageFormatR16},
        {VK_FORMAT_R16_SNORM, spv::ImageFormatR16Snorm},
        {VK_FORMAT_R16_UINT, spv::ImageFormatR16ui},
        {VK_FORMAT_R16_SINT, spv::ImageFormatR16i},
        {VK_FORMAT_R16G16_UNORM, spv::ImageFormatRg16},
        {VK_FORMAT_R16G16_SNORM, spv::ImageFormatRg16Snorm},
        {VK_FORMAT_R16G16_UINT, spv::ImageFormatRg16ui},
        {VK_FORMAT_R16G16_SINT, spv::ImageFormatRg16i},
        {VK_FORMAT_R16G16_SFLOAT, spv::ImageFormatRg16f},
        {VK_FORMAT_R16G16B16A16_UNORM, spv::ImageFormatRgba16},
        {VK_FORMAT_R16G16B16A16_SNORM, spv::ImageFormatRgba16Snorm},
        {VK_FORMAT_R16G16B16A16_UINT, spv::ImageFormatRgba16ui},
        {VK_FORMAT_R16G16B16A16_SINT, spv::ImageFormatRgba16i},
        {VK_FORMAT_R32_SINT, spv::ImageFormatR32i},
        {VK_FORMAT_R32G32_UINT, spv::ImageFormatRg32ui},
        {VK_FORMAT_R32G32_SINT, spv::ImageFormatRg32i},
        {VK_FORMAT_R32G32_SFLOAT, spv::ImageFormatRg32f},
        {VK_FORMAT_R32G32B32A32_UINT, spv::ImageFormatRgba32ui},
        {VK_FORMAT_R32G32B32A32_SINT, spv::ImageFormatRgba32i},
        {VK_FORMAT_A2B10G10R10_UNORM_PACK32, spv::ImageFormatRgb10A2},
        {VK_FORMAT_A2B10G10R10_UINT_PACK32, spv::ImageFormatRgb10a2ui},
        {VK_FORMAT_B10G11R11_UFLOAT_PACK32, spv::ImageFormatR11fG11fB10f},
        {VK_FORMAT_R16_UNORM, spv::ImageFormatUnknown},
        {VK_FORMAT_R32_SFLOAT, spv::ImageFormatUnknown},
        {VK_FORMAT_BC1_RGBA_UNORM_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC1_RGBA_SRGB_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC2_UNORM_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC2_SRGB_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC3_UNORM_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC3_SRGB_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC4_UNORM_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC4_SNORM_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC5_UNORM_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC5_SNORM_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC6H_UFLOAT_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC6H_SFLOAT_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC7_UNORM_BLOCK, spv::ImageFormatUnknown},
        {VK_FORMAT_BC7_SRGB_BLOCK, spv::ImageFormatUnknown},
    }};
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
        const FormatInfo& info = info_of(format);
        const bool is_extended = needs_extended_formats(names_of(format).spirv);
        const bool declared = names_of(format).spirv != spv::ImageFormatUnknown &&
                              (!is_extended || features.shaderStorageImageExtendedFormats != 0);
        const bool store = has(VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT) && info.can_be_stored() &&
                           (declared || has_undeclared(features.shaderStorageImageWriteWithoutFormat,
                                                       VK_FORMAT_FEATURE_2_STORAGE_WRITE_WITHOUT_FORMAT_BIT));
        if (has(VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT) &&
            (info.packing != Packing::blocks || features.textureCompressionBC != 0)) {
            formats[format] = {
                .sample = true,
                .linear_filter = has(VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT) && !info.is_integer(),
                .store = store,
                .load = store && (declared || has_undeclared(features.shaderStorageImageReadWithoutFormat,
                                                             VK_FORMAT_FEATURE_2_STORAGE_READ_WITHOUT_FORMAT_BIT)),
                .render_target = has(VK_FORMAT_FEATURE_COLOR_ATTACHMENT_BIT) && info.packing != Packing::depth};
        }
    }
    return formats;
}

}  // namespace ingot::vulkan
