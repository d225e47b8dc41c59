#include "cluster/watchdog.hpp"

#include "support/deadline.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace ingot::cluster {

Watchdog::Watchdog(Timeout limit) : limit_(limit) {}

Watchdog::~Watchdog() {
    {
        const std::scoped_lock lock(mutex_);
        is_stopped_ = true;
    }
    stopped_.notify_one();
    thread_.join();
}

void Watchdog::watch(const char* task, std::function<State()> state) {
    const std::scoped_lock lock(mutex_);
    tasks_.emplace_back(task, std::move(state));
}

void Watchdog::run() {
    std::unique_lock lock(mutex_);
    Deadline deadline(limit_);
    while (!stopped_.wait_for(lock, std::chrono::milliseconds(50), [&] { return is_stopped_; })) {
        State state = State::done;
        while (!tasks_.empty() && state == State::done) {
            // Only this thread takes tasks out, and adding one moves no other.
            const auto& ask = tasks_.front().second;
            lock.unlock();
            state = ask();
            lock.lock();
            if (state == State::done) {
                tasks_.pop_front();
                deadline = Deadline(limit_);
            }
        }
        if (state != State::running) {
            deadline = Deadline(limit_);
        } else if (deadline.remaining() == Timeout::zero()) {
            fmt::print(stderr, "ingot: {} has waited {:g} s for other ranks, which is the limit; this rank exits\n",
                       tasks_.front().first, std::chrono::duration<double>(limit_).count());
            static_cast<void>(std::fflush(stdout));
            std::_Exit(EXIT_FAILURE);
        }
    }
}

}  // namespace ingot::cluster
