#include "backend/vulkan/hand_over.hpp"

#include "backend/vulkan/image.hpp"

#include <algorithm>

namespace ingot::vulkan {

bool has_shared_objects(const driver::Submission& submission) {
    const driver::SharedObjects* shared = submission.shared_objects;
    return shared != nullptr && !(shared->memories.empty() && shared->images.empty());
}

void record_hand_over(const Device& device, VkCommandBuffer commands, const driver::Submission& submission,
                      HandOver direction) {
    const bool acquires = direction == HandOver::acquire;
    const Adapter& adapter = device.adapter();
    const std::uint32_t own = adapter.sharing_families.empty() ? adapter.queue_family : VK_QUEUE_FAMILY_IGNORED;
    const auto directed = [&](auto barrier) {
        (acquires ? barrier.dstAccessMask : barrier.srcAccessMask) =
            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
        barrier.srcQueueFamilyIndex = acquires ? VK_QUEUE_FAMILY_EXTERNAL : own;
        barrier.dstQueueFamilyIndex = acquires ? own : VK_QUEUE_FAMILY_EXTERNAL;
        return barrier;
    };
    std::vector<VkBufferMemoryBarrier> buffers;
    buffers.reserve(submission.shared_objects->memories.size());
    for (const driver::Memory* memory : submission.shared_objects->memories) {
        buffers.push_back(directed(VkBufferMemoryBarrier{.sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                                         .buffer = Memory::buffer_of({memory}),
                                                         .size = VK_WHOLE_SIZE}));
    }
    std::vector<VkImageMemoryBarrier> images;
    for (const driver::Image* each : submission.shared_objects->images) {
        const auto& image = *static_cast<const Image*>(each);
        const bool is_new = !image.is_imported() &&
                            std::ranges::count(submission.operations, driver::Operation(driver::ImageStart{each})) != 0;
        if (!acquires || !is_new) {
            images.push_back(directed(image.barrier()));
        }
    }
    const DeviceApi& api = device.api();
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(api.vkBeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");
    api.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                             nullptr, static_cast<std::uint32_t>(buffers.size()), buffers.data(),
                             static_cast<std::uint32_t>(images.size()), images.data());
    check(api.vkEndCommandBuffer(commands), "vkEndCommandBuffer");
}

}  // namespace ingot::vulkan
