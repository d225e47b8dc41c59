#pragma once

#include "support/deadline.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace ingot::cluster {

/// Ends the process if something that waits for other ranks, and that nothing can interrupt, takes too long. `mpirun`
/// then ends the job.
class Watchdog {
public:
    enum class State { waiting_its_turn, running, done };

    explicit Watchdog(Timeout limit);
    Watchdog(const Watchdog&) = delete;
    Watchdog(Watchdog&&) = delete;
    Watchdog& operator=(const Watchdog&) = delete;
    Watchdog& operator=(Watchdog&&) = delete;
    ~Watchdog();

    /// Tasks are timed one after the other. `state` is called on another thread.
    void watch(const char* task, std::function<State()> state);

    template <class Call>
    auto during(const char* task, const Call& call) {
        auto alive = std::make_shared<char>();
        watch(task, [weak = std::weak_ptr(alive)] { return weak.expired() ? State::done : State::running; });
        return call();
    }

private:
    /// Asking can block in a driver, so another thread keeps the time.
    void ask();
    void keep_time();
    /// Says whether it has been stopped.
    bool nap(std::unique_lock<std::mutex>& lock);

    const Timeout limit_;
    std::mutex mutex_;
    std::condition_variable stopped_;
    bool is_stopped_ = false;
    std::deque<std::pair<const char*, std::function<State()>>> tasks_;
    /// For the first task.
    Deadline deadline_{limit_};
    std::thread asker_{[this] { ask(); }};
    std::thread timekeeper_{[this] { keep_time(); }};
};

}  // namespace ingot::cluster
