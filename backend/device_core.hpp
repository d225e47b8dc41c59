#pragma once

/// One device's state, and the lock over it. The operations on it are in `submission`, `buffers`, `host_access`
/// and `resize`.
///
/// The lock is never held across a wait, a compile, a native allocation or a native submission. Other locks come
/// before it: a storage's resize mutex, then a lane's mutex, then the setup lane's.

#include "backend/footprint.hpp"
#include "backend/handle_map.hpp"
#include "backend/job.hpp"
#include "backend/memory_pool.hpp"
#include "backend/pipeline_record.hpp"
#include "backend/slot_table.hpp"
#include "backend/transfer_engine.hpp"
#include "backend/work.hpp"
#include "commands/timeline.hpp"
#include "support/deadline.hpp"
#include "support/os.hpp"

#include <deque>
#include <memory>
#include <mutex>
#include <optional>

namespace ingot {

/// A track, and what one thread at a time needs to submit to it. A context is a lane.
struct Lane : Track {
    std::mutex mutex;
    Work work;
    Job job;
    std::vector<Ticket> conflicts;
    /// Its own last submission, whose work must stay until the queue has it.
    Ticket last = 0;
    /// The last setup submission that this lane has waited for.
    Ticket seen_setup = 0;
};

/// Host operations that conflict with no submitted work, such as the zero fill of a new buffer. They collect here,
/// and go in one submission to a lane that never waits. All later work follows that submission, so memory that only
/// they use can be reused at once.
struct Setup {
    std::shared_ptr<Lane> lane;
    Work work;
    Job job;
    /// Counts changes. Those up to `submitted` are in `ticket` or earlier; the lane's work may hold a failed attempt's.
    std::uint64_t added = 0;
    std::uint64_t taken = 0;
    std::uint64_t submitted = 0;
    /// The last change that moved a buffer or changed its size. Work that sees the new state must follow it, even if
    /// another thread made it a moment ago.
    std::uint64_t resized = 0;
    Ticket ticket = 0;
};

/// Something to let go of once all work up to `ticket` is complete.
struct Garbage {
    Ticket ticket = 0;
    Held held;
    /// A slot to clear and free, or null.
    BindlessIndex slot;
};

class GpuBackend;

struct DeviceCore : std::enable_shared_from_this<DeviceCore> {
    /// Throws if the device is gone.
    static std::shared_ptr<DeviceCore> of(const GpuBackend& backend, DeviceHandle device);

    DeviceCore(std::shared_ptr<driver::Driver> owner, DeviceHandle own_handle, AdapterInfo info,
               const DeviceDesc& options);
    DeviceCore(const DeviceCore&) = delete;
    DeviceCore(DeviceCore&&) = delete;
    DeviceCore& operator=(const DeviceCore&) = delete;
    DeviceCore& operator=(DeviceCore&&) = delete;
    /// Waits for all submitted work.
    ~DeviceCore();

    // These never change, or have locks of their own. Later members are destroyed first, and may use earlier ones.
    const std::uint32_t fork_depth = os::fork_depth();
    const std::shared_ptr<driver::Driver> driver;
    const DeviceHandle handle;
    const AdapterInfo adapter;
    const DeviceDesc desc;
    const std::unique_ptr<driver::Device> native;
    const bool needs_barriers;
    MemoryPool device_memory;
    MemoryPool host_memory;
    MemoryPool staging_memory;
    MemoryPool scratch_memory;
    TransferEngine transfers;

    /// Held throughout a reload.
    std::mutex reload_mutex;

    std::mutex mutex;
    std::optional<Error> lost;
    /// Changes whenever work that was resolved earlier may have gone stale.
    std::uint64_t epoch = 0;
    /// How often a pipeline has been given new code.
    std::uint64_t reloads = 0;
    Timeline timeline;
    /// Submitting polls the queues once the timeline gets here.
    Ticket next_poll = 0;
    DeviceHazards hazards;
    /// The storages that are shareable or imported.
    std::vector<std::weak_ptr<Storage>> shared_storages;
    SlotTable slots;
    Setup setup;
    /// For host operations that must follow submitted work.
    std::vector<std::shared_ptr<Lane>> side_lanes;
    std::uint64_t lanes_made = 0;
    std::deque<Garbage> garbage;
    /// Destroyed as the lock is released, since destructors may call the driver.
    std::vector<Held> released;

    HandleMap<ContextTag, std::shared_ptr<Lane>> contexts;
    HandleMap<BufferTag, std::unique_ptr<BufferRecord>> buffers;
    HandleMap<TextureTag, std::unique_ptr<TextureRecord>> textures;
    HandleMap<SharedTimelineTag, std::shared_ptr<SharedTimelineRecord>> shared_timelines;
    HandleMap<ResourceSetTag, std::unique_ptr<SetRecord>> sets;
    HandleMap<ShaderTag, std::shared_ptr<const ShaderDesc>> shaders;
    HandleMap<PipelineTag, std::shared_ptr<const PipelineRecord>> pipelines;

    auto& map_of(BufferHandle /*kind*/) { return buffers; }
    auto& map_of(TextureHandle /*kind*/) { return textures; }

    // These take the lock themselves.
    std::shared_ptr<Lane> make_lane(driver::QueueRole role);
    /// Waits for the tickets. Throws `timeout`, or the device's loss.
    void wait(std::span<const Ticket> tickets, Timeout timeout = forever);
    /// Waits until `ticket`, which was taken for this track, has reached its queue. Throws `out_of_memory` for as long
    /// as the queue has no memory for it.
    bool wait_issued(Track& track, Ticket ticket, Timeout timeout);
    /// Does what `poll` does, and also finds a loss that the driver tells only to a wait.
    void probe();

    /// Throws in a forked child, which has none of the driver's threads.
    void check_process() const;
    bool is_inherited() const { return os::fork_depth() != fork_depth; }

    // These need the lock.
    void check_alive() const;
    /// Marks the device as lost, and throws that.
    [[noreturn]] void lose(const Error& cause);
    /// Asks the queues how far they are, and collects what has retired.
    void poll();
    /// The last ticket of each track that has unfinished work.
    std::vector<Ticket> last_tickets() const;
    void defer(Held held, BindlessIndex slot = {});
    /// Tells every context, and throws the error.
    [[noreturn]] void signal(SignalKind kind, const Error& error) const;

private:
    /// Whether the ticket completed in time. It takes the lock itself.
    bool reaches(Ticket ticket, const Deadline& deadline);
    void collect();
};

/// Holds a device's lock.
class DeviceLock {
public:
    explicit DeviceLock(DeviceCore& device) : device_(device) {
        if (!device_.mutex.try_lock()) {
            device_.check_process();  // There the thread that holds it is gone.
            device_.mutex.lock();
        }
    }
    DeviceLock(const DeviceLock&) = delete;
    DeviceLock(DeviceLock&&) = delete;
    DeviceLock& operator=(const DeviceLock&) = delete;
    DeviceLock& operator=(DeviceLock&&) = delete;
    ~DeviceLock() {
        const std::vector<Held> released = std::move(device_.released);
        device_.mutex.unlock();
    }

private:
    DeviceCore& device_;
};

/// Runs `body` under the device's lock.
template <class Body>
auto locked(DeviceCore& device, const Body& body) {
    const DeviceLock lock(device);
    return body();
}

}  // namespace ingot
