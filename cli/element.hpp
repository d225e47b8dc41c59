#pragma once

/// A shader's type as a flat run of scalars, which is how lists, arrays and printing see it.

#include <ingot/reflection.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace ingot::cli {

struct Leaf {
    /// A handle is a `uint`.
    ScalarType scalar = ScalarType::u32;
    std::size_t offset = 0;
    std::size_t size = 0;
    bool is_handle = false;
    /// The outermost struct's field that holds it, if the element is a struct.
    std::string field{};
};

struct Element {
    std::string name{};
    /// Without the padding at the end.
    std::size_t size = 0;
    std::size_t stride = 0;
    std::vector<Leaf> leaves{};

    /// The type of every leaf, if they all have the same.
    std::optional<ScalarType> common_scalar() const;
};

Element flatten(const Reflection& reflection, TypeId type);

static_assert(std::endian::native == std::endian::little, "a scalar is taken to be the first bytes of its bits");

/// A scalar of up to 8 bytes.
inline std::uint64_t load_bits(std::span<const std::byte> bytes, std::size_t offset, std::size_t size) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset], size);
    return bits;
}

inline void store_bits(std::span<std::byte> bytes, std::size_t offset, std::size_t size, std::uint64_t bits) {
    std::memcpy(&bytes[offset], &bits, size);
}

}  // namespace ingot::cli
