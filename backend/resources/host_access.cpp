#include "backend/resources/host_access.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot {

/// Bytes that no submitted work is using in a way that conflicts with the caller's, and that no resize can move.
struct HostAccess::Settled {
    std::shared_ptr<Storage> storage;
    std::shared_lock<std::shared_mutex> in_place;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    std::byte* host() const {
        return storage->allocation->host() != nullptr ? storage->allocation->host() + offset : nullptr;
    }
    TransferEngine::Target target() const { return {storage->allocation->location() + offset, storage->is_shared}; }
};

HostAccess::Settled HostAccess::settle(BufferHandle handle, std::uint64_t offset, std::uint64_t size, Access access) {
    for (;;) {
        submitter_.flush_setup();
        Settled settled;
        std::vector<Ticket> tickets;
        Suspects suspects;
        std::optional<std::uint64_t> version;
        {
            const ReadLock lock = resources_.read();
            const BufferRecord& buffer = resources_.get(lock, handle);
            const BufferSpan span = span_of(buffer, offset, size);
            settled = {buffer.storage, {}, span.offset, span.size};
            Footprint footprint;
            footprint.add(span.storage, span.address(), span.size, access != Access::read);
            const SchedulerLock scheduling = lock.lock_scheduler();
            scheduler_.uses(scheduling).find_conflicts(footprint, UseTracker::User::host, tickets);
            suspects = scheduler_.uses(scheduling).suspects(footprint);
            const SetupWork& setup = scheduler_.setup(scheduling);
            tickets.push_back(setup.ticket());
            version = setup.holds_a_buffer_change() ? std::nullopt : std::optional(buffer.storage->version);
        }
        scheduler_.wait(tickets);
        if (access != Access::write && suspects.last() != 0) {
            report_failures(suspects);
        }
        // Another thread may have resized the buffer meanwhile.
        settled.in_place = std::shared_lock(settled.storage->resize_mutex);
        if (const ReadLock lock = resources_.read(); settled.storage->version == version) {
            return settled;
        }
    }
}

void HostAccess::report_failures(const Suspects& suspects) {
    const SchedulerLock lock(scheduler_);
    if (suspects.last() > scheduler_.timeline(lock).retired_value()) {
        scheduler_.poll(lock);
    }
    if (std::optional<Error> failure = scheduler_.failures(lock).take_unreported(suspects.values())) {
        throw Failure(std::move(*failure));
    }
}

void HostAccess::write(const HostWrite& write) {
    const Settled target = settle(write.buffer, write.offset, write.data.size(), Access::write);
    const auto count_write = [&] { scheduler_.locked([&](const SchedulerLock&) { ++target.storage->write_count; }); };
    count_write();  // In case it fails half done.
    if (std::byte* host = target.host()) {
        copy_bytes(write.data, host);
    } else {
        memory_.upload(write.data, target.target());
    }
    count_write();
}

void HostAccess::read(BufferHandle handle, std::uint64_t offset, std::span<std::byte> data) {
    const Settled source = settle(handle, offset, data.size(), Access::read);
    if (const std::byte* host = source.host()) {
        std::copy_n(host, data.size(), data.begin());
    } else if (!data.empty()) {
        memory_.download(source.target(), data);
    }
}

std::span<std::byte> HostAccess::map(BufferHandle handle) {
    {
        const ReadLock lock = resources_.read();
        if (const BufferRecord& buffer = resources_.get(lock, handle); buffer.storage->allocation->host() == nullptr) {
            fail(ErrorCode::type_mismatch, "{} cannot be mapped; create it with BufferFlags::host_visible",
                 buffer.describe());
        }
    }
    const Settled bytes = settle(handle, 0, to_end, Access::read_write);
    return {bytes.host(), bytes.size};
}

void HostAccess::wait(BufferHandle handle) { settle(handle, 0, to_end, Access::read_write); }

BufferState HostAccess::inspect(BufferHandle handle) {
    const ReadLock lock = resources_.read();
    const BufferRecord& buffer = resources_.get(lock, handle);
    const Storage& storage = *buffer.storage;
    BufferState state{.address = buffer.address(), .is_view = buffer.is_view};
    if (storage.allocation->host() == nullptr && !storage.is_known_outside) {
        const SchedulerLock scheduling = lock.lock_scheduler();
        state.version = storage.version + storage.write_count +
                        (storage.group != nullptr ? storage.group->write_count : 0) +
                        (storage.reachable ? scheduler_.uses(scheduling).undeclared_count() : 0);
    }
    return state;
}

void HostAccess::finish_host_operations(const std::shared_ptr<Storage>& storage) {
    submitter_.flush_setup();
    scheduler_.wait_for_setup();
    scheduler_.wait(scheduler_.locked([&](const SchedulerLock&) { return storage->host_tickets; }));
}

}  // namespace ingot
