#include "backend/vulkan/image.hpp"

#include "backend/vulkan/formats.hpp"
#include "support/texture_format.hpp"

namespace ingot::vulkan {
namespace {

constexpr VkImageUsageFlags basic_usage =
    VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;

const Image& image_of(const driver::ImagePlace& place) { return *static_cast<const Image*>(place.image); }

VkImage handle_of(const driver::ImagePlace& place) { return static_cast<VkImage>(place.image->native().vulkan_image); }

bool is_volume(const driver::ImagePlace& place) { return image_of(place).desc().dimensions == 3; }

std::uint32_t layers_of(const TextureDesc& desc) { return desc.dimensions == 3 ? 1 : desc.size.depth; }

VkImageSubresourceLayers level_of(const driver::ImagePlace& place, Extent size) {
    return {VK_IMAGE_ASPECT_COLOR_BIT, place.origin.mip, is_volume(place) ? 0 : place.origin.z,
            is_volume(place) ? 1 : size.depth};
}

VkOffset3D offset_of(const driver::ImagePlace& place) {
    const std::uint32_t block = block_length(image_of(place).desc().format);
    return {static_cast<std::int32_t>(place.origin.x * block), static_cast<std::int32_t>(place.origin.y * block),
            static_cast<std::int32_t>(is_volume(place) ? place.origin.z : 0)};
}

/// The last block of a row or column may hang over the level's edge.
VkExtent3D texels_of(const driver::ImagePlace& place, Extent size) {
    const TextureDesc& desc = image_of(place).desc();
    const std::uint32_t block = block_length(desc.format);
    const Extent whole = desc.mip_extent(place.origin.mip);
    return {std::min(size.width * block, whole.width - (place.origin.x * block)),
            std::min(size.height * block, whole.height - (place.origin.y * block)), is_volume(place) ? size.depth : 1};
}

VkImageViewType view_type(const TextureDesc& desc, bool as_layers) {
    if (desc.cube) {
        return as_layers      ? VK_IMAGE_VIEW_TYPE_2D_ARRAY
               : desc.layered ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY
                              : VK_IMAGE_VIEW_TYPE_CUBE;
    }
    if (desc.dimensions == 1) {
        return desc.layered ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_1D;
    }
    return desc.dimensions == 3 ? VK_IMAGE_VIEW_TYPE_3D
           : desc.layered       ? VK_IMAGE_VIEW_TYPE_2D_ARRAY
                                : VK_IMAGE_VIEW_TYPE_2D;
}

bool is_depth(VkFormat format) {
    return format >= VK_FORMAT_D16_UNORM && format <= VK_FORMAT_D32_SFLOAT_S8_UINT && format != VK_FORMAT_S8_UINT;
}

VkFormat format_of(const driver::ImageDesc& desc) {
    const TextureFormat format = desc.texture.format;
    if (desc.wrapped == nullptr || info_of(format).packing != Packing::depth) {
        return names_of(format).vulkan;
    }
    const auto given = static_cast<VkFormat>(desc.wrapped->vulkan_format);
    if (given != VK_FORMAT_UNDEFINED && given != names_of(format).vulkan && !is_depth(given)) {
        fail(ErrorCode::type_mismatch, "it is {}, but its vulkan_format ({}) has no depth", to_string(format),
             desc.wrapped->vulkan_format);
    }
    return given != VK_FORMAT_UNDEFINED         ? given
           : format == TextureFormat::d16_unorm ? VK_FORMAT_D16_UNORM
                                                : VK_FORMAT_D32_SFLOAT;
}

}  // namespace

Image::Image(Device& device, const driver::ImageDesc& desc)
    : device_(device), desc_(desc.texture), format_(format_of(desc)), is_imported_(desc.imported != nullptr) {
    if (desc_.cube && desc_.layered && device.adapter().features.core.features.imageCubeArray == 0) {
        fail(ErrorCode::unsupported, "an array of cubes needs imageCubeArray, which {} lacks",
             device.adapter().info.name);
    }
    const VkImageUsageFlags storage =
        device.adapter().info.formats.at(desc_.format).store ? VK_IMAGE_USAGE_STORAGE_BIT : 0;
    if (desc.wrapped != nullptr) {
        image_ = static_cast<VkImage>(desc.wrapped->vulkan_image);
        usage_ = desc.wrapped->vulkan_usage & (storage | ~VkImageUsageFlags{VK_IMAGE_USAGE_STORAGE_BIT});
        const VkImageUsageFlags needed =
            is_depth(format_) ? VkImageUsageFlags{VK_IMAGE_USAGE_SAMPLED_BIT} : basic_usage;
        if (image_ == VK_NULL_HANDLE || (usage_ & needed) != needed) {
            fail(ErrorCode::invalid_argument,
                 "on Vulkan it needs a vulkan_image, whose vulkan_usage has sampling and, unless it is of depth, both "
                 "transfers");
        }
        return;
    }
    const DeviceApi& api = device.api();
    usage_ = basic_usage | storage | (desc_.render_target ? VkImageUsageFlags{VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT} : 0);
    const VkExternalMemoryImageCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, nullptr,
                                                   shared_memory_type};
    const driver::MemoryDesc sharing{.shareable = desc_.shareable, .imported = desc.imported};
    const bool is_shared = desc_.shareable || is_imported_;
    VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                           .pNext = is_shared ? &external : nullptr,
                           .flags = desc_.cube ? VkImageCreateFlags{VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT} : 0,
                           .imageType = static_cast<VkImageType>(desc_.dimensions - 1),
                           .format = format_,
                           .extent = {desc_.size.width, desc_.size.height, desc_.size.depth / layers_of(desc_)},
                           .mipLevels = desc_.mip_levels,
                           .arrayLayers = layers_of(desc_),
                           .samples = VK_SAMPLE_COUNT_1_BIT};
    if (is_shared) {
        fit_usage_to_sharing(info, sharing);
    }
    info.usage = usage_;
    own_image_ = create(api.device, api.vkCreateImage, api.vkDestroyImage, among_families(device.adapter(), info),
                        "vkCreateImage");
    image_ = own_image_.get();
    VkMemoryRequirements needs{};
    api.vkGetImageMemoryRequirements(api.device, image_, &needs);
    if (is_shared) {
        backing_ = Backing(device, sharing, needs, VK_NULL_HANDLE, image_);
        place_.memory = backing_.get();
    } else {
        place_ = device.image_memory().allocate(needs);
    }
    check(api.vkBindImageMemory(api.device, image_, place_.memory, place_.offset), "vkBindImageMemory");
}

