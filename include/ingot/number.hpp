#pragma once

#include <ingot/reflection.hpp>

#include <cstdint>
#include <optional>
#include <variant>

namespace ingot::detail {

using Number = std::variant<double, std::int64_t, std::uint64_t>;

constexpr bool is_float(ScalarType type) {
    return type == ScalarType::f16 || type == ScalarType::bf16 || type == ScalarType::f32 || type == ScalarType::f64;
}

/// Returns the number's bits as `type`, in the low bytes. Floats round to nearest. Returns nothing if the number is out
/// of the type's range, or has a fraction that an integer cannot hold.
INGOT_API std::optional<std::uint64_t> encode_number(Number number, ScalarType type);

}  // namespace ingot::detail
