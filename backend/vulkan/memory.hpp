#pragma once

#include "backend/vulkan/device.hpp"

namespace ingot::vulkan {

/// A buffer over the whole of one allocation.
class Memory final : public driver::Memory {
public:
    Memory(const Device& device, const driver::MemoryDesc& desc);

    std::uint64_t address() const override { return address_; }
    std::byte* host() const override { return static_cast<std::byte*>(host_); }
    std::uint64_t size() const override { return size_; }

    static VkBuffer buffer_of(driver::Location location) {
        return static_cast<const Memory*>(location.memory)->buffer_.get();
    }

private:
    Unique<VkDeviceMemory> memory_;
    Unique<VkBuffer> buffer_;
    std::uint64_t size_;
    std::uint64_t address_ = 0;
    void* host_ = nullptr;
};

}  // namespace ingot::vulkan
