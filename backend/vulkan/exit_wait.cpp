#include "backend/vulkan/exit_wait.hpp"

#include "support/deadline.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <algorithm>
#include <mutex>
#include <set>

namespace ingot::vulkan {
namespace {

struct Awaited {
    std::mutex mutex;
    std::set<const Semaphore*> semaphores;
    /// A forked child has none of the driver's threads.
    int process = os::process_id();
};

/// Never destroyed: a queue can outlive every static object.
Awaited& awaited() {
    static auto* const only = new Awaited;
    return *only;
}

void wait_for_sent_work(Awaited* all) {
    const auto is_done = [&] {
        const std::scoped_lock lock(all->mutex);
        return std::ranges::all_of(all->semaphores, [](const Semaphore* each) { return each->value() >= each->sent; });
    };
    if (all->process == os::process_id()) {
        static_cast<void>(guarded([&] { Deadline(std::chrono::seconds(5)).poll(is_done); }));
    }
}

}  // namespace

ExitWait::ExitWait(const Semaphore& semaphore) : semaphore_(semaphore) {
    if (os::is_main_thread()) {
        // A thread's own objects go before any static one does.
        thread_local const std::unique_ptr<Awaited, void (*)(Awaited*)> waiter(&awaited(), wait_for_sent_work);
    }
    const std::scoped_lock lock(awaited().mutex);
    awaited().semaphores.insert(&semaphore_);
}

ExitWait::~ExitWait() {
    const std::scoped_lock lock(awaited().mutex);
    awaited().semaphores.erase(&semaphore_);
}

}  // namespace ingot::vulkan
