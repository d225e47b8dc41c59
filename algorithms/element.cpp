#include "algorithms/element.hpp"

#include "support/basics.hpp"

#include <ingot/number.hpp>

#include <fmt/format.h>

namespace ingot::algorithms {

Element Element::of(ScalarType type) {
    const std::uint32_t size = size_of(type);
    return {std::string(to_string(type)), size, size, type, divide_up(size, 4)};
}

Element Element::bytes(std::uint32_t size, std::uint32_t alignment) {
    const std::uint32_t unit = common_alignment(std::min(alignment, 16U), size);
    const std::string name =
        unit == 16 ? "uint4" : fmt::format("uint{}", unit == 4 ? "" : fmt::format("{}_t", 8 * unit));
    return {fmt::format("ingot_Bytes<{}, {}>", name, size / unit), size, unit};
}

bool Element::is_float() const { return is_bf16 || (scalar && detail::is_float(*scalar)); }

bool Element::is_signed_integer() const {
    return scalar == ScalarType::i8 || scalar == ScalarType::i16 || scalar == ScalarType::i32 ||
           scalar == ScalarType::i64;
}

}  // namespace ingot::algorithms
