#pragma once

#include "backend/vulkan/semaphore.hpp"

namespace ingot::vulkan {

/// Lavapipe compiles a kernel on a thread of its own, and crashes if the process destroys its static objects meanwhile.
/// While one of these lives, the main thread's exit therefore first gives the semaphore a few seconds to reach the last
/// value that was sent.
class ExitWait {
public:
    explicit ExitWait(const Semaphore& semaphore);
    ExitWait(const ExitWait&) = delete;
    ExitWait(ExitWait&&) = delete;
    ExitWait& operator=(const ExitWait&) = delete;
    ExitWait& operator=(ExitWait&&) = delete;
    ~ExitWait();

private:
    const Semaphore& semaphore_;
};

}  // namespace ingot::vulkan
