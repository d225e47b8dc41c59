#pragma once

#include "backend/vulkan/api.hpp"

#include <ingot/texture_desc.hpp>

#include <spirv/unified1/spirv.hpp>

#include <map>

namespace ingot::vulkan {

struct FormatNames {
    VkFormat vulkan;
    /// Unknown if a shader cannot declare it.
    spv::ImageFormat spirv;
};

/// A depth format has the colour format of the same bits, because a compute queue cannot copy to a depth image.
FormatNames names_of(TextureFormat format);

std::map<TextureFormat, FormatSupport> supported_formats(const InstanceApi& api, VkPhysicalDevice physical,
                                                         const VkPhysicalDeviceFeatures& features,
                                                         std::uint32_t version);

}  // namespace ingot::vulkan
