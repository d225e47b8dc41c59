#pragma once

#include "backend/vulkan/api.hpp"

#include <ingot/driver.hpp>

#include <atomic>

namespace ingot::vulkan {

/// A timeline semaphore.
class Semaphore final : public driver::Semaphore {
public:
    Semaphore(const DeviceApi& api, const driver::SemaphoreDesc& desc);

    NativeTimeline native() const override;
    Result<SystemHandle> export_handle() const override;

    VkSemaphore get() const { return semaphore_; }
    /// The value that it has now.
    std::uint64_t value() const;
    /// Whether something other than this device's queues can signal it.
    bool is_known_outside() const { return is_known_outside_; }

    /// The last value that a `VkQueue` was told to give it.
    mutable std::atomic<std::uint64_t> sent{0};

private:
    const DeviceApi& api_;
    bool shareable_;
    mutable std::atomic<bool> is_known_outside_;
    Unique<VkSemaphore> own_;
    VkSemaphore semaphore_ = VK_NULL_HANDLE;
};

}  // namespace ingot::vulkan
