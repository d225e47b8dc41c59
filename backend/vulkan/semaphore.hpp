#pragma once

#include "backend/vulkan/api.hpp"

#include <ingot/driver.hpp>

namespace ingot::vulkan {

/// A timeline semaphore.
class Semaphore final : public driver::Semaphore {
public:
    Semaphore(const DeviceApi& api, const driver::SemaphoreDesc& desc);

    NativeTimeline native() const override { return {.vulkan_semaphore = semaphore_}; }
    Result<SystemHandle> export_handle() const override;

    VkSemaphore get() const { return semaphore_; }

private:
    const DeviceApi& api_;
    bool shareable_;
    Unique<VkSemaphore> own_;
    VkSemaphore semaphore_ = VK_NULL_HANDLE;
};

}  // namespace ingot::vulkan
