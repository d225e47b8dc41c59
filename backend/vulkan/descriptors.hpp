#pragma once

/// Descriptors, which only images and samplers need.

#include "backend/vulkan/api.hpp"

#include <map>
#include <mutex>
#include <span>

namespace ingot::vulkan {

/// One binding of each type, numbered from 0.
Unique<VkDescriptorSetLayout> create_set_layout(const DeviceApi& api, std::span<const VkDescriptorType> types);

/// The descriptor sets of one command buffer. One thread at a time.
class DescriptorArena {
public:
    explicit DescriptorArena(const DeviceApi& api) : api_(&api) {}

    VkDescriptorSet allocate(VkDescriptorSetLayout layout, std::uint32_t descriptors);
    /// Frees them all, and keeps the pools.
    void reset();

private:
    const DeviceApi* api_;
    std::vector<Unique<VkDescriptorPool>> pools_;
    /// How many pools are in use, and how many descriptors the last of those has left.
    std::size_t used_ = 0;
    std::uint32_t room_ = 0;
};

class Samplers;

/// The images and samplers that handles and tables lead to: set 1 of the pipelines that use any. It is made on first
/// need. Thread-safe.
class TextureHeap {
public:
    TextureHeap(const DeviceApi& api, std::uint32_t capacity) : api_(api), capacity_(capacity) {}

    VkDescriptorSetLayout layout();
    /// Once there is a layout.
    VkDescriptorSet set() const { return set_; }
    /// `storage` can be null.
    std::uint32_t add(VkImageView sampled, VkImageView storage);
    void remove(std::uint32_t index);
    /// Puts every possible sampler in the heap, once there is a layout.
    void add_samplers(Samplers& samplers);

private:
    const DeviceApi& api_;
    std::uint32_t capacity_;
    std::mutex mutex_;
    Unique<VkDescriptorSetLayout> layout_;
    Unique<VkDescriptorPool> pool_;
    VkDescriptorSet set_ = VK_NULL_HANDLE;
    std::uint32_t next_ = 0;
    std::vector<std::uint32_t> free_;
    bool has_samplers_ = false;
};

/// A `VkSampler` for each value that has been used. Thread-safe.
class Samplers {
public:
    explicit Samplers(const DeviceApi& api) : api_(api) {}

    /// From `driver::pack`.
    VkSampler get(std::uint64_t packed);

private:
    const DeviceApi& api_;
    std::mutex mutex_;
    std::map<std::uint64_t, Unique<VkSampler>> samplers_;
};

}  // namespace ingot::vulkan
