#include "support/exit_gate.hpp"

#include "support/deadline.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <memory>

namespace ingot {
namespace {

/// Has no destructor, so it outlasts every static object.
struct Gate {
    std::atomic<bool> closed;
    std::atomic<int> inside;
    std::atomic<std::uint64_t> passed;
    /// A forked child has none of the threads that are inside.
    int process = os::process_id();
};

Gate& gate() {
    static Gate instance;
    return instance;
}

/// A thread can exit from inside, through the log callback.
int& own_delays() {
    thread_local int count = 0;
    return count;
}

void close_gate() {
    if (gate().process == os::process_id()) {
        gate().closed = true;
        Deadline(forever).poll([] { return gate().inside == own_delays(); });
    }
}

// A thread's own objects go before any static one does, whenever that was made. So this sees the main thread's exit.
[[maybe_unused]] const bool watches_main = []() noexcept {
    if (os::is_main_thread()) {
        thread_local const std::unique_ptr<Gate, void (*)(Gate*)> closer(&gate(), [](Gate* /*gate*/) { close_gate(); });
    }
    return true;
}();

}  // namespace

ExitDelay::ExitDelay() {
    ++gate().inside;
    if (gate().closed && own_delays() == 0) {
        --gate().inside;
        fail(ErrorCode::unavailable, "nothing can be compiled while the process exits");
    }
    ++own_delays();
}

ExitDelay::~ExitDelay() {
    // For an exit from another thread. A handler runs before the statics that are older than it, and compilers make
    // most of theirs early.
    if (std::has_single_bit(++gate().passed)) {
        std::atexit(close_gate);
    }
    --own_delays();
    --gate().inside;
}

}  // namespace ingot
