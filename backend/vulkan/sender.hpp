#pragma once

/// Gives batches to `VkQueue`s. A batch that waits holds up all later work on its `VkQueue`, which other contexts may
/// share, and may so hold up its own signal. One whose signals are not known to be on their way therefore stays on the
/// host until they are. A thread, which starts with the first such batch, watches for signals from outside.

#include "backend/vulkan/semaphore.hpp"

#include <ingot/native.hpp>

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

namespace ingot::vulkan {

/// A `VkQueue`. There are few, so Ingot's queues share them.
struct SharedQueue {
    void lock() { engine_lock.lock ? engine_lock.lock() : mutex.lock(); }
    void unlock() { engine_lock.lock ? engine_lock.unlock() : mutex.unlock(); }

    VkQueue queue = VK_NULL_HANDLE;
    QueueLock engine_lock;
    std::mutex mutex;
    std::atomic<std::uint32_t> users{0};
    /// Whether an engine can submit to it too, and so rely on the order of the submissions.
    std::atomic<bool> is_known_outside{false};
};

struct Batch {
    using Values = std::vector<std::pair<const Semaphore*, std::uint64_t>>;

    SharedQueue* queue = nullptr;
    Values waits;
    std::vector<VkCommandBuffer> commands;
    Values shared_signals;
    /// That of one of Ingot's queues, whose batches go in order.
    const Semaphore* own = nullptr;
    std::uint64_t value = 0;
};

/// Thread-safe.
class Sender {
public:
    Sender(const DeviceApi& api, bool is_cpu) : api_(api), is_cpu_(is_cpu) {}
    Sender(const Sender&) = delete;
    Sender(Sender&&) = delete;
    Sender& operator=(const Sender&) = delete;
    Sender& operator=(Sender&&) = delete;
    ~Sender();

    /// Sends it now or later. If this throws, it does neither.
    void send(Batch batch);
    /// Whether no batch is kept, so that `send_ahead` overtakes none.
    bool is_idle() const { return !is_keeping_; }
    /// Sends commands that wait for nothing and signal nothing. A batch with a signal must follow.
    void send_ahead(SharedQueue& queue, VkCommandBuffer commands) const;
    /// Throws if a batch that was kept could not be sent.
    void check() const;

private:
    /// The first of the batch's waits that could block its queue for others, or null.
    const Batch::Values::value_type* blocker_of(const Batch& batch) const;
    void submit(const Batch& batch) const;
    /// These need the mutex.
    void send_ready();
    void watch(std::unique_lock<std::mutex>& lock);

    const DeviceApi& api_;
    bool is_cpu_;
    std::mutex mutex_;
    std::condition_variable changed_;
    /// In the order in which they came.
    std::list<Batch> kept_;
    /// Whether there are any, or is about to be one.
    std::atomic<bool> is_keeping_{false};
    std::atomic<bool> has_failed_{false};
    Error failure_;
    bool stops_ = false;
    std::thread watcher_;
};

}  // namespace ingot::vulkan
