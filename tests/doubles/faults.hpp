#pragma once

/// What a test shares with a driver's double: which call to fail, and which native objects are alive.

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

namespace ingot::test {

enum class Fault {
    none,
    memory_once,  ///< One allocation finds no memory.
    memory,       ///< It and all later ones do.
    call,         ///< One call of any kind fails.
    device,       ///< It and all later ones do, as on a lost device.
    silent_loss,  ///< The same, but Vulkan's waits only time out.
};

/// What the double of CUDA stands for. The first three are read when the backend is made.
struct CudaMachine {
    int version = 13000;
    int architecture = 90;
    int gpus = 1;
    /// Whether some thread captures a stream in the global mode, and whether a call has spoiled that capture.
    std::atomic<bool> is_capturing = false;
    std::atomic<bool> is_capture_spoiled = false;
    /// A bit for each GPU that a mapping has been opened to.
    std::atomic<unsigned> with_access = 0;
};

/// Thread-safe.
class Faults {
public:
    CudaMachine machine;

    /// `after` calls of the fault's kind pass first.
    void arm(Fault fault, std::uint64_t after = 0) {
        const std::scoped_lock lock(mutex_);
        fault_ = fault;
        after_ = after;
        failed_ = fault == Fault::none ? failed_ : "";
    }

    /// What the double should do to this call.
    Fault meet(std::string_view call, bool allocates) {
        const std::scoped_lock lock(mutex_);
        const Fault fault = fault_;
        if (fault == Fault::none || (!allocates && (fault == Fault::memory_once || fault == Fault::memory))) {
            return Fault::none;
        }
        if (after_ > 0) {
            --after_;
            return Fault::none;
        }
        failed_ = failed_.empty() ? call : failed_;
        fault_ = fault == Fault::memory_once || fault == Fault::call ? Fault::none : fault;
        return fault;
    }

    /// The first call that failed since the last fault was armed, if any.
    std::string failed() const {
        const std::scoped_lock lock(mutex_);
        return failed_;
    }

    void count(const std::string& kind, int change) {
        const std::scoped_lock lock(mutex_);
        live_[kind] += change;
    }

    int live(const std::string& kind) {
        const std::scoped_lock lock(mutex_);
        return live_[kind];
    }

    /// Empty if each object was destroyed once.
    std::string leaks() const {
        const std::scoped_lock lock(mutex_);
        std::string text;
        for (const auto& [kind, count] : live_) {
            text += count != 0 ? std::to_string(count) + " " + kind + " " : "";
        }
        return text;
    }

private:
    mutable std::mutex mutex_;
    Fault fault_ = Fault::none;
    std::uint64_t after_ = 0;
    std::string failed_;
    std::map<std::string, int> live_;
};

}  // namespace ingot::test
