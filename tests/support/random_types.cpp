#include "tests/support/random_types.hpp"

#include "support/basics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace ingot::test::random_shader {
namespace {

using enum ScalarType;

std::size_t alignment_of(const Type& type) {
    std::size_t alignment = type.is_scalar_or_vector() ? bits_of(type.scalar) / 8 : 1;
    for (const Type& part : type.parts) {
        alignment = std::max(alignment, alignment_of(part));
    }
    return alignment;
}

/// Places a value at the first offset from `offset` that suits it, and returns the offset of its end.
std::size_t lay_out(const Type& type, std::size_t offset, const std::string& path, std::vector<Leaf>& leaves) {
    offset = align_up(offset, alignment_of(type));
    if (type.is_array()) {
        for (std::uint32_t i = 0; i < type.length; ++i) {
            offset = lay_out(type.parts[0], offset, fmt::format("{}[{}]", path, i), leaves);
        }
    } else if (type.is_struct()) {
        for (std::size_t i = 0; i < type.parts.size(); ++i) {
            offset = lay_out(type.parts[i], offset, fmt::format("{}.f{}", path, i), leaves);
        }
    } else {
        for (std::uint32_t i = 0; i < type.lanes; ++i) {
            leaves.push_back({type.scalar, offset, type.lanes == 1 ? path : fmt::format("{}.{}", path, "xyzw"[i])});
            offset += bits_of(type.scalar) / 8;
        }
    }
    return align_up(offset, alignment_of(type));
}

double half_value(std::uint64_t bits) {
    const int exponent = static_cast<int>((bits >> 10U) & 31U);
    const auto fraction = static_cast<double>(bits & 1023U);
    double value = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) {
        value = fraction == 0 ? std::numeric_limits<double>::infinity() : std::numeric_limits<double>::quiet_NaN();
    }
    return (bits & 0x8000U) != 0 ? -value : value;
}

}  // namespace

bool is_signed(ScalarType type) { return type == i8 || type == i16 || type == i32 || type == i64; }
bool is_integer(ScalarType type) { return type != boolean && !is_float(type); }

std::uint32_t bits_of(ScalarType type) {
    if (type == i64 || type == u64 || type == f64) {
        return 64;
    }
    if (type == i32 || type == u32 || type == f32) {
        return 32;
    }
    return type == i16 || type == u16 || type == f16 ? 16 : 8;
}

Scalar wrapped(ScalarType type, std::uint64_t value) {
    const std::uint32_t spare = 64 - bits_of(type);
    value <<= spare;
    return is_signed(type) ? static_cast<Scalar>(static_cast<std::int64_t>(value) >> spare) : value >> spare;
}

Type array_of(const Type& element, std::uint32_t length) { return {.length = length, .parts = {element}}; }

std::string name_of(const Type& type) {
    if (type.is_array()) {
        return fmt::format("{}[{}]", name_of(type.parts[0]), type.length);
    }
    if (type.is_struct()) {
        return type.struct_name;
    }
    return fmt::format("{}{}", to_string(type.scalar), type.lanes == 1 ? "" : std::to_string(type.lanes));
}

std::size_t scalar_count(const Type& type) {
    std::size_t count = type.is_scalar_or_vector() ? type.lanes : 0;
    for (const Type& part : type.parts) {
        count += scalar_count(part);
    }
    return type.is_array() ? count * type.length : count;
}

std::vector<Leaf> leaves_of(const Type& type) {
    std::vector<Leaf> leaves;
    lay_out(type, 0, "", leaves);
    return leaves;
}

std::size_t size_of(const Type& type) {
    std::vector<Leaf> leaves;
    return lay_out(type, 0, "", leaves);
}

void store(const Leaf& leaf, Scalar value, std::span<std::byte> bytes) {
    const std::uint64_t bits =
        is_float(leaf.scalar) ? detail::encode_number(to_real(value), leaf.scalar).value() : value;
    std::memcpy(&bytes[leaf.offset], &bits, bits_of(leaf.scalar) / 8);
}

Scalar load(const Leaf& leaf, std::span<const std::byte> bytes) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[leaf.offset], bits_of(leaf.scalar) / 8);
    if (leaf.scalar == f16) {
        return from_real(half_value(bits));
    }
    if (leaf.scalar == f32) {
        return from_real(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
    }
    return wrapped(leaf.scalar, bits);
}

}  // namespace ingot::test::random_shader
