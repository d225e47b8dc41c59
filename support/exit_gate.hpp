#pragma once

namespace ingot {

/// Keeps the process's exit from destroying the compilers' and drivers' static objects under a compile. An exit waits
/// for those of these that exist, and making one after that throws `unavailable`.
class ExitDelay {
public:
    ExitDelay();
    ExitDelay(const ExitDelay&) = delete;
    ExitDelay(ExitDelay&&) = delete;
    ExitDelay& operator=(const ExitDelay&) = delete;
    ExitDelay& operator=(ExitDelay&&) = delete;
    ~ExitDelay();
};

}  // namespace ingot
