#pragma once

/// What a device knows of its buffers, textures and resource sets. The resources' lock guards it.

#include "backend/memory/memory_pool.hpp"
#include "backend/resources/change_log.hpp"
#include "backend/schedule/work.hpp"

#include <ingot/buffer_desc.hpp>
#include <ingot/handles.hpp>

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <shared_mutex>
#include <string>
#include <unordered_set>
#include <vector>

namespace ingot {

struct ResourceRecord;
struct SetRecord;
struct SetGroup;

/// What a texture shares with its views, besides a `Storage`.
struct Texels {
    TextureDesc desc;
    /// Its share of the memory budget, or an engine's owner of it.
    Held backing;
    std::unique_ptr<driver::Image> image;
};

/// The memory that a buffer shares with its views. A texture has one too, so that accesses, slots and sets treat both
/// alike: its allocation is the driver's record of the image, and each of its "bytes" stands for a mip level.
struct Storage : TrackedMemory, Watchable {
    std::shared_ptr<Allocation> allocation;
    /// No two allocations of any storages ever have the same.
    std::uint64_t allocation_number = next_allocation_number();
    std::shared_ptr<Texels> texels;
    std::uint64_t size = 0;
    std::uint64_t capacity = 0;
    /// The capacity that was asked for at creation.
    std::uint64_t least_capacity = 0;
    BufferKind kind = BufferKind::scattered;
    BufferFlags flags = BufferFlags::none;
    /// Whether others hold the memory too, so that it cannot be replaced.
    bool is_fixed = false;
    /// Whether it is shareable or imported.
    bool is_shared = false;
    /// The `SharedMemory::id` of its exports, once it has one.
    std::uint64_t export_id = 0;
    /// Counts the changes of its address, and of its own or a view's size.
    std::uint64_t version = 0;

    /// Each set that it is in, with how many of the buffer and its views are members.
    std::map<SetRecord*, std::size_t> sets;
    /// Null if it is in no set.
    SetGroup* group = nullptr;
    /// The buffer and views whose bindless index has been given out. Only those have an entry in the slot table.
    std::vector<ResourceRecord*> exposed;

    /// Held, before any other lock, by whoever changes the allocation or `resizes`, and shared by the host's copies.
    std::shared_mutex resize_mutex;
    std::atomic<std::uint64_t> resizes{0};

    std::uint64_t address() const { return allocation->address(); }
    /// The most bytes that an access can span.
    std::uint64_t extent() const { return std::max({size, capacity, std::uint64_t{1}}); }
    static std::uint64_t next_allocation_number();
};

struct ResourceRecord : Watchable {
    std::shared_ptr<Storage> storage;
    std::string name;
    BindlessIndex index;
    bool is_view = false;
    /// Of a view.
    std::uint64_t offset = 0;
    std::uint64_t view_size = 0;
    std::uint64_t view_capacity = 0;
    /// Its place in `Storage::exposed`, if it is there.
    std::optional<std::size_t> exposed_at;
    std::set<SetRecord*> sets;

    std::uint64_t size() const { return is_view ? view_size : storage->size; }
    std::uint64_t capacity() const { return is_view ? view_capacity : storage->capacity; }
    std::uint64_t address() const { return storage->address() + offset; }
    bool fits() const { return offset + size() <= storage->size; }

    /// `buffer "photo"`, for errors.
    std::string describe() const;
    /// Throws if it is a view that its buffer has shrunk away from.
    void check_fits() const;
};

struct BufferRecord : ResourceRecord {
    BufferHandle handle;
    std::uint32_t stride = 0;
    bool has_fixed_size = false;
};

struct TextureRecord : ResourceRecord {
    TextureHandle handle;
    /// What stands for it among a launch's arguments.
    std::uint64_t argument = 0;

    const Texels& texels() const { return *storage->texels; }
    driver::MipRange levels() const { return {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size())}; }
    /// Of one of its own levels.
    Extent extent(std::uint32_t mip) const { return texels().desc.mip_extent(levels().first + mip); }
};

/// The storages that are in just the same sets. Each has an alias in the group's space, so that a use of a set is one
/// access to each of its groups, however many members they have.
struct SetGroup : TrackedMemory, Watchable {
    std::uint64_t space = 0;
    /// In order. It is empty for the one group of all the storages that are in very many sets.
    std::vector<SetRecord*> sets;
    /// Its storages, and the set whose own group it is.
    std::size_t users = 0;
};

struct SetRecord : Watchable {
    std::unordered_set<ResourceRecord*> members;
    /// With how many storages of each it has. The group of the storages that are in no other set is always here.
    std::map<SetGroup*, std::size_t> groups;

    /// Calls `visit` with each access that a use of the set comes to.
    template <class Visit>
    void for_each_access(bool writes, const Visit& visit) const {
        for (const auto& [group, count] : groups) {
            visit(MemoryAccess{MemoryRegion::spaces(group->space, group->space), group, writes});
            if (group->is_known_outside) {
                visit(MemoryAccess{MemoryRegion::spaces(space::shared_addresses, space::shared_images), group, writes});
            }
        }
    }
};

/// Checked bytes of a storage.
struct BufferSpan {
    Storage* storage = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    std::uint64_t address() const { return storage->address() + offset; }
    driver::Location location() const { return storage->allocation->location() + offset; }
    OwnedLocation start() const { return {location(), storage}; }
};

/// Throws unless the bytes lie inside the buffer or view. `size` may be `to_end`.
BufferSpan span_of(const BufferRecord& buffer, std::uint64_t offset, std::uint64_t size);

/// Null unless the access is to a buffer's or a texture's own memory.
inline Storage* storage_of(const MemoryAccess& access) {
    return access.owner == nullptr || access.owner->is_group ? nullptr : static_cast<Storage*>(access.owner);
}

/// Keeps the native memory or the image that these accesses reach from going back to the driver.
void hold_memory(std::span<const MemoryAccess> accesses, std::vector<Held>& held);

}  // namespace ingot
