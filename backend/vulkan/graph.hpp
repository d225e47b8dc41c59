#pragma once

#include "backend/vulkan/recorder.hpp"

namespace ingot::vulkan {

/// A reusable command buffer. Operations go in the earliest wave that their dependencies allow, with one barrier
/// between waves. A pending command buffer cannot change, so an update records a fresh one.
class Graph final : public driver::Graph {
public:
    Graph(const Device& device, const driver::GraphDesc& desc);

    Result<bool> update(const driver::GraphDesc& desc, std::span<const std::uint32_t> changed) override;
    std::shared_ptr<const void> in_use() const override { return recording_; }
    VkCommandBuffer commands() const { return commands_; }

private:
    struct Recording {
        CommandPool pool;
        DescriptorArena descriptors;
    };

    void record_native(const driver::Native& native);
    void record_waves(const driver::GraphDesc& desc);

    const Device& device_;
    CommandPool native_pool_;
    GraphParts parts_;
    std::vector<std::vector<std::uint32_t>> waves_;
    std::shared_ptr<const Recording> recording_;
    VkCommandBuffer commands_ = VK_NULL_HANDLE;
};

}  // namespace ingot::vulkan
