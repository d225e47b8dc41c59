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

FormatNames names_of(TextureFormat format);

std::map<TextureFormat, FormatSupport> supported_formats(const InstanceApi& api, VkPhysicalDevice physical,
                                                         const VkPhysicalDeviceFeatures& features,
                                                         std::uint32_t version);

}  // namespace ingot::vulkan
