#include "backend/vulkan/queue.hpp"

#include "backend/vulkan/graph.hpp"

#include <algorithm>

namespace ingot::vulkan {

Queue::Queue(const Device& device, SharedQueue& shared)
    : device_(device), api_(device.api()), shared_(shared), pool_(device) {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo semaphore{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
    semaphore_ = create(api_.device, api_.vkCreateSemaphore, api_.vkDestroySemaphore, semaphore, "vkCreateSemaphore");
    ++shared_.users;
}

Queue::~Queue() { --shared_.users; }

VkCommandBuffer Queue::take_commands(std::uint64_t value) {
    VkCommandBuffer buffer = VK_NULL_HANDLE;
    if (!commands_.empty() &&
        (commands_.front().value <= completed_ || commands_.front().value <= unwrap(completed()))) {
        buffer = commands_.front().buffer;
        commands_.pop_front();
    } else {
        buffer = pool_.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY);
    }
    commands_.push_back({buffer, value});
    return buffer;
}

Result<void> Queue::submit(const driver::Submission& submission) {
    return guarded([&] {
        std::vector<VkCommandBuffer> commands;
        for (std::span rest = submission.operations; !rest.empty();) {
            const auto replay = std::ranges::find_if(
                rest, [](const auto& each) { return std::holds_alternative<driver::Replay>(each); });
            if (const std::span before(rest.begin(), replay); has_work(before)) {
                commands.push_back(take_commands(submission.value));
                record(device_, commands.back(), before, submission.arguments, nullptr);
            }
            if (replay == rest.end()) {
                break;
            }
            commands.push_back(static_cast<const Graph*>(std::get<driver::Replay>(*replay).graph)->commands());
            rest = {replay + 1, rest.end()};
        }

        std::vector<VkSemaphore> semaphores;
        std::vector<std::uint64_t> values;
        for (const driver::Wait& wait : submission.waits) {
            semaphores.push_back(static_cast<Queue*>(wait.queue)->semaphore_.get());
            values.push_back(wait.value);
        }
        const std::vector<VkPipelineStageFlags> stages(values.size(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
        const auto count = static_cast<std::uint32_t>(values.size());
        VkSemaphore signal = semaphore_.get();
        const VkTimelineSemaphoreSubmitInfo timeline{
            VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, count, values.data(), 1, &submission.value};
        const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                .pNext = &timeline,
                                .waitSemaphoreCount = count,
                                .pWaitSemaphores = semaphores.data(),
                                .pWaitDstStageMask = stages.data(),
                                .commandBufferCount = static_cast<std::uint32_t>(commands.size()),
                                .pCommandBuffers = commands.data(),
                                .signalSemaphoreCount = 1,
                                .pSignalSemaphores = &signal};
        const std::scoped_lock lock(shared_.mutex);
        check(api_.vkQueueSubmit(shared_.queue, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
    });
}

Result<std::uint64_t> Queue::completed() {
    return guarded([&] {
        std::uint64_t value = 0;
        check(api_.vkGetSemaphoreCounterValue(api_.device, semaphore_.get(), &value), "vkGetSemaphoreCounterValue");
        return value;
    });
}

Result<bool> Queue::wait(std::uint64_t value, Timeout timeout) {
    return guarded([&] {
        VkSemaphore semaphore = semaphore_.get();
        const VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &semaphore, &value};
        const VkResult result = api_.vkWaitSemaphores(
            api_.device, &info, timeout == forever ? UINT64_MAX : static_cast<std::uint64_t>(timeout.count()));
        check(result, "vkWaitSemaphores");
        if (result == VK_SUCCESS) {
            completed_ = value;
        }
        return result == VK_SUCCESS;
    });
}

}  // namespace ingot::vulkan
