#pragma once

#include "backend/vulkan/device.hpp"

namespace ingot::vulkan {

/// Throws unless one of the `allowed` types is of this kind.
std::uint32_t choose_memory_type(const Adapter& adapter, std::uint32_t allowed, driver::MemoryKind kind);

/// Whether a handle with these properties can be exported or imported, as `desc` asks.
bool can_share(const VkExternalMemoryProperties& properties, const driver::MemoryDesc& desc);

/// The `VkDeviceMemory` of one buffer or image, or of a block of images.
class Backing {
public:
    Backing() = default;
    /// At least one of the last two is null.
    Backing(const Device& device, const driver::MemoryDesc& desc, const VkMemoryRequirements& needs, VkBuffer buffer,
            VkImage image);

    VkDeviceMemory get() const { return memory_.get(); }
    Result<SharedMemory> export_memory() const;

private:
    const Device* device_ = nullptr;
    std::uint32_t type_ = 0;
    Unique<VkDeviceMemory> memory_;
    std::uint64_t size_ = 0;
};

/// A buffer over the whole of one allocation, or an engine's buffer.
class Memory final : public driver::Memory {
public:
    Memory(const Device& device, const driver::MemoryDesc& desc);
    Memory(const Device& device, const NativeBuffer& wrapped);

    std::uint64_t address() const override { return address_; }
    std::byte* host() const override { return static_cast<std::byte*>(host_); }
    std::uint64_t size() const override { return size_; }
    void* vulkan_buffer() const override { return buffer_; }
    Result<SharedMemory> export_memory() const override { return backing_.export_memory(); }

    static VkBuffer buffer_of(driver::Location location) {
        return static_cast<const Memory*>(location.memory)->buffer_;
    }

private:
    Backing backing_;
    Unique<VkBuffer> own_buffer_;
    VkBuffer buffer_ = VK_NULL_HANDLE;
    std::uint64_t size_;
    std::uint64_t address_ = 0;
    void* host_ = nullptr;
};

/// Makes a buffer's or an image's create info share it among the device's queue families.
template <class Info>
Info among_families(const Adapter& adapter, Info info) {
    if (!adapter.sharing_families.empty()) {
        info.sharingMode = VK_SHARING_MODE_CONCURRENT;
        info.queueFamilyIndexCount = static_cast<std::uint32_t>(adapter.sharing_families.size());
        info.pQueueFamilyIndices = adapter.sharing_families.data();
    }
    return info;
}

inline constexpr VkExternalMemoryHandleTypeFlagBits shared_memory_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

}  // namespace ingot::vulkan
