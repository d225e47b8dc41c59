#include "backend/vulkan/sender.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace ingot::vulkan {

Sender::~Sender() {
    if (watcher_.joinable()) {
        std::unique_lock lock(mutex_);
        stops_ = true;
        changed_.notify_one();
        lock.unlock();
        watcher_.join();
    }
}

void Sender::check() const {
    if (has_failed_) {
        throw Failure(failure_);
    }
}

const Batch::Values::value_type* Sender::blocker_of(const Batch& batch) const {
    const auto may_block = [&](const Batch::Values::value_type& wait) {
        const auto& [semaphore, value] = wait;
        // An engine's later work on the queue may wait for this batch, which therefore has to be there first.
        const bool may_wait_there = batch.queue->is_known_outside || batch.queue->users == 1;
        return semaphore->sent < value && !(semaphore->is_known_outside() && may_wait_there) &&
               semaphore->value() < value;
    };
    const auto blocker = std::ranges::find_if(batch.waits, may_block);
    return blocker != batch.waits.end() ? &*blocker : nullptr;
}

void Sender::submit(const Batch& batch) const {
    std::vector<VkSemaphore> semaphores;
    std::vector<std::uint64_t> values;
    for (const Batch::Values* list : {&batch.waits, &batch.shared_signals}) {
        for (const auto& [semaphore, value] : *list) {
            semaphores.push_back(semaphore->get());
            values.push_back(value);
        }
    }
    semaphores.push_back(batch.own->get());
    values.push_back(batch.value);
    const auto waits = static_cast<std::uint32_t>(batch.waits.size());
    const auto shared = static_cast<std::uint32_t>(batch.shared_signals.size());
    const std::vector<VkPipelineStageFlags> stages(waits, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);

    // Once the queue's own value is reached, the other semaphores may be destroyed. The signals of one VkSubmitInfo
    // have no order, and Mesa 22's lavapipe lets go of its waits only after them, so then that value gets a second one.
    const bool is_apart = shared != 0 || (waits != 0 && is_cpu_);
    const std::uint32_t signals = is_apart ? shared : 1;
    constexpr VkStructureType type = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO;
    const std::array<VkTimelineSemaphoreSubmitInfo, 2> timelines{
        {{type, nullptr, waits, values.data(), signals, &values[waits]},
         {type, nullptr, 0, nullptr, 1, &values.back()}}};
    const std::array<VkSubmitInfo, 2> infos{
        {{VK_STRUCTURE_TYPE_SUBMIT_INFO, timelines.data(), waits, semaphores.data(), stages.data(),
          static_cast<std::uint32_t>(batch.commands.size()), batch.commands.data(), signals, &semaphores[waits]},
         {VK_STRUCTURE_TYPE_SUBMIT_INFO, &timelines[1], 0, nullptr, nullptr, 0, nullptr, 1, &semaphores.back()}}};
    const std::scoped_lock lock(*batch.queue);
    // These are noted first, because the semaphores may be gone as soon as the batch has run.
    Batch::Values before = batch.shared_signals;
    before.emplace_back(batch.own, batch.value);
    for (auto& [semaphore, value] : before) {
        value = semaphore->sent.exchange(value);
    }
    const VkResult result = api_.vkQueueSubmit(batch.queue->queue, is_apart ? 2 : 1, infos.data(), VK_NULL_HANDLE);
    for (; result < 0 && !before.empty(); before.pop_back()) {
        before.back().first->sent = before.back().second;
    }
    vulkan::check(result, "vkQueueSubmit");
}

void Sender::send_ahead(SharedQueue& queue, VkCommandBuffer commands) const {
    check();
    const VkSubmitInfo info{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    const std::scoped_lock lock(queue);
    vulkan::check(api_.vkQueueSubmit(queue.queue, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
}

void Sender::send(Batch batch) {
    check();
    if (!is_keeping_ && blocker_of(batch) == nullptr) {
        submit(batch);
        if (is_keeping_) {
            const std::scoped_lock lock(mutex_);
            send_ready();
        }
        return;
    }
    const std::scoped_lock lock(mutex_);
    if (blocker_of(batch) == nullptr && std::ranges::count(kept_, batch.own, &Batch::own) == 0) {
        submit(batch);
        send_ready();
        return;
    }
    if (!watcher_.joinable()) {
        watcher_ = std::thread([this] {
            std::unique_lock own(mutex_);
            watch(own);
        });
    }
    is_keeping_ = true;
    kept_.push_back(std::move(batch));
    send_ready();
    changed_.notify_one();
}

void Sender::send_ready() {
    const Result<void> sent = guarded([&] {
        std::set<const Semaphore*> stuck;
        for (auto batch = kept_.begin(); batch != kept_.end();) {
            if (stuck.contains(batch->own) || blocker_of(*batch) != nullptr) {
                stuck.insert(batch++->own);
                continue;
            }
            submit(*batch);
            const bool frees_earlier = !batch->shared_signals.empty();
            batch = kept_.erase(batch);
            if (frees_earlier) {
                stuck.clear();
                batch = kept_.begin();
            }
        }
    });
    // The watcher tries again if memory was short.
    if (!sent && sent.error().code != ErrorCode::out_of_memory && !has_failed_) {
        failure_ = sent.error();
        has_failed_ = true;
        kept_.clear();
    }
    is_keeping_ = !kept_.empty();
}

void Sender::watch(std::unique_lock<std::mutex>& lock) {
    using std::chrono::microseconds;
    // A nap is a small part of the time that the batches have already waited.
    for (auto since = std::chrono::steady_clock::now(); !stops_;) {
        if (kept_.empty()) {
            changed_.wait(lock);
            since = std::chrono::steady_clock::now();
        } else {
            const auto waited = std::chrono::duration_cast<microseconds>(std::chrono::steady_clock::now() - since);
            const std::size_t before = kept_.size();
            changed_.wait_for(lock, std::clamp(waited / 32, microseconds(100), microseconds(10'000)));
            send_ready();
            since = kept_.size() != before ? std::chrono::steady_clock::now() : since;
        }
    }
}

}  // namespace ingot::vulkan
