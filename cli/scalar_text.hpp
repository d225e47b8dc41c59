#pragma once

/// Scalars to and from text. What `format_scalar` gives, `parse_scalar` reads back to the same bits, but for a NaN's.

#include <ingot/reflection.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace ingot::cli {

/// Floats round to nearest. Fails if the text is no number, is out of range, or has a fraction that the type lacks.
std::uint64_t parse_scalar(std::string_view text, ScalarType type);

std::string format_scalar(std::uint64_t bits, ScalarType type);

}  // namespace ingot::cli
