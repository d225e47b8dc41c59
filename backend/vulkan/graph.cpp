#include "backend/vulkan/graph.hpp"

#include "backend/vulkan/memory.hpp"

#include <algorithm>

namespace ingot::vulkan {

Graph::Graph(const Device& device, const driver::GraphDesc& desc) : device_(device), native_pool_(device) {
    std::vector<std::size_t> wave_of(desc.operations.size());
    for (std::uint32_t i = 0; i < desc.operations.size(); ++i) {
        for (const std::uint32_t earlier : desc.dependencies[i]) {
            wave_of[i] = std::max(wave_of[i], wave_of[earlier] + 1);
        }
        waves_.resize(std::max(waves_.size(), wave_of[i] + 1));
        waves_[wave_of[i]].push_back(i);
        if (const auto* native = std::get_if<driver::Native>(&desc.operations[i])) {
            record_native(*native);
        }
        parts_.query_count += std::holds_alternative<driver::Timestamp>(desc.operations[i]) ? 1U : 0U;
    }
    if (parts_.query_count != 0) {
        if (device.adapter().timestamp_bits == 0) {
            fail(ErrorCode::unsupported, "{} has no timestamps on its compute queues", device.adapter().info.name);
        }
        const DeviceApi& api = device.api();
        const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                         .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                         .queryCount = parts_.query_count};
        parts_.queries = create(api.device, api.vkCreateQueryPool, api.vkDestroyQueryPool, info, "vkCreateQueryPool");
    }
    record_waves(desc);
}

void Graph::record_native(const driver::Native& native) {
    std::vector<NativeBuffer> buffers;
    buffers.reserve(native.buffers.size());
    for (const driver::Range& range : native.buffers) {
        buffers.push_back(range.native());
    }
    const DeviceApi& api = device_.api();
    VkCommandBuffer commands = parts_.natives.emplace_back(native_pool_.allocate(VK_COMMAND_BUFFER_LEVEL_SECONDARY));
    const VkCommandBufferInheritanceInfo nothing{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                         VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &nothing};
    check(api.vkBeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");
    unwrap((*native.callback)({.vulkan_command_buffer = commands,
                               .vulkan_device = api.device,
                               .vulkan_get_device_proc_addr = reinterpret_cast<void (*)()>(api.find),
                               .buffers = buffers}));
    check(api.vkEndCommandBuffer(commands), "vkEndCommandBuffer");
}

void Graph::record_waves(const driver::GraphDesc& desc) {
    std::vector<driver::Operation> operations;
    for (const std::vector<std::uint32_t>& wave : waves_) {
        if (!operations.empty()) {
            operations.emplace_back(driver::Barrier{});
        }
        for (const std::uint32_t at : wave) {
            const driver::Operation& operation = desc.operations[at];
            if (const auto* stamp = std::get_if<driver::Timestamp>(&operation); stamp != nullptr && stamp->index == 0) {
                parts_.timestamps = stamp->destination;
            }
            if (!std::holds_alternative<driver::Barrier>(operation)) {
                operations.push_back(operation);
            }
        }
    }
    auto recording = std::make_shared<Recording>(Recording{CommandPool(device_), DescriptorArena(device_.api())});
    VkCommandBuffer commands = recording->pool.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    record(device_, commands, recording->descriptors, operations, desc.arguments, &parts_);
    recording_ = std::move(recording);
    commands_ = commands;
}

Result<bool> Graph::update(const driver::GraphDesc& desc, std::span<const std::uint32_t> /*changed*/) {
    return guarded([&] {
        record_waves(desc);
        return true;
    });
}

}  // namespace ingot::vulkan
