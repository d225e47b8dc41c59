#include "support/log.hpp"

#include "support/failure.hpp"

#include <cstdio>
#include <mutex>
#include <utility>

namespace ingot {
namespace {

struct Sink {
    std::mutex mutex;
    LogCallback callback;
};

/// Never destroyed, so that objects with static lifetime can still log.
Sink& sink() {
    static Sink* const instance = new Sink;
    return *instance;
}

}  // namespace

LogCallback set_log_callback(LogCallback callback) {
    const std::scoped_lock lock(sink().mutex);
    return std::exchange(sink().callback, std::move(callback));
}

void log(LogLevel level, std::string_view message) {
    const std::scoped_lock lock(sink().mutex);
    if (sink().callback) {
        // The call that logs may be a destructor, or be in the middle of its books.
        static_cast<void>(guarded([&] { sink().callback(level, message); }));
        return;
    }
    const std::string line = fmt::format("ingot: {}: {}\n",
                                         level == LogLevel::error     ? "error"
                                         : level == LogLevel::warning ? "warning"
                                                                      : "print",
                                         message);
    std::fputs(line.c_str(), stderr);
}

}  // namespace ingot
