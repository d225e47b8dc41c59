#include "backend/host_access.hpp"

#include "backend/resolver.hpp"
#include "backend/submission.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Bytes that no submitted work is using in a way that conflicts with the caller's, and that no resize can move.
struct Settled {
    std::shared_ptr<Storage> storage;
    std::shared_lock<std::shared_mutex> in_place;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    std::byte* host() const {
        return storage->allocation->host() != nullptr ? storage->allocation->host() + offset : nullptr;
    }
    TransferEngine::Target target() const { return {storage->allocation->location() + offset, storage->is_shared}; }
};

/// Throws the first failure among the suspects that no call has returned yet. Needs the device's lock.
void report_failures(DeviceCore& device, const Suspects& suspects) {
    if (suspects.last() > device.timeline.retired_value()) {
        device.poll();
    }
    if (std::optional<Error> failure = device.timeline.failures().take_unreported(suspects.values())) {
        throw Failure(std::move(*failure));
    }
}

Settled settle(DeviceCore& device, BufferHandle handle, std::uint64_t offset, std::uint64_t size, Access access) {
    for (;;) {
        flush_setup(device);
        std::vector<Ticket> tickets;
        Suspects suspects;
        std::optional<std::uint64_t> version;
        Settled settled = locked(device, [&] {
            const BufferRecord& buffer = *device.buffers.get(handle);
            const BufferSpan span = span_of(buffer, offset, size);
            Footprint footprint;
            footprint.reset(true);
            footprint.touch(span, access != Access::read);
            footprint.find_conflicts(device.hazards, device.timeline, tickets);
            tickets.push_back(device.setup.ticket);
            suspects = footprint.suspects(device.hazards, device.timeline);
            if (device.setup.submitted >= device.setup.resized) {
                version = buffer.storage->version;
            }
            return Settled{buffer.storage, {}, span.offset, span.size};
        });
        device.wait(tickets);
        if (access != Access::write && suspects.last() != 0) {
            locked(device, [&] { report_failures(device, suspects); });
        }
        // Another thread may have resized the buffer meanwhile.
        settled.in_place = std::shared_lock(settled.storage->resize_mutex);
        if (locked(device, [&] { return settled.storage->version == version; })) {
            return settled;
        }
    }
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
    const Settled target = settle(device, write.buffer, write.offset, write.data.size(), Access::write);
    const auto count_write = [&] { locked(device, [&] { target.storage->hazards.count_write(); }); };
    count_write();  // In case it fails half done.
    if (std::byte* host = target.host()) {
        std::ranges::copy(write.data, host);
    } else {
        transfer(device, target.size, [&] { device.transfers.upload(write.data, target.target()); });
    }
    count_write();
}

void read_buffer(DeviceCore& device, BufferHandle handle, std::uint64_t offset, std::span<std::byte> data) {
    const Settled source = settle(device, handle, offset, data.size(), Access::read);
    if (const std::byte* host = source.host()) {
        std::copy_n(host, data.size(), data.begin());
    } else if (!data.empty()) {
        transfer(device, source.size, [&] { device.transfers.download(source.target(), data); });
    }
}

void wait_for_buffer(DeviceCore& device, BufferHandle handle) { settle(device, handle, 0, to_end, Access::read_write); }

BufferState inspect_buffer(DeviceCore& device, BufferHandle handle) {
    const DeviceLock lock(device);
    const BufferRecord& buffer = *device.buffers.get(handle);
    const Storage& storage = *buffer.storage;
    BufferState state{.address = buffer.address()};
    if (storage.allocation->host() == nullptr && storage.shared_places.empty()) {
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
    const Settled bytes = settle(device, handle, 0, to_end, Access::read_write);
    return {bytes.host(), bytes.size};
}

}  // namespace ingot
