#include "backend/vulkan/queue.hpp"

#include "backend/vulkan/graph.hpp"
#include "support/deadline.hpp"

#include <algorithm>
#include <array>
#include <thread>

namespace ingot::vulkan {
namespace {

constexpr Timeout longest_silence = std::chrono::seconds(1);
/// A thread that sleeps in the driver can wake over 100 us late, which matters little to a longer wait.
constexpr Timeout longest_polling = std::chrono::milliseconds(5);

}  // namespace

Queue::Queue(const Device& device, SharedQueue& shared, bool busy_waits)
    : device_(device),
      api_(device.api()),
      shared_(shared),
      polling_(busy_waits ? longest_polling : Timeout::zero()),
      semaphore_(api_, {}),
      pool_(device) {
    ++shared_.users;
}

Queue::~Queue() { --shared_.users; }

NativeContext Queue::native() {
    return {.vulkan_queue = shared_.queue,
            .vulkan_queue_lock = {[&queue = shared_] { queue.lock(); }, [&queue = shared_] { queue.unlock(); }}};
}

Queue::Commands& Queue::take_commands(std::uint64_t value) {
    if (!commands_.empty() &&
        (commands_.front().value <= completed_ || commands_.front().value <= unwrap(completed()))) {
        commands_.push_back(std::move(commands_.front()));
        commands_.pop_front();
        commands_.back().descriptors.reset();
    } else {
        commands_.push_back({pool_.allocate(VK_COMMAND_BUFFER_LEVEL_PRIMARY), DescriptorArena(api_)});
    }
    commands_.back().value = value;
    return commands_.back();
}

Result<void> Queue::submit(const driver::Submission& submission) {
    return guarded([&] {
        check_not_exited();
        std::vector<VkCommandBuffer> commands;
        for (std::span rest = submission.operations; !rest.empty();) {
            const auto replay = std::ranges::find_if(
                rest, [](const auto& each) { return std::holds_alternative<driver::Replay>(each); });
            if (const std::span before(rest.begin(), replay); has_work(before)) {
                Commands& taken = take_commands(submission.value);
                commands.push_back(taken.buffer);
                try {
                    record(device_, taken.buffer, taken.descriptors, before, submission.arguments, nullptr);
                } catch (...) {
                    api_.vkResetCommandBuffer(taken.buffer, 0);  // So that it can be begun again.
                    throw;
                }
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
        for (const auto& [semaphore, value] : submission.shared_waits) {
            semaphores.push_back(static_cast<const Semaphore*>(semaphore)->get());
            values.push_back(value);
        }
        const std::vector<VkPipelineStageFlags> stages(values.size(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
        const auto count = static_cast<std::uint32_t>(values.size());
        // The signals follow the waits. The queue's own is last, so that the others are done with once it is reached.
        for (const auto& [semaphore, value] : submission.shared_signals) {
            semaphores.push_back(static_cast<const Semaphore*>(semaphore)->get());
            values.push_back(value);
        }
        semaphores.push_back(semaphore_.get());
        values.push_back(submission.value);
        const auto signals = static_cast<std::uint32_t>(values.size()) - count;
        const VkTimelineSemaphoreSubmitInfo timeline{
            VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, count, values.data(), signals, &values[count]};
        std::array<VkSubmitInfo, 2> batches{};
        batches.fill({.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .pNext = &timeline});
        batches[0].waitSemaphoreCount = count;
        batches[0].pWaitSemaphores = semaphores.data();
        batches[0].pWaitDstStageMask = stages.data();
        batches[0].commandBufferCount = static_cast<std::uint32_t>(commands.size());
        batches[0].pCommandBuffers = commands.data();
        // Mesa 22's lavapipe lets go of a batch's waits after its signals, when their semaphores may be destroyed.
        const std::uint32_t last = count != 0 && device_.adapter().info.type == AdapterType::cpu ? 1 : 0;
        batches[last].signalSemaphoreCount = signals;
        batches[last].pSignalSemaphores = &semaphores[count];
        check(send(std::span(batches).first(last + 1)), "vkQueueSubmit");
    });
}

VkResult Queue::send(std::span<const VkSubmitInfo> batches) {
    last_sent_ = Clock::now();
    const std::scoped_lock lock(shared_);
    return api_.vkQueueSubmit(shared_.queue, static_cast<std::uint32_t>(batches.size()), batches.data(),
                              VK_NULL_HANDLE);
}

// NVIDIA's driver 580 can go on waiting for a lost device for ever, and only tells a submission that it is lost.
void Queue::check_not_lost() {
    check_not_exited();
    if (Clock::now() - last_sent_.load() >= longest_silence && send({}) == VK_ERROR_DEVICE_LOST) {
        fail_call(VK_ERROR_DEVICE_LOST, "vkQueueSubmit");
    }
}

Result<std::uint64_t> Queue::completed() {
    return guarded([&] {
        check_not_exited();
        std::uint64_t value = 0;
        check(api_.vkGetSemaphoreCounterValue(api_.device, semaphore_.get(), &value), "vkGetSemaphoreCounterValue");
        return value;
    });
}

Result<bool> Queue::wait(std::uint64_t value, Timeout timeout) {
    return guarded([&] {
        check_not_exited();
        VkSemaphore semaphore = semaphore_.get();
        const VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &semaphore, &value};
        const Deadline deadline(timeout);
        const Deadline polling(polling_);
        for (;; std::this_thread::yield()) {
            const Timeout slice = polling.remaining() != Timeout::zero()
                                      ? Timeout::zero()
                                      : std::min(deadline.remaining(), longest_silence);
            const VkResult result =
                api_.vkWaitSemaphores(api_.device, &info, static_cast<std::uint64_t>(slice.count()));
            check(result, "vkWaitSemaphores");
            if (result == VK_SUCCESS) {
                completed_ = value;
                return true;
            }
            check_not_lost();
            if (deadline.remaining() == Timeout::zero()) {
                return false;
            }
        }
    });
}

}  // namespace ingot::vulkan
