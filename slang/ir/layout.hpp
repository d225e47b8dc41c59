#pragma once

/// Where the parts of a value lie in memory, by its type's decorations.

#include "slang/ir/module.hpp"

#include <algorithm>

namespace ingot::ir {

/// The bytes of a scalar or a pointer, or of each element of a vector or matrix. A bool has one.
inline std::uint32_t scalar_size(Type type) { return std::max(width_of(type) / 8, 1U); }

/// A type in memory. The layout of a matrix is a decoration of the struct that holds it, so it is carried along.
struct Stored {
    Type type = nullptr;
    std::uint32_t matrix_stride = 0;
    bool is_row_major = false;

    /// The distance between the parts of anything but a struct.
    std::uint32_t stride() const;
    Stored part(std::uint32_t index) const;
    std::uint64_t offset_of(std::uint32_t index) const;
    /// With the padding at the end.
    std::uint64_t size() const;
};

/// A scalar or a pointer.
struct Leaf {
    std::uint64_t offset = 0;
    Type type = nullptr;

    std::uint32_t size() const { return scalar_size(type); }
};

/// In the order of the value's parts, which for a matrix may not be that of their offsets.
std::vector<Leaf> leaves_of(const Stored& stored, std::uint64_t offset = 0);

/// The bytes of a variable, whose type has no layout, if it is placed as C++ would.
std::uint64_t natural_size(Type type);

/// What `view_alignment` promises of a buffer of these: the size of the widest vector, where the stride allows.
std::uint32_t element_alignment(Type type, std::uint64_t stride);

}  // namespace ingot::ir
