#include "backend/device_core.hpp"

#include "support/basics.hpp"
#include "support/log.hpp"

namespace ingot {

namespace {

MemoryPool::Source source_of(driver::Device& device, driver::MemoryKind kind) {
    return [&device, kind](std::uint64_t size, std::uint64_t reserve) {
        return unwrap(device.allocate({kind, size, reserve}));
    };
}

}  // namespace

DeviceCore::DeviceCore(std::shared_ptr<driver::Driver> owner, DeviceHandle own_handle, AdapterInfo info,
                       const DeviceDesc& options)
    : driver(std::move(owner)),
      handle(own_handle),
      adapter(std::move(info)),
      desc(options),
      native(unwrap(driver->create_device(desc))),
      needs_barriers(native->needs_barriers()),
      device_memory(source_of(*native, driver::MemoryKind::device), {desc.memory_budget, desc.max_pooled_bytes}),
      host_memory(source_of(*native, driver::MemoryKind::host), {0, desc.max_pooled_bytes}),
      staging_memory(source_of(*native, driver::MemoryKind::host), {0, 64 * mib}),
      scratch_memory(source_of(*native, driver::MemoryKind::device), {0, 64 * mib}),
      transfers(*native, staging_memory),
      slots(desc.max_bindless_slots),
      contexts(handle, "context"),
      buffers(handle, "buffer"),
      textures(handle, "texture"),
      shared_timelines(handle, "shared timeline"),
      sets(handle, "resource set"),
      shaders(handle, "shader"),
      pipelines(handle, "pipeline") {
    setup.lane = make_lane(driver::QueueRole::service);
    setup.work.reset(needs_barriers);
    setup.lane->work.reset(needs_barriers);
}

DeviceCore::~DeviceCore() {
    for (const auto& track : timeline.busy_tracks()) {
        // If this fails the device is lost, and nothing runs on it.
        static_cast<void>(guarded([&] { return track->queue->wait(track->issued, forever); }));
    }
    static_cast<void>(guarded([&] { locked(*this, [&] { poll(); }); }));  // For what shaders have printed.
    if (const std::optional<Error> unheard =
            timeline.failures().take(timeline.failures().first_unreported().value_or(0))) {
        log(LogLevel::error, "the device closes with a failure that no call has returned: " + unheard->message);
    }
}

std::shared_ptr<Lane> DeviceCore::make_lane(driver::QueueRole role) {
    auto lane = std::make_shared<Lane>();
    lane->queue = unwrap(native->create_queue(role));
    lane->id = locked(*this, [&] { return ++lanes_made; });
    return lane;
}

bool DeviceCore::wait_issued(Track& track, Ticket ticket, Timeout timeout) {
    return track.issued >= ticket || Deadline(timeout).poll([&] {
        const std::function<void()> send = locked(*this, [&] {
            check_alive();
            return std::exchange(track.unsent, nullptr);
        });
        if (send) {
            send();
        }
        return track.issued >= ticket;
    });
}

bool DeviceCore::reaches(Ticket ticket, const Deadline& deadline) {
    const std::shared_ptr<Track> track = locked(*this, [&] {
        check_alive();
        return timeline.track_of(ticket);
    });
    if (!track) {
        return true;
    }
    const Result<bool> reached =
        wait_issued(*track, ticket, deadline.remaining()) ? track->queue->wait(ticket, deadline.remaining()) : false;
    const DeviceLock lock(*this);
    if (!reached) {
        lose(reached.error());
    }
    if (reached.value()) {
        timeline.complete(*track, ticket, released);
        poll();
    }
    return reached.value();
}

void DeviceCore::wait(std::span<const Ticket> tickets, Timeout timeout) {
    const Deadline deadline(timeout);
    for (const Ticket ticket : tickets) {
        if (!reaches(ticket, deadline)) {
            fail(ErrorCode::timeout, "the work did not finish in {} ms",
                 std::chrono::duration<double, std::milli>(timeout).count());
        }
    }
}

void DeviceCore::probe() {
    const std::vector<Ticket> unfinished = locked(*this, [&] {
        poll();
        return last_tickets();
    });
    for (const Ticket ticket : unfinished) {
        // Work that waits for memory is only late.
        if (const Result<bool> done = guarded([&] { return reaches(ticket, Deadline(Timeout::zero())); });
            !done && done.error().code != ErrorCode::out_of_memory) {
            throw Failure(done.error());
        }
    }
}

void DeviceCore::check_process() const {
    if (is_inherited()) {
        fail(ErrorCode::unavailable, "a forked child cannot use its parent's device");
    }
}

void DeviceCore::check_alive() const {
    check_process();
    if (lost) {
        throw Failure(*lost);
    }
}

void DeviceCore::lose(const Error& cause) {
    if (!lost) {
        lost = {ErrorCode::device_lost, "the device is lost: " + cause.message + timeline.describe_in_flight()};
    }
    throw Failure(*lost);
}

void DeviceCore::poll() {
    constexpr Ticket poll_interval = 16;
    check_alive();
    next_poll = timeline.last_ticket() + poll_interval;
    // Backwards, because a track that finishes leaves the list.
    for (std::size_t i = timeline.busy_tracks().size(); i-- > 0;) {
        Track& track = *timeline.busy_tracks()[i];
        const Result<Ticket> reached = track.queue->completed();
        if (!reached) {
            lose(reached.error());
        }
        timeline.complete(track, reached.value(), released);
    }
    collect();
}

void DeviceCore::collect() {
    for (; !garbage.empty() && garbage.front().ticket <= timeline.retired_ticket(); garbage.pop_front()) {
        Garbage& item = garbage.front();
        if (item.slot) {
            slots.release(item.slot);
            slots.stage(item.slot, {});
            ++setup.added;
        }
        released.push_back(std::move(item.held));
    }
}

std::vector<Ticket> DeviceCore::last_tickets() const {
    std::vector<Ticket> tickets;
    for (const auto& track : timeline.busy_tracks()) {
        tickets.push_back(track->in_flight.back());
    }
    return tickets;
}

void DeviceCore::defer(Held held, BindlessIndex slot) {
    garbage.push_back({timeline.last_ticket(), std::move(held), slot});
    collect();
}

void DeviceCore::signal(SignalKind kind, const Error& error) const {
    contexts.for_each([&](Lane& lane) { lane.signals.push({kind, 0, error}); });
    throw Failure(error);
}

}  // namespace ingot
