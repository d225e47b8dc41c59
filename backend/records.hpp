#pragma once

/// What a device knows of its buffers, textures, resource sets and shared timelines. The device's lock guards it.

#include "backend/hazards.hpp"
#include "backend/memory_pool.hpp"
#include "backend/suspects.hpp"

#include <ingot/buffer_desc.hpp>
#include <ingot/handles.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_set>
#include <vector>

namespace ingot {

struct ResourceRecord;
struct SetRecord;

/// What a texture shares with its views, besides a `Storage`.
struct Texels {
    TextureDesc desc;
    /// Its share of the memory budget, or an engine's owner of it.
    Held backing;
    std::unique_ptr<driver::Image> image;
};

/// The memory that a buffer shares with its views. A texture has one too, so that hazards, slots and sets treat both
/// alike: its allocation is the driver's record of the image, and each of its "bytes" stands for a mip level.
struct Storage {
    std::shared_ptr<Allocation> allocation;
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
    BufferHazards hazards;
    Suspects suspects;
    /// The `SharedMemory::id` of its exports, once it has one.
    std::uint64_t export_id = 0;
    /// Where its bytes start in a space that all the device's storages have in common, once for each way in which
    /// another storage may stand for the same memory: by its address, by its native image or by its exported file.
    std::vector<std::uint64_t> shared_places;
    /// Whether such another storage would have another address.
    bool may_have_twin = false;
    /// Counts the changes that alter work on it: of address, of its own or a view's size, and of the ways to reach it.
    std::uint64_t version = 0;

    /// The buffer and views whose bindless index has been given out. Only those have an entry in the slot table.
    std::vector<ResourceRecord*> exposed;
    /// Whether there ever was one, or its address is known outside: only then can a shader find the storage by itself.
    bool reachable = false;

    /// Held, outside the device's lock, by whoever changes the allocation or `resizes`, and shared by the host's
    /// copies.
    std::shared_mutex resize_mutex;
    std::atomic<std::uint64_t> resizes{0};

    /// Where the footprint that is being collected has this storage's reads and writes.
    std::array<std::size_t, 2> touch_positions{};

    /// The most bytes that an access can span.
    std::uint64_t extent() const { return std::max({size, capacity, std::uint64_t{1}}); }
};

struct ResourceRecord {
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
    std::vector<SetRecord*> sets;

    std::uint64_t size() const { return is_view ? view_size : storage->size; }
    std::uint64_t capacity() const { return is_view ? view_capacity : storage->capacity; }
    std::uint64_t address() const { return storage->allocation->address() + offset; }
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
    Extent extent(std::uint32_t mip) const { return mip_extent(texels().desc.size, levels().first + mip); }
};

struct SharedTimelineRecord {
    std::unique_ptr<driver::Semaphore> semaphore;
    std::uint64_t last_signal = 0;
};

struct SetRecord {
    SetHazards hazards;
    std::unordered_set<ResourceRecord*> members;
    /// Counts the changes of members.
    std::uint64_t version = 0;
};

/// Checked bytes of a storage.
struct BufferSpan {
    Storage* storage = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    driver::Location location() const { return storage->allocation->location() + offset; }
    ByteRange range() const { return {offset, offset + size}; }
};

/// Throws unless the bytes lie inside the buffer or view. `size` may be `to_end`.
BufferSpan span_of(const BufferRecord& buffer, std::uint64_t offset, std::uint64_t size);

}  // namespace ingot
