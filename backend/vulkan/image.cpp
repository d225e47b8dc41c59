#include "backend/vulkan/image.hpp"

#include "backend/vulkan/formats.hpp"

namespace ingot::vulkan {
namespace {

constexpr VkImageUsageFlags basic_usage =
    VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT;

VkImage image_of(const driver::ImagePlace& place) { return static_cast<VkImage>(place.image->native().vulkan_image); }

VkImageSubresourceLayers level_of(const driver::ImagePlace& place) {
    return {VK_IMAGE_ASPECT_COLOR_BIT, place.origin.mip, 0, 1};
}

VkOffset3D offset_of(const driver::ImagePlace& place) {
    return {static_cast<std::int32_t>(place.origin.x), static_cast<std::int32_t>(place.origin.y),
            static_cast<std::int32_t>(place.origin.z)};
}

}  // namespace

Image::Image(Device& device, const driver::ImageDesc& desc)
    : device_(device), desc_(desc.texture), is_imported_(desc.imported != nullptr) {
    const VkImageUsageFlags storage =
        device.adapter().info.formats.at(desc_.format).store ? VK_IMAGE_USAGE_STORAGE_BIT : 0;
    if (desc.wrapped != nullptr) {
        image_ = static_cast<VkImage>(desc.wrapped->vulkan_image);
        usage_ = desc.wrapped->vulkan_usage & (storage | ~VkImageUsageFlags{VK_IMAGE_USAGE_STORAGE_BIT});
        if (image_ == VK_NULL_HANDLE || (usage_ & basic_usage) != basic_usage) {
            fail(ErrorCode::invalid_argument,
                 "on Vulkan it needs a vulkan_image, whose vulkan_usage has sampling and both transfers");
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
                           .imageType = desc_.dimensions == 3 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
                           .format = names_of(desc_.format).vulkan,
                           .extent = {desc_.size.width, desc_.size.height, desc_.size.depth},
                           .mipLevels = desc_.mip_levels,
                           .arrayLayers = 1,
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
                                                     usage};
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
    const auto make = [&](std::uint32_t count) {
        const VkImageViewCreateInfo info{
            .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
            .image = image_,
            .viewType = desc_.dimensions == 3 ? VK_IMAGE_VIEW_TYPE_3D : VK_IMAGE_VIEW_TYPE_2D,
            .format = names_of(desc_.format).vulkan,
            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, levels.first, count, 0, 1}};
        return create(api.device, api.vkCreateImageView, api.vkDestroyImageView, info, "vkCreateImageView");
    };
    if (!views_.contains(levels)) {
        views_[levels] = {make(levels.count), is_storage() ? make(1) : nullptr, desc_.format};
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

VkImageMemoryBarrier Image::barrier() const {
    return {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
            .oldLayout = VK_IMAGE_LAYOUT_GENERAL,
            .newLayout = VK_IMAGE_LAYOUT_GENERAL,
            .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
            .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
            .image = image_,
            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, desc_.mip_levels, 0, 1}};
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
    const VkExtent3D size{copy.size.width, copy.size.height, copy.size.depth};
    const auto* from = std::get_if<driver::ImagePlace>(&copy.source);
    const auto* to = std::get_if<driver::ImagePlace>(&copy.destination);
    if (from != nullptr && to != nullptr) {
        const VkImageCopy region{level_of(*from), offset_of(*from), level_of(*to), offset_of(*to), size};
        api.vkCmdCopyImage(commands, image_of(*from), layout, image_of(*to), layout, 1, &region);
        return;
    }
    const auto& image = std::get<driver::ImagePlace>(from != nullptr ? copy.source : copy.destination);
    const auto& linear = std::get<driver::LinearPlace>(from != nullptr ? copy.destination : copy.source);
    const VkBufferImageCopy region{linear.start.offset, linear.row_pitch / copy.texel_bytes,
                                   linear.slice_rows,   level_of(image),
                                   offset_of(image),    size};
    if (from != nullptr) {
        api.vkCmdCopyImageToBuffer(commands, image_of(image), layout, Memory::buffer_of(linear.start), 1, &region);
    } else {
        api.vkCmdCopyBufferToImage(commands, Memory::buffer_of(linear.start), image_of(image), layout, 1, &region);
    }
}

}  // namespace ingot::vulkan
