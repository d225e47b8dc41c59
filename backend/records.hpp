#pragma once

/// What a device knows of its buffers and resource sets. The device's lock guards it.

#include "backend/hazards.hpp"
#include "backend/memory_pool.hpp"

#include <ingot/buffer_desc.hpp>
#include <ingot/handles.hpp>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

namespace ingot {

struct BufferRecord;
struct SetRecord;

/// The memory that a buffer shares with its views.
struct Storage {
    std::shared_ptr<Allocation> allocation;
    std::uint64_t size = 0;
    std::uint64_t capacity = 0;
    /// The capacity that was asked for at creation.
    std::uint64_t least_capacity = 0;
    BufferKind kind = BufferKind::scattered;
    BufferFlags flags = BufferFlags::none;
    BufferHazards hazards;
    /// Counts the changes that alter work on it: of address, of its own or a view's size, and of `reachable`.
    std::uint64_t version = 0;

    /// The buffer and views whose bindless index has been given out. Only those have an entry in the slot table.
    std::vector<BufferRecord*> exposed;
    /// Whether there ever was one: only then can a shader reach the storage through a handle.
    bool reachable = false;

    /// Held, outside the device's lock, by whoever changes the allocation or `resizes`.
    std::mutex resize_mutex;
    std::atomic<std::uint64_t> resizes{0};

    /// Where the footprint that is being collected has this storage's reads and writes.
    std::array<std::size_t, 2> touch_positions{};
};

struct BufferRecord {
    std::shared_ptr<Storage> storage;
    BufferHandle handle;
    std::string name;
    BindlessIndex index;
    std::uint32_t stride = 0;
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

struct SetRecord {
    SetHazards hazards;
    std::unordered_set<BufferRecord*> members;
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
