#pragma once

/// Every operation in one form, with labels and axes gone: each element of the result, found by the kept modes, comes
/// from the inputs' elements over the reduced modes. The host's loops and the planners both take it.

#include <ingot/tensor_ops.hpp>

#include <array>
#include <compare>
#include <cstdint>
#include <vector>

namespace ingot::tensor {

enum class Op { fill, copy, add, subtract, multiply, divide, minimum, maximum, sum, min, max, contract };

constexpr bool is_elementwise(Op op) { return op <= Op::maximum; }

constexpr std::size_t input_count(Op op) {
    if (op == Op::fill) {
        return 0;
    }
    return op == Op::contract || (op != Op::copy && is_elementwise(op)) ? 2 : 1;
}

/// The place of each operand in arrays of three.
enum Role : std::size_t { out, a, b };

struct Mode {
    std::int64_t extent = 1;
    /// In elements; zero for an operand that lacks the mode.
    std::array<std::int64_t, 3> strides{};

    auto operator<=>(const Mode&) const = default;
};

/// As the digits of one index, the fastest first.
using Modes = std::vector<Mode>;

struct Operand {
    DType type = DType::f32;
    /// Which of the call's tensors holds it, or `workspace`; and where it starts in the workspace, in bytes.
    std::size_t slot = 0;
    std::uint64_t start = 0;
    /// A power of two, in bytes, that divides both its buffer's address and its offset there.
    std::uint32_t alignment = 256;
    /// Whether its offset can change after it is recorded.
    bool moves = false;
    /// Whether its buffer has too many elements for 32-bit offsets.
    bool is_large = false;

    static constexpr std::size_t workspace = 3;

    auto operator<=>(const Operand&) const = default;
};

/// All that a plan depends on.
struct Problem {
    Op op = Op::copy;
    std::array<Operand, 3> operands{};
    Modes kept{};
    Modes reduced{};
    /// Whether beta is not zero.
    bool reads_out = false;
    bool tf32 = false;
    ops::Method method = ops::Method::automatic;
    std::uint64_t max_workspace = 0;

    auto operator<=>(const Problem&) const = default;
};

/// What a plan does not depend on.
struct Scalars {
    double alpha = 1;
    double beta = 0;
    /// A fill's element, in the low bytes.
    std::uint64_t bits = 0;
};

std::int64_t count_of(const Modes& modes);
/// The elements of one operand that the modes reach.
std::int64_t count_of(const Modes& modes, Role role);
Modes joined(Modes first, const Modes& second);

/// Joins each mode to the one before it where it carries on from there in every operand, and drops extents of 1.
Modes fused(const Modes& modes);
/// The same after putting one operand's smallest strides first, and the modes that it lacks last.
Modes ordered_by(Modes modes, Role role);
/// The smallest stride, by size, that is not zero; or the largest integer if there is none.
std::int64_t least_stride(const Modes& modes, Role role);

/// Runs it on the host. Each pointer is to its operand's first element.
void run_on_host(const Problem& problem, const std::array<std::byte*, 3>& operands, const Scalars& scalars = {});

}  // namespace ingot::tensor
