#pragma once

#include "backend/vulkan/memory.hpp"

#include <map>
#include <optional>

namespace ingot::vulkan {

/// Some levels of an image. Its address is what stands for it among a launch's arguments.
struct ImageView {
    Unique<VkImageView> sampled;
    /// Of the first level. Null if shaders cannot write the image.
    Unique<VkImageView> storage;
    /// Of a cube, for shaders that sample its faces as layers.
    Unique<VkImageView> faces;
    TextureFormat format{};
    std::optional<std::uint32_t> heap_index;
};

/// It is always in the general layout.
class Image final : public driver::Image {
public:
    Image(Device& device, const driver::ImageDesc& desc);
    Image(const Image&) = delete;
    Image(Image&&) = delete;
    Image& operator=(const Image&) = delete;
    Image& operator=(Image&&) = delete;
    ~Image() override;

    Result<std::uint64_t> argument(driver::MipRange levels, std::uint64_t record) override;
    Result<std::uint64_t> slot_entry(driver::MipRange levels, std::uint64_t record) override;
    bool is_storage() const override { return (usage_ & VK_IMAGE_USAGE_STORAGE_BIT) != 0; }
    bool can_be_copied() const override;
    NativeTexture native() const override {
        return {.vulkan_image = image_, .vulkan_usage = usage_, .vulkan_format = format_};
    }
    Result<SharedMemory> export_memory() const override { return backing_.export_memory(); }

    /// Records a `driver::ImageStart`.
    void start(VkCommandBuffer commands) const;
    /// A barrier over all of it that changes nothing yet.
    VkImageMemoryBarrier barrier() const;
    const TextureDesc& desc() const { return desc_; }
    bool is_imported() const { return is_imported_; }

private:
    /// Leaves out storage if only that keeps it from being shared, and otherwise throws unless it can be.
    void fit_usage_to_sharing(const VkImageCreateInfo& info, const driver::MemoryDesc& sharing);
    /// Needs the mutex.
    ImageView& view(driver::MipRange levels);

    Device& device_;
    TextureDesc desc_;
    VkFormat format_;
    bool is_imported_;
    VkImageUsageFlags usage_ = 0;
    /// The first if it is shareable or imported, and otherwise the second.
    Backing backing_;
    ImageMemory::Place place_;
    Unique<VkImage> own_image_;
    VkImage image_ = VK_NULL_HANDLE;
    std::mutex mutex_;
    std::map<driver::MipRange, ImageView> views_;
};

void record_copy(const DeviceApi& api, VkCommandBuffer commands, const driver::ImageCopy& copy);

}  // namespace ingot::vulkan