void Image::fit_usage_to_sharing(const VkImageCreateInfo& info, const driver::MemoryDesc& sharing) {
    const VkPhysicalDeviceExternalImageFormatInfo handle{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO,
                                                         nullptr, shared_memory_type};
    for (const VkImageUsageFlags usage : {usage_, usage_ & ~VkImageUsageFlags{VK_IMAGE_USAGE_STORAGE_BIT}}) {
        const VkPhysicalDeviceImageFormatInfo2 asked{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
                                                     &handle,
                                                     info.format,
                                                     info.imageType,
                                                     info.tiling,
                                                     usage,
                                                     info.flags};
        VkExternalImageFormatProperties external{.sType = VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES};
        VkImageFormatProperties2 properties{VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2, &external};
        if (device_.instance().vkGetPhysicalDeviceImageFormatProperties2(device_.adapter().physical, &asked,
                                                                         &properties) == VK_SUCCESS &&
            can_share(external.externalMemoryProperties, sharing)) {
            usage_ = usage;
            return;
        }
    }
    fail(ErrorCode::unsupported, "{} cannot {} a {}D texture of {} in this way", device_.adapter().info.name,
         is_imported_ ? "import" : "export", desc_.dimensions, to_string(desc_.format));
}

Image::~Image() {
    for (const auto& [levels, each] : views_) {
        if (each.heap_index) {
            device_.heap().remove(*each.heap_index);
        }
    }
}

