#pragma once

#include <ingot/timeline.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

namespace ingot {

/// Spreads one timeout over several waits.
class Deadline {
public:
    explicit Deadline(Timeout timeout)
        : timeout_(std::max(timeout, Timeout::zero())),
          start_(timeout == forever ? Clock::time_point{} : Clock::now()) {}

    Timeout remaining() const {
        return timeout_ == forever ? forever : std::max(Timeout::zero(), timeout_ - Timeout(Clock::now() - start_));
    }

    /// Asks `ready` until it says yes or time is up: eagerly at first, then with naps.
    template <class Ready>
    bool poll(const Ready& ready) const {
        constexpr unsigned eager_rounds = 200;
        constexpr Timeout nap = std::chrono::microseconds(50);
        for (unsigned round = 0; !ready(); round = std::min(round + 1, eager_rounds)) {
            const Timeout left = remaining();
            if (left == Timeout::zero()) {
                return false;
            }
            if (round == eager_rounds) {
                std::this_thread::sleep_for(std::min(left, nap));
            }
        }
        return true;
    }

private:
    using Clock = std::chrono::steady_clock;

    Timeout timeout_;
    Clock::time_point start_;
};

}  // namespace ingot
