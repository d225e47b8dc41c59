#pragma once

/// The types and values of random shaders, and their layout in buffers.

#include <ingot/number.hpp>
#include <ingot/reflection.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace ingot::test::random_shader {

/// One scalar. An integer is extended to 64 bits by its own sign, and a float of any width is the bits of a double.
using Scalar = std::uint64_t;
/// The scalars of a value of any type, in the order of their declaration.
using Scalars = std::vector<Scalar>;

inline double to_real(Scalar scalar) { return std::bit_cast<double>(scalar); }
inline Scalar from_real(double real) { return std::bit_cast<Scalar>(real); }

using detail::is_float;
bool is_signed(ScalarType type);
bool is_integer(ScalarType type);
/// As it is stored, so a bool has eight.
std::uint32_t bits_of(ScalarType type);
/// Wraps `value` to the width of an integer type.
Scalar wrapped(ScalarType type, std::uint64_t value);

/// A scalar, a vector, an array or a struct. The fields of a struct are named f0, f1 and so on.
struct Type {
    ScalarType scalar = ScalarType::u32;
    std::uint32_t lanes = 1;
    /// It is zero unless the type is an array.
    std::uint32_t length = 0;
    /// It is empty unless the type is a struct.
    std::string struct_name{};
    /// An array's element, or a struct's fields.
    std::vector<Type> parts{};

    bool is_array() const { return length != 0; }
    bool is_struct() const { return !struct_name.empty(); }
    bool is_scalar_or_vector() const { return !is_array() && !is_struct(); }
};

Type array_of(const Type& element, std::uint32_t length);
/// As Slang spells it. Two types are the same if their names are.
std::string name_of(const Type& type);
std::size_t scalar_count(const Type& type);

/// Where one scalar of a type lies in the C layout.
struct Leaf {
    ScalarType scalar;
    std::size_t offset;
    /// What selects it in Slang, such as ".f2[1].y".
    std::string path;
};

std::vector<Leaf> leaves_of(const Type& type);
/// The size in the C layout, with the padding at the end.
std::size_t size_of(const Type& type);

/// Both take the bytes of the value that `leaf` is a part of.
void store(const Leaf& leaf, Scalar value, std::span<std::byte> bytes);
Scalar load(const Leaf& leaf, std::span<const std::byte> bytes);

}  // namespace ingot::test::random_shader
