#include "backend/memory/device_memory.hpp"

#include "support/basics.hpp"

namespace ingot {
namespace {

MemoryPool make_pool(driver::Device& device, driver::MemoryKind kind, const MemoryPool::Options& options) {
    return {[&device, kind](std::uint64_t size, std::uint64_t reserve) {
                return unwrap(device.allocate({kind, size, reserve}));
            },
            options};
}

}  // namespace

DeviceMemory::DeviceMemory(driver::Device& native, const DeviceDesc& desc, Scheduler& scheduler)
    : scheduler_(scheduler),
      pools_{make_pool(native, driver::MemoryKind::device, {desc.memory_budget, desc.max_pooled_bytes}),
             make_pool(native, driver::MemoryKind::host, {0, desc.max_pooled_bytes}),
             make_pool(native, driver::MemoryKind::host, {0, 64 * mib}),
             make_pool(native, driver::MemoryKind::device, {0, 64 * mib})},
      transfers_(native, pool(Pool::staging)) {}

std::shared_ptr<Allocation> DeviceMemory::allocate(Pool which, std::uint64_t size, std::string_view purpose,
                                                   Asker asker) {
    std::shared_ptr<Allocation> allocation = pool(which).reuse(size);
    if (allocation) {
        return allocation;
    }
    scheduler_.poll_for_releases();  // The memory of what was destroyed returns only when someone looks.
    const auto attempt = [&] { allocation = pool(which).allocate(size); };
    with_memory(size, purpose, std::ref(attempt), asker);
    return allocation;
}

void DeviceMemory::with_memory(std::uint64_t size, std::string_view purpose, const std::function<void()>& attempt,
                               Asker asker) {
    Result<void> done = guarded(attempt);
    if (lacks_memory(done)) {
        if (asker != Asker::submitter) {
            send_collected_();
        }
        scheduler_.wait_for_releases();
        trim_pools();
        done = guarded(attempt);
    }
    if (lacks_memory(done)) {
        fail_for_memory(size, purpose, done.error());
    }
    unwrap(done);
}

void DeviceMemory::fail_for_memory(std::uint64_t size, std::string_view purpose, const Error& cause) {
    const std::uint64_t live = pool(Pool::device).usage().live;
    const std::string bytes =
        size != 0 ? fmt::format("{} bytes are needed and {}", size, live) : fmt::format("{} bytes", live);
    scheduler_.signal(
        SchedulerLock(scheduler_), SignalKind::out_of_memory,
        {ErrorCode::out_of_memory, fmt::format("no memory for {}: {} are in use; {}", purpose, bytes, cause.message)});
}

void DeviceMemory::upload(std::span<const std::byte> source, const TransferEngine::Target& destination) {
    transfer(source.size(), [&] { transfers_.upload(source, destination); });
}

void DeviceMemory::download(const TransferEngine::Target& source, std::span<std::byte> destination) {
    transfer(destination.size(), [&] { transfers_.download(source, destination); });
}

void DeviceMemory::transfer(std::uint64_t size, const std::function<void()>& move) {
    const Result<void> done = guarded([&] { with_memory(size, "staging a transfer", move); });
    if (!done && done.error().code == ErrorCode::device_lost) {
        scheduler_.lose(SchedulerLock(scheduler_), done.error());
    }
    unwrap(done);
}

void DeviceMemory::trim_pools() {
    for (MemoryPool& each : pools_) {
        each.trim();
    }
}

void DeviceMemory::trim() {
    transfers_.trim();
    trim_pools();
}

MemoryStats DeviceMemory::usage() {
    const MemoryUsage staging = pool(Pool::staging).usage();
    return {pool(Pool::device).usage(), pool(Pool::host).usage(), staging.live + staging.pooled};
}

}  // namespace ingot
