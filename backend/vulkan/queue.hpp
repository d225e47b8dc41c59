#pragma once

#include "backend/vulkan/exit_wait.hpp"
#include "backend/vulkan/recorder.hpp"

#include <chrono>
#include <deque>
#include <optional>

namespace ingot::vulkan {

/// A timeline semaphore and command buffers, on a `VkQueue` that others may use too.
class Queue final : public driver::Queue {
public:
    Queue(Device& device, SharedQueue& shared, bool busy_waits);
    Queue(const Queue&) = delete;
    Queue(Queue&&) = delete;
    Queue& operator=(const Queue&) = delete;
    Queue& operator=(Queue&&) = delete;
    ~Queue() override;

    Result<void> submit(const driver::Submission& submission) override;
    Result<std::uint64_t> completed() override;
    Result<bool> wait(std::uint64_t value, Timeout timeout) override;
    NativeContext native() override;

private:
    using Clock = std::chrono::steady_clock;

    struct Commands {
        VkCommandBuffer buffer = VK_NULL_HANDLE;
        DescriptorArena descriptors;
        /// Its last submission.
        std::uint64_t value = 0;
    };

    Commands& take_commands(std::uint64_t value);
    /// Calls `record` with a command buffer of the submission with this value, and returns that buffer.
    template <class Record>
    VkCommandBuffer record_with(std::uint64_t value, const Record& record);
    VkCommandBuffer record_stretch(std::uint64_t value, const Stretch& stretch);
    /// Sends the start of a long submission in pieces, so that the GPU works while the rest is recorded.
    void send_ahead(const driver::Submission& submission);
    /// For all that has not been sent ahead.
    std::vector<VkCommandBuffer> commands_of(const driver::Submission& submission);
    /// For a wait that goes on. It takes the queue's lock only if nothing has been submitted for a while.
    void check_not_lost();

    Device& device_;
    const DeviceApi& api_;
    SharedQueue& shared_;
    /// How long a wait polls before it sleeps.
    Timeout polling_;
    Semaphore semaphore_;
    std::optional<ExitWait> exit_wait_;
    CommandPool pool_;
    /// The least recently submitted first.
    std::deque<Commands> commands_;
    /// How many operations were sent ahead with no signal after them yet. A retry goes on from there.
    std::size_t sent_ahead_ = 0;
    /// Whether a submission has failed after its start was sent ahead, and no signal has followed.
    std::atomic<bool> has_unsignalled_work_{false};
    /// A value that a wait has seen complete.
    std::atomic<std::uint64_t> completed_{0};
    std::atomic<Clock::time_point> last_sent_;
};

}  // namespace ingot::vulkan