ImageView& Image::view(driver::MipRange levels) {
    const DeviceApi& api = device_.api();
    const auto make = [&](std::uint32_t count, bool as_layers) {
        const VkImageViewCreateInfo info{
            .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
            .image = image_,
            .viewType = view_type(desc_, as_layers),
            .format = format_,
            .subresourceRange = {is_depth(format_) ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT,
                                 levels.first, count, 0, layers_of(desc_)}};
        return create(api.device, api.vkCreateImageView, api.vkDestroyImageView, info, "vkCreateImageView");
    };
    if (!views_.contains(levels)) {
        views_[levels] = {make(levels.count, false), is_storage() ? make(1, true) : nullptr,
                          desc_.cube ? make(levels.count, true) : nullptr, desc_.format};
    }
    return views_[levels];
}

Result<std::uint64_t> Image::argument(driver::MipRange levels, std::uint64_t /*record*/) {
    const std::scoped_lock lock(mutex_);
    return guarded([&] { return reinterpret_cast<std::uint64_t>(&view(levels)); });
}

Result<std::uint64_t> Image::slot_entry(driver::MipRange levels, std::uint64_t /*record*/) {
    const std::scoped_lock lock(mutex_);
    return guarded([&]() -> std::uint64_t {
        ImageView& wanted = view(levels);
        if (!wanted.heap_index) {
            wanted.heap_index = device_.heap().add(wanted.sampled.get(), wanted.storage.get());
        }
        return *wanted.heap_index;
    });
}

bool Image::can_be_copied() const { return !is_depth(format_); }

VkImageMemoryBarrier Image::barrier() const {
    return {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
            .oldLayout = VK_IMAGE_LAYOUT_GENERAL,
            .newLayout = VK_IMAGE_LAYOUT_GENERAL,
            .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
            .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
            .image = image_,
            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, desc_.mip_levels, 0, layers_of(desc_)}};
}

void Image::start(VkCommandBuffer commands) const {
    if (!own_image_ || is_imported_) {
        return;
    }
    VkImageMemoryBarrier first = barrier();
    first.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    first.oldLayout = VK_IMAGE_LAYOUT_UNDEFINED;
    device_.api().vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                       0, 0, nullptr, 0, nullptr, 1, &first);
}

void record_copy(const DeviceApi& api, VkCommandBuffer commands, const driver::ImageCopy& copy) {
    constexpr VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
    const auto* from = std::get_if<driver::ImagePlace>(&copy.source);
    const auto* to = std::get_if<driver::ImagePlace>(&copy.destination);
    if (from != nullptr && to != nullptr) {
        const VkImageCopy region{level_of(*from, copy.size), offset_of(*from), level_of(*to, copy.size), offset_of(*to),
                                 texels_of(is_volume(*to) ? *to : *from, copy.size)};
        api.vkCmdCopyImage(commands, handle_of(*from), layout, handle_of(*to), layout, 1, &region);
        return;
    }
    const auto& image = std::get<driver::ImagePlace>(from != nullptr ? copy.source : copy.destination);
    const auto& linear = std::get<driver::LinearPlace>(from != nullptr ? copy.destination : copy.source);
    const std::uint32_t block = block_length(image_of(image).desc().format);
    const VkBufferImageCopy region{linear.start.offset,       linear.row_pitch / copy.texel_bytes * block,
                                   linear.slice_rows * block, level_of(image, copy.size),
                                   offset_of(image),          texels_of(image, copy.size)};
    if (from != nullptr) {
        api.vkCmdCopyImageToBuffer(commands, handle_of(image), layout, Memory::buffer_of(linear.start), 1, &region);
    } else {
        api.vkCmdCopyBufferToImage(commands, Memory::buffer_of(linear.start), handle_of(image), layout, 1, &region);
    }
}

}  // namespace ingot::vulkan
