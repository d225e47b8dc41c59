#pragma once

/// A device's buffers, textures, sets, shaders and pipelines by handle, with their bindless slots. Reading takes a
/// `ResourceLock` of either kind, and changing takes a `WriteLock`.

#include "backend/resources/pipeline_record.hpp"
#include "backend/resources/resource_lock.hpp"
#include "backend/resources/set_groups.hpp"
#include "backend/resources/slot_table.hpp"
#include "support/handle_map.hpp"

#include <functional>
#include <utility>

namespace ingot {

/// What never changes about a device.
struct DeviceInfo {
    DeviceHandle handle;
    AdapterInfo adapter;
    DeviceDesc desc;
    bool runs_native_commands = false;
};

class Resources {
public:
    Resources(const DeviceInfo& device, Scheduler& scheduler);

    const DeviceInfo& device() const { return device_; }
    ReadLock read() const { return ReadLock(mutex_); }
    WriteLock write() { return WriteLock(mutex_); }

    // Objects by handle. Each of these throws the reason if the handle names nothing.

    template <class Tag>
    const auto& get(const ResourceLock& /*lock*/, ObjectHandle<Tag> handle) const {
        return std::as_const(*map_of(handle).get(handle));
    }
    template <class Tag>
    auto& edit(const WriteLock& /*lock*/, ObjectHandle<Tag> handle) {
        return *map_of(handle).get(handle);
    }
    /// For a shader or a pipeline, which can be held past the lock.
    template <class Tag>
    auto share(const ResourceLock& /*lock*/, ObjectHandle<Tag> handle) const {
        return map_of(handle).get(handle);
    }
    template <class Tag>
    bool contains(const ResourceLock& /*lock*/, ObjectHandle<Tag> handle) const {
        return map_of(handle).contains(handle);
    }

    // Buffers, textures and their views

    /// Gives the record a handle and, unless it is for readback, a slot, for which it may wait. `finish` then runs
    /// under the same locks, and can still refuse the record.
    using Finish = std::function<void(const WriteLock&, const SchedulerLock&)>;
    BufferHandle add(std::unique_ptr<BufferRecord> record, const Finish& finish);
    TextureHandle add(std::unique_ptr<TextureRecord> record, const Finish& finish);
    void destroy(BufferHandle handle);
    void destroy(TextureHandle handle);
    /// Puts it in the slot table, unless it is there.
    void expose(const WriteLock& lock, const SchedulerLock& scheduling, ResourceRecord& record, SlotEntry entry);
    /// For a change of a storage's address or size, or of the size of `view` if that is given.
    void note_resize(const WriteLock& lock, Storage& storage, const ResourceRecord* view = nullptr);

    const SlotTable& slots(const ResourceLock& /*lock*/) const { return slots_; }
    void set_slot_memory(const WriteLock& /*lock*/, const SchedulerLock& /*scheduling*/,
                         std::shared_ptr<Allocation> memory) {
        slots_.set_memory(std::move(memory));
    }
    SlotCounts count_slots();

    // Memory that is known outside its storage: to an engine, to another device, or to another storage of this one

    /// Gives the storage a position in a shared space, so that work on any other storage there is ordered against it.
    void add_alias(const WriteLock& lock, const SchedulerLock& scheduling, Storage& storage, MemoryPosition start);
    /// For a new storage that is shareable or imported.
    void add_shared(const WriteLock& lock, const std::shared_ptr<Storage>& storage);
    /// Adds the shared storages that the work may reach to its `shared_objects`.
    void add_shared_objects(const ResourceLock& lock, Work& work) const;

    // Resource sets

    ResourceSetHandle create_set();
    void destroy(ResourceSetHandle handle);
    void change_set(ResourceSetHandle handle, std::span<const BufferHandle> members, bool add);
    void change_set(ResourceSetHandle handle, std::span<const TextureHandle> members, bool add);

    // Shaders and pipelines

    ShaderHandle add(std::shared_ptr<const ShaderDesc> shader);
    void destroy(ShaderHandle handle);
    PipelineHandle add(std::shared_ptr<const PipelineRecord> pipeline);
    /// Does nothing if the pipeline has been destroyed.
    void replace(PipelineHandle handle, std::shared_ptr<const PipelineRecord> pipeline);
    void destroy(PipelineHandle handle);
    std::vector<PipelineHandle> pipelines(const ResourceLock& /*lock*/) const { return pipelines_.handles(); }

    /// Only its count can be read without the lock.
    const ChangeLog& changes() const { return changes_; }

private:
    const auto& map_of(BufferHandle /*kind*/) const { return buffers_; }
    const auto& map_of(TextureHandle /*kind*/) const { return textures_; }
    const auto& map_of(ResourceSetHandle /*kind*/) const { return sets_; }
    const auto& map_of(ShaderHandle /*kind*/) const { return shaders_; }
    const auto& map_of(PipelineHandle /*kind*/) const { return pipelines_; }

    template <class Record, class Map>
    auto add_record(std::unique_ptr<Record> record, Map& map, const Finish& finish);
    /// For a record that has left its map.
    void retire(const WriteLock& lock, ResourceRecord& record);
    /// The work that may touch the storage, some of which may be complete. It is valid until the next call.
    std::span<const Ticket> last_uses(const SchedulerLock& lock, Storage& storage);
    void reclaim_slots(const SchedulerLock& lock);
    template <class HandleType>
    void change_members(ResourceSetHandle handle, std::span<const HandleType> members, bool add, const char* noun);
    void change_membership(const SchedulerLock& lock, SetRecord& set, ResourceRecord& member, bool add);

    const DeviceInfo& device_;
    Scheduler& scheduler_;
    mutable ResourceMutex mutex_;
    ChangeLog changes_;
    SlotTable slots_;
    SetGroups groups_{changes_};
    std::vector<std::weak_ptr<Storage>> shared_;
    /// Room for the tickets that a destroyed resource may have to wait for.
    std::vector<Ticket> last_uses_;
    Footprint whole_storage_;

    HandleMap<BufferTag, std::unique_ptr<BufferRecord>> buffers_;
    HandleMap<TextureTag, std::unique_ptr<TextureRecord>> textures_;
    HandleMap<ResourceSetTag, std::unique_ptr<SetRecord>> sets_;
    HandleMap<ShaderTag, std::shared_ptr<const ShaderDesc>> shaders_;
    HandleMap<PipelineTag, std::shared_ptr<const PipelineRecord>> pipelines_;
};

}  // namespace ingot
