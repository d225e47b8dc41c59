#include "backend/host_access.hpp"

#include "backend/resolver.hpp"
#include "backend/submission.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Bytes that no submitted work is using in a way that conflicts with the caller's.
struct Settled {
    std::shared_ptr<Allocation> allocation;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

Settled settle(DeviceCore& device, BufferHandle handle, std::uint64_t offset, std::uint64_t size, bool writes) {
    flush_setup(device);
    std::vector<Ticket> tickets;
    Settled settled = locked(device, [&] {
        const BufferSpan span = span_of(*device.buffers.get(handle), offset, size);
        Footprint footprint;
        footprint.reset(true);
        footprint.touch(span, writes);
        footprint.find_conflicts(device.hazards, tickets);
        tickets.push_back(device.setup.ticket);
        return Settled{span.storage->allocation, span.offset, span.size};
    });
    device.wait(tickets);
    return settled;
}

void transfer(DeviceCore& device, std::uint64_t size, const std::function<void()>& move) {
    try {
        with_memory(device, size, "staging a transfer", move);
    } catch (const Failure& failure) {
        if (failure.error().code == ErrorCode::device_lost) {
            const DeviceLock lock(device);
            device.lose(failure.error());
        }
        throw;
    }
}

}  // namespace

void write_buffer(DeviceCore& device, const HostWrite& write) {
    if (write.data.size() <= mib) {
        run_host_operation(device, {[&](Job& job) { resolve(device, write, job); }});
        return;
    }
    const Settled target = settle(device, write.buffer, write.offset, write.data.size(), true);
    if (std::byte* host = target.allocation->host()) {
        std::ranges::copy(write.data, host + target.offset);
    } else {
        transfer(device, target.size,
                 [&] { device.transfers.upload(write.data, target.allocation->location() + target.offset); });
    }
    locked(device, [&] {
        if (device.buffers.contains(write.buffer)) {
            device.buffers.get(write.buffer)->storage->hazards.count_write();
        }
    });
}

void read_buffer(DeviceCore& device, BufferHandle handle, std::uint64_t offset, std::span<std::byte> data) {
    const Settled source = settle(device, handle, offset, data.size(), false);
    if (const std::byte* host = source.allocation->host()) {
        std::copy_n(host + source.offset, data.size(), data.begin());
    } else if (!data.empty()) {
        transfer(device, source.size,
                 [&] { device.transfers.download(source.allocation->location() + source.offset, data); });
    }
}

void wait_for_buffer(DeviceCore& device, BufferHandle handle) { settle(device, handle, 0, to_end, true); }

BufferState inspect_buffer(DeviceCore& device, BufferHandle handle) {
    const DeviceLock lock(device);
    const BufferRecord& buffer = *device.buffers.get(handle);
    const Storage& storage = *buffer.storage;
    BufferState state{.address = buffer.address()};
    if (storage.allocation->host() == nullptr) {
        state.version =
            storage.version + storage.hazards.writes() + (storage.reachable ? device.hazards.undeclared_count : 0);
    }
    return state;
}

std::span<std::byte> map_buffer(DeviceCore& device, BufferHandle handle) {
    locked(device, [&] {
        if (const BufferRecord& buffer = *device.buffers.get(handle); buffer.storage->allocation->host() == nullptr) {
            fail(ErrorCode::type_mismatch, "{} cannot be mapped; create it with BufferFlags::host_visible",
                 buffer.describe());
        }
    });
    const Settled bytes = settle(device, handle, 0, to_end, true);
    return {bytes.allocation->host() + bytes.offset, bytes.size};
}

}  // namespace ingot
