#pragma once

/// The names of the cooperative matrices and products that a shader uses, or that a Vulkan device has. The compiler and
/// the backend both spell them here, so that they can be compared.

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace ingot {

/// `use` is 0 for A, 1 for B and 2 for an accumulator, as in SPIR-V. A scalar is named as "f16", "bf16" or "i8" is.
inline std::string matrix_form(std::uint32_t use, std::uint64_t rows, std::uint64_t columns, std::string_view scalar) {
    return fmt::format("cooperative matrices of {} x {} {} as {}", rows, columns, scalar,
                       std::array{"A", "B", "the accumulator"}.at(use));
}

/// `sides` are M, N and K, and `scalars` are those of A, B, the addend and the result.
inline std::string product_form(const std::array<std::uint64_t, 3>& sides, const std::array<std::string, 4>& scalars,
                                bool saturates) {
    return fmt::format("{} x {} x {} products of cooperative matrices that add {} times {} to {} and give {}{}",
                       sides[0], sides[1], sides[2], scalars[0], scalars[1], scalars[2], scalars[3],
                       saturates ? " with saturation" : "");
}

}  // namespace ingot
