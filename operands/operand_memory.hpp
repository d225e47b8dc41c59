#pragma once

/// What algorithms and collectives both need to know of an operand: whether they can use it, and where its bytes lie.

#include <ingot/scheme_resources.hpp>
#include <ingot/tensor.hpp>

#include <optional>
#include <vector>

namespace ingot {

/// Bytes of a device's memory, of a transient that has no memory yet, or of a side of a pair.
class OperandRange {
public:
    OperandRange() = default;

    std::uint64_t size() const { return size_; }
    OperandRange part(std::uint64_t offset, std::uint64_t size) const;
    /// An empty range is aligned to anything.
    bool is_aligned(std::uint64_t alignment) const;
    /// Whether they can share bytes in any round. The two sides of one pair never stand for the same object.
    bool overlaps(const OperandRange& other) const;

    /// Whether they are the same bytes in every round.
    friend bool operator==(const OperandRange&, const OperandRange&) = default;

private:
    friend struct OperandMemory;

    struct Start {
        /// None for the device's memory. It is never a view.
        std::optional<Transient> transient;
        std::uint64_t offset = 0;

        friend bool operator==(const Start&, const Start&) = default;
    };

    /// A side of a pair has one for each of the pair's objects.
    std::vector<Start> starts_;
    std::uint64_t size_ = 0;
    const detail::PairState* pair_ = nullptr;
    bool is_next_ = false;
};

/// An operand's memory as it is now.
struct OperandMemory {
    using Given = std::variant<Buffer, Transient, Tensor, Resource>;

    /// Throws unless an operation on the device, in a scheme or not, can use the memory.
    static OperandMemory of(const Given& given, const Device& device, bool is_in_scheme);

    /// A tensor gives its buffer or transient. A `Resource` is a side of a pair.
    std::variant<Buffer, Transient, Resource> object;
    OperandRange range{};
    /// Zero if the memory has none.
    std::uint32_t stride = 0;
    bool is_read_only = false;

private:
    static OperandMemory locate(const Buffer& buffer, const Device& device, bool is_in_scheme);
    static OperandMemory locate(const Transient& transient, const Device& device, bool is_in_scheme);
    static OperandMemory locate(const Tensor& tensor, const Device& device, bool is_in_scheme);
    static OperandMemory locate(const Resource& resource, const Device& device, bool is_in_scheme);
};

/// Whether a buffer, a context or a device is of this device.
template <class Object>
bool is_on_device(const Object& object, const Device& device) {
    return &object.backend() == &device.backend() && object.handle().device == device.handle().device;
}

}  // namespace ingot
