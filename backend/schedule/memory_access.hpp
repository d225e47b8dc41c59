#pragma once

/// What work reads and writes. Every way to reach memory is a range of one ordered set of positions, so that one rule
/// decides what conflicts: between submissions, between the commands of a list, and between the nodes of a graph.

#include "backend/schedule/suspects.hpp"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <vector>

namespace ingot {

/// Positions fall into spaces. Every byte has a position in the first, and may have more in the others.
namespace space {
inline constexpr std::uint64_t addresses = 0;
/// These three are for memory that is known outside its buffer or texture, so that another one may stand for it too.
inline constexpr std::uint64_t shared_addresses = 1;
inline constexpr std::uint64_t shared_files = 2;
inline constexpr std::uint64_t shared_images = 3;
/// From here on, each space holds the members that some resource sets have in common.
inline constexpr std::uint64_t first_group = 4;
/// From here on, each space holds a transient that has no memory yet.
inline constexpr std::uint64_t first_transient = std::uint64_t{1} << 63;
}  // namespace space

struct MemoryPosition {
    std::uint64_t space = 0;
    std::uint64_t offset = 0;

    friend auto operator<=>(const MemoryPosition&, const MemoryPosition&) = default;
};

struct MemoryRegion {
    MemoryPosition begin;
    MemoryPosition end;

    static MemoryRegion in(std::uint64_t space, std::uint64_t offset, std::uint64_t size) {
        return {{space, offset}, {space, offset + size}};
    }
    static MemoryRegion spaces(std::uint64_t first, std::uint64_t last) { return {{first, 0}, {last, UINT64_MAX}}; }
    static MemoryRegion everything() { return spaces(0, UINT64_MAX); }

    bool is_everything() const { return end.space == UINT64_MAX; }
    bool overlaps(const MemoryRegion& other) const { return begin < other.end && other.begin < end; }
    bool contains(const MemoryRegion& other) const { return begin <= other.begin && other.end <= end; }
    void include(const MemoryRegion& other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }

    friend bool operator==(const MemoryRegion&, const MemoryRegion&) = default;
};

/// What the scheduler knows of a buffer's or a texture's memory, or of a group of set members.
struct TrackedMemory {
    /// Each byte also lies in `space`, at its address plus `shift`.
    struct Alias {
        std::uint64_t space = 0;
        std::uint64_t shift = 0;
    };

    // These change under both locks, and can be read under either.
    std::vector<Alias> aliases;
    bool is_group = false;
    /// Whether a shader can find it by itself, because its bindless index or its address has been given out.
    bool reachable = false;
    /// Whether it has an alias in a shared space. For a group, whether a member has had one.
    bool is_known_outside = false;

    // The scheduler's lock guards these.
    Suspects suspects;
    std::uint64_t write_count = 0;
    /// The tickets of the host's own operations on it that may be unfinished.
    std::vector<std::uint64_t> host_tickets;
};

struct MemoryAccess {
    MemoryRegion region;
    /// Null for an access to everything, and for memory that needs no order between submissions, such as scratch.
    TrackedMemory* owner = nullptr;
    bool writes = false;

    bool conflicts_with(const MemoryAccess& other) const {
        return (writes || other.writes) && region.overlaps(other.region);
    }

    friend bool operator==(const MemoryAccess&, const MemoryAccess&) = default;
};

/// Calls `visit` with each access that it takes to read or write `size` bytes at an address. `owner` may be null.
template <class Visit>
void for_each_access(TrackedMemory* owner, std::uint64_t address, std::uint64_t size, bool writes, const Visit& visit) {
    if (size == 0) {
        return;
    }
    visit(MemoryAccess{MemoryRegion::in(space::addresses, address, size), owner, writes});
    if (owner != nullptr) {
        for (const auto& [space, shift] : owner->aliases) {
            visit(MemoryAccess{MemoryRegion::in(space, address + shift, size), owner, writes});
        }
    }
}

}  // namespace ingot
