#pragma once

#include "backend/memory/memory_pool.hpp"
#include "backend/memory/transfer_engine.hpp"
#include "backend/schedule/scheduler.hpp"

#include <functional>
#include <string_view>

namespace ingot {

enum class Pool {
    device,   ///< Buffers and textures, under the user's budget.
    host,     ///< Buffers that the host can map.
    staging,  ///< Ingot's own host memory.
    scratch,  ///< Ingot's own device memory.
};

/// A device's pools, and what to do when memory runs out. Thread-safe. It may wait, so call it with neither the
/// resources' lock nor the scheduler's, except for `pool` and `usage`.
class DeviceMemory {
public:
    /// It does not use the scheduler yet, so that the scheduler, which holds allocations, can be destroyed first.
    DeviceMemory(driver::Device& native, const DeviceDesc& desc, Scheduler& scheduler);

    MemoryPool& pool(Pool which) { return pools_.at(static_cast<std::size_t>(which)); }
    /// The submitter cannot be asked to send anything while it is the one that needs memory.
    enum class Asker { submitter, other };
    std::shared_ptr<Allocation> allocate(Pool which, std::uint64_t size, std::string_view purpose,
                                         Asker asker = Asker::other);
    /// `send` submits the collected work that keeps destroyed objects from being freed.
    void on_shortage(std::function<void()> send) { send_collected_ = std::move(send); }

    /// Runs `attempt`, which takes `size` bytes for `purpose`. If memory runs out, it waits for what is due to be
    /// freed, trims the pools and tries again; then it signals the contexts and throws.
    void with_memory(std::uint64_t size, std::string_view purpose, const std::function<void()>& attempt,
                     Asker asker = Asker::other);
    /// Tells every context, and throws. `size` is zero if only the driver knows it.
    [[noreturn]] void fail_for_memory(std::uint64_t size, std::string_view purpose, const Error& cause);

    /// These move bytes that no submitted work is using, and return once the bytes have arrived.
    void upload(std::span<const std::byte> source, const TransferEngine::Target& destination);
    void download(const TransferEngine::Target& source, std::span<std::byte> destination);

    /// Gives back the pools' unused blocks.
    void trim_pools();
    /// The same, and the memory that idle transfers keep.
    void trim();
    MemoryStats usage();

private:
    void transfer(std::uint64_t size, const std::function<void()>& move);

    Scheduler& scheduler_;
    std::array<MemoryPool, 4> pools_;
    TransferEngine transfers_;
    std::function<void()> send_collected_;
};

inline bool lacks_memory(const Result<void>& result) {
    return !result && result.error().code == ErrorCode::out_of_memory;
}

}  // namespace ingot
