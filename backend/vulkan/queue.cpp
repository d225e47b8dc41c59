#include "backend/vulkan/queue.hpp"

#include "backend/vulkan/graph.hpp"
#include "backend/vulkan/hand_over.hpp"
#include "support/deadline.hpp"

#include <algorithm>
#include <thread>

namespace ingot::vulkan {
namespace {

constexpr Timeout longest_silence = std::chrono::seconds(1);
/// A thread that sleeps in the driver can wake over 100 us late, which matters little to a longer wait.
constexpr Timeout longest_polling = std::chrono::milliseconds(5);

/// Whether nothing outside the queue is ordered against the submission, and all of it is recorded by Ingot, now.
bool can_be_divided(const driver::Submission& submission) {
    const auto is_recorded_elsewhere = [](const driver::Operation& each) {
        return std::holds_alternative<driver::Replay>(each) || std::holds_alternative<driver::Native>(each);
    };
    return submission.waits.empty() && submission.shared_waits.empty() && submission.shared_signals.empty() &&
           !has_shared_objects(submission) && std::ranges::none_of(submission.operations, is_recorded_elsewhere);
}

}  // namespace

Queue::Queue(Device& device, SharedQueue& shared, bool busy_waits)
    : device_(device),
      api_(device.api()),
      shared_(shared),
      polling_(busy_waits ? longest_polling : Timeout::zero()),
      semaphore_(api_, {}),
      pool_(device) {
    // An engine's device may be gone by the exit.
    if (device.adapter().info.type == AdapterType::cpu && !device.is_adopted()) {
        exit_wait_.emplace(semaphore_);
    }
    ++shared_.users;
}

Queue::~Queue() { --shared_.users; }

NativeContext Queue::native() {
    shared_.is_known_outside = true;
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

template <class Record>
VkCommandBuffer Queue::record_with(std::uint64_t value, const Record& record) {
    Commands& taken = take_commands(value);
    try {
        record(taken);
    } catch (...) {
        api_.vkResetCommandBuffer(taken.buffer, 0);  // So that it can be begun again.
        throw;
    }
    return taken.buffer;
}

VkCommandBuffer Queue::record_stretch(std::uint64_t value, const Stretch& stretch) {
    return record_with(value, [&](Commands& into) { record(device_, into.buffer, into.descriptors, stretch); });
}

// Each piece is twice as long as the one before, so that the submissions are few.
void Queue::send_ahead(const driver::Submission& submission) {
    constexpr std::size_t first_length = 128;
    const std::span all = submission.operations;
    if (all.size() < 2 * first_length || !can_be_divided(submission) || !device_.sender().is_idle()) {
        return;
    }
    const Scope scope = scope_of(all);
    for (std::size_t length = first_length; sent_ahead_ + (2 * length) <= all.size(); length *= 2) {
        const Stretch piece{all.subspan(sent_ahead_, length), submission.arguments, scope, sent_ahead_ == 0, false};
        device_.sender().send_ahead(shared_, record_stretch(submission.value, piece));
        sent_ahead_ += length;
    }
}

std::vector<VkCommandBuffer> Queue::commands_of(const driver::Submission& submission) {
    if (const std::span all = submission.operations; sent_ahead_ != 0 && !all.empty()) {
        return {
            record_stretch(submission.value, {all.subspan(sent_ahead_), submission.arguments, scope_of(all), false})};
    }
    std::vector<VkCommandBuffer> commands;
    const auto hand_over = [&](HandOver direction) {
        if (has_shared_objects(submission)) {
            commands.push_back(record_with(submission.value, [&](Commands& into) {
                record_hand_over(device_, into.buffer, submission, direction);
            }));
        }
    };
    hand_over(HandOver::acquire);
    for (std::span rest = submission.operations; !rest.empty();) {
        const auto replay =
            std::ranges::find_if(rest, [](const auto& each) { return std::holds_alternative<driver::Replay>(each); });
        if (const std::span before(rest.begin(), replay); has_work(before)) {
            commands.push_back(record_stretch(submission.value, {before, submission.arguments, scope_of(before)}));
        }
        if (replay == rest.end()) {
            break;
        }
        static_cast<const Graph*>(std::get<driver::Replay>(*replay).graph)->add_commands(commands);
        rest = {replay + 1, rest.end()};
    }
    hand_over(HandOver::release);
    return commands;
}

Result<void> Queue::submit(const driver::Submission& submission) {
    const Result<void> sent = guarded([&] {
        check_not_exited();
        send_ahead(submission);
        Batch batch{
            .queue = &shared_, .commands = commands_of(submission), .own = &semaphore_, .value = submission.value};
        for (const driver::Wait& wait : submission.waits) {
            batch.waits.emplace_back(&static_cast<Queue*>(wait.queue)->semaphore_, wait.value);
        }
        for (const auto& [semaphore, value] : submission.shared_waits) {
            batch.waits.emplace_back(static_cast<const Semaphore*>(semaphore), value);
        }
        for (const auto& [semaphore, value] : submission.shared_signals) {
            batch.shared_signals.emplace_back(static_cast<const Semaphore*>(semaphore), value);
        }
        last_sent_ = Clock::now();
        device_.sender().send(std::move(batch));
        sent_ahead_ = 0;
    });
    has_unsignalled_work_ = sent_ahead_ != 0;
    return sent;
}

// NVIDIA's driver 580 can go on waiting for a lost device for ever, and only tells a submission that it is lost.
void Queue::check_not_lost() {
    check_not_exited();
    device_.sender().check();
    if (Clock::now() - last_sent_.load() < longest_silence) {
        return;
    }
    last_sent_ = Clock::now();
    const std::scoped_lock lock(shared_);
    if (api_.vkQueueSubmit(shared_.queue, 0, nullptr, VK_NULL_HANDLE) == VK_ERROR_DEVICE_LOST) {
        fail_call(VK_ERROR_DEVICE_LOST, "vkQueueSubmit");
    }
}

Result<std::uint64_t> Queue::completed() {
    return guarded([&] {
        device_.sender().check();
        return semaphore_.value();
    });
}

Result<bool> Queue::wait(std::uint64_t value, Timeout timeout) {
    return guarded([&] {
        check_not_exited();
        if (has_unsignalled_work_ && timeout == forever) {
            // The device may be closing, and must not free the memory of that work while it runs.
            const std::scoped_lock lock(shared_);
            check(api_.vkQueueWaitIdle(shared_.queue), "vkQueueWaitIdle");
        }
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
