#pragma once

/// Raw Vulkan for the baselines, on a device that shares nothing with Ingot's.

#include "examples/engine/headless_vulkan.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

namespace ingot::bench {

using VulkanBuffer = engine::HeadlessVulkan::Buffer;

/// A compute shader whose only inputs are its push constants.
struct VulkanKernel {
    VkPipeline pipeline = VK_NULL_HANDLE;
    VkPipelineLayout layout = VK_NULL_HANDLE;

    void bind(VkCommandBuffer commands) const { vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline); }

    template <class T>
    void push(VkCommandBuffer commands, std::uint32_t offset, const T& value) const {
        vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, offset, sizeof(T), &value);
    }
};

/// A device with one queue, of the family that Ingot takes. All that is made with it lasts as long as it does.
/// A process can have only one, because Vulkan's functions are bound to its driver, past the loader.
class Vulkan {
public:
    /// `imports_host_memory` asks for what `import_host_buffer` needs, which every GPU with CUDA has.
    Vulkan(const std::array<std::uint8_t, 16>& uuid, bool imports_host_memory);

    engine::HeadlessVulkan& device() { return device_; }

    VulkanKernel create_kernel(std::span<const std::uint32_t> code, std::uint32_t push_constant_bytes);
    /// A source for copies, in ordinary pages, which CUDA can pin too. `bytes` is a multiple of 2 MiB.
    VulkanBuffer import_host_buffer(std::uint64_t bytes);

private:
    struct Free {
        void operator()(void* pages) const { std::free(pages); }
    };

    /// These outlive the device that imported them.
    std::vector<std::unique_ptr<void, Free>> pages_;
    engine::HeadlessVulkan device_;
};

/// Orders the writes of one earlier stage before the reads and writes of later dispatches.
inline void barrier_before_dispatch(VkCommandBuffer commands, VkPipelineStageFlags stage, VkAccessFlags writes) {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes,
                                 VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    vkCmdPipelineBarrier(commands, stage, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

/// Device memory that the host reaches through a staging buffer of the same size. Its copies follow the queue's earlier
/// work, and are complete on return.
class VulkanMemory {
public:
    VulkanMemory(Vulkan& vulkan, std::uint64_t bytes);

    VkDeviceAddress address() const { return memory_.address; }

    friend void write_words(const VulkanMemory& target, std::span<const std::uint32_t> words, std::uint64_t first_word);
    friend void read_words(const VulkanMemory& source, std::span<std::uint32_t> words, std::uint64_t first_word);

private:
    void copy(const VulkanBuffer& from, const VulkanBuffer& to, const VkBufferCopy& region) const;

    engine::HeadlessVulkan* device_;
    VulkanBuffer memory_;
    VulkanBuffer staging_;
};

void write_words(const VulkanMemory& target, std::span<const std::uint32_t> words, std::uint64_t first_word = 0);
void read_words(const VulkanMemory& source, std::span<std::uint32_t> words, std::uint64_t first_word = 0);

}  // namespace ingot::bench
