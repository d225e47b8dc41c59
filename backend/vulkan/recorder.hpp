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

/// Pipeline stages, with the ways in which they reach memory.
struct Scope {
    VkPipelineStageFlags stages = 0;
    VkAccessFlags reads = 0;
    VkAccessFlags writes = 0;

    Scope operator|(const Scope& other) const {
        return {stages | other.stages, reads | other.reads, writes | other.writes};
    }
};

/// What the operations do together, so that dispatches alone get the cheapest barriers.
Scope scope_of(std::span<const driver::Operation> operations);

/// The operations of one command buffer, which may be one of several that run in a row.
struct Stretch {
    std::span<const driver::Operation> operations;
    std::span<const std::byte> arguments;
    /// Of the whole row.
    Scope scope;
    /// The first starts with a barrier against earlier work, and the last ends with a barrier for the host.
    bool is_first = true;
    bool is_last = true;
    /// If this is set, the command buffer can be submitted again and again, also while it is pending.
    const GraphParts* graph = nullptr;
    /// The positions of the barriers that follow a write of a condition, in rising order.
    std::span<const std::size_t> after_decisions{};
};

void record(const Device& device, VkCommandBuffer commands, DescriptorArena& descriptors, const Stretch& stretch);

/// Lets the callback record its work.
void call_native(const DeviceApi& api, const driver::Native& native, VkCommandBuffer commands);

}  // namespace ingot::vulkan
