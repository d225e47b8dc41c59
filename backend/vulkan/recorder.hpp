#pragma once

#include "backend/vulkan/device.hpp"

#include <span>
#include <vector>

namespace ingot::vulkan {

/// Its command buffers last as long as it does, and can be recorded again. One thread at a time.
class CommandPool {
public:
    explicit CommandPool(const Device& device);

    VkCommandBuffer allocate(VkCommandBufferLevel level) const;

private:
    const DeviceApi& api_;
    Unique<VkCommandPool> pool_;
};

/// What a graph's operations refer to.
struct GraphParts {
    /// Secondary command buffers.
    std::vector<VkCommandBuffer> natives;
    Unique<VkQueryPool> queries;
    std::uint32_t query_count = 0;
    driver::Location timestamps;
};

/// Whether there is more than barriers.
bool has_work(std::span<const driver::Operation> operations);

/// Records a whole command buffer: a barrier against earlier ones, the operations, and a barrier for the host. With
/// `graph` it can be submitted again and again, also while it is pending.
void record(const Device& device, VkCommandBuffer commands, DescriptorArena& descriptors,
            std::span<const driver::Operation> operations, std::span<const std::byte> arguments,
            const GraphParts* graph);

}  // namespace ingot::vulkan
