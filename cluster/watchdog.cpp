#include "cluster/watchdog.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace ingot::cluster {

Watchdog::Watchdog(Timeout limit) : limit_(limit) {}

Watchdog::~Watchdog() {
    {
        const std::scoped_lock lock(mutex_);
        is_stopped_ = true;
    }
    stopped_.notify_all();
    asker_.join();
    timekeeper_.join();
}

void Watchdog::watch(const char* task, std::function<State()> state) {
    const std::scoped_lock lock(mutex_);
    deadline_ = tasks_.empty() ? Deadline(limit_) : deadline_;
    tasks_.emplace_back(task, std::move(state));
}

bool Watchdog::nap(std::unique_lock<std::mutex>& lock) {
    return stopped_.wait_for(lock, std::chrono::milliseconds(50), [&] { return is_stopped_; });
}

void Watchdog::ask() {
    for (std::unique_lock lock(mutex_); !nap(lock);) {
        for (State state = State::done; !tasks_.empty() && state == State::done;) {
            // Only this thread takes tasks out, and adding one moves no other.
            const auto& state_of = tasks_.front().second;
            lock.unlock();
            state = state_of();
            lock.lock();
            deadline_ = state != State::running ? Deadline(limit_) : deadline_;
            state == State::done ? tasks_.pop_front() : void();
        }
    }
}

void Watchdog::keep_time() {
    for (std::unique_lock lock(mutex_); !nap(lock);) {
        if (!tasks_.empty() && deadline_.remaining() == Timeout::zero()) {
            fmt::print(stderr, "ingot: {} has waited {:g} s for other ranks, which is the limit; this rank exits\n",
                       tasks_.front().first, std::chrono::duration<double>(limit_).count());
            static_cast<void>(std::fflush(stdout));
            std::_Exit(EXIT_FAILURE);
        }
    }
}

}  // namespace ingot::cluster
