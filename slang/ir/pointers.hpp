#pragma once

/// The analysis of pointers: which memory each leads into, where in it, and how aligned that is known to be.

#include "slang/ir/layout.hpp"
#include "slang/ir/resources.hpp"

namespace ingot::ir {

/// What several accesses must have in common to be joined: all of their address but a constant.
struct Base {
    enum class Source {
        numbered,  ///< `root` is a resource's number.
        handle,    ///< `root` is the library's load of a handle's address.
        raw,       ///< `root` is a pointer from anywhere else.
    };
    /// An index that is known only at run time, with its stride.
    using Term = std::pair<Value, std::uint64_t>;

    Source source = Source::raw;
    Value root = nullptr;
    /// In a buffer of elements, which one. In a byte buffer, a 32-bit offset that wraps, or null for zero.
    Value index = nullptr;
    /// The elements' stride; zero in a byte buffer and in memory that has no length.
    std::uint32_t stride = 0;
    bool is_bytes = false;
    std::vector<Term> terms{};

    friend bool operator==(const Base&, const Base&) = default;
};

struct Pointer {
    Base base{};
    /// In a byte buffer it wraps like the index, and so may be negative.
    std::int64_t offset = 0;
    Stored stored{};
    /// What the address is a multiple of, without the offset. That is certain only if the host has checked the buffer.
    std::uint32_t alignment = 1;
    /// The most bytes that the indices into arrays of fixed length can add.
    std::uint64_t spread = 0;
};

class Pointers {
public:
    explicit Pointers(const std::vector<Resource>& resources) : resources_(resources) {}

    /// Null for a pointer to a local, groupshared or built-in variable, or to a texel.
    const Pointer* find(Value pointer);
    /// The resource, if the number is a constant. Otherwise it is one of those that it may be.
    const Resource* resource_of(const Base& base) const;
    /// If `value` is a load from the library's stand-in for the slot table, the handle whose address or size it is.
    Value handle_behind(Value value, Resource::Kind kind);

private:
    std::optional<Pointer> analyse(Value pointer);
    Pointer start_in_heap(const Instruction& chain);
    /// Follows an index into an array that has no fixed length.
    void enter_element(Pointer& pointer, Value index) const;
    Pointer start_at_address(Value pointer);

    const std::vector<Resource>& resources_;
    std::unordered_map<Value, std::optional<Pointer>> known_;
};

}  // namespace ingot::ir
