#pragma once

#include <ingot/timeline.hpp>

#include <algorithm>
#include <utility>
#include <vector>

namespace ingot {

/// A context's unread signals. Memory stays bounded if nobody polls: once full, a new signal replaces the last one of
/// its kind, and a later boundary implies the earlier ones.
class SignalQueue {
public:
    void push(Signal signal) {
        if (signals_.size() >= capacity) {
            const auto same = std::ranges::find(signals_.rbegin(), signals_.rend(), signal.kind, &Signal::kind);
            if (same != signals_.rend()) {
                signals_.erase(std::prev(same.base()));
            }
        }
        signals_.push_back(std::move(signal));
    }

    std::vector<Signal> drain() { return std::exchange(signals_, {}); }

private:
    static constexpr std::size_t capacity = 1024;

    std::vector<Signal> signals_;
};

}  // namespace ingot
