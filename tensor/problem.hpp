#pragma once

/// Every operation in one form, with labels and axes gone: each element of the result, found by the kept modes, comes
/// from the inputs' elements over the reduced modes. The host's loops and the planners both take it.

#include "tensor/operators.hpp"

#include <ingot/tensor_ops.hpp>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

namespace ingot::tensor {

/// The place of each operand in the arrays that have one element for each.
enum Role : std::size_t { out, a, b, c, norm_weight, norm_bias, bias, residual };
inline constexpr std::array all_roles{out, a, b, c, norm_weight, norm_bias, bias, residual};

template <class T>
using ByRole = std::array<T, all_roles.size()>;

struct Mode {
    std::int64_t extent = 1;
    /// In elements; zero for an operand that lacks the mode.
    ByRole<std::int64_t> strides{};
    /// If the extent moves, one more than the number of the call's length that it follows. `extent` is then its most.
    std::size_t length = 0;

    auto operator<=>(const Mode&) const = default;
};

/// As the digits of one index, the fastest first.
using Modes = std::vector<Mode>;

/// How a start that the GPU reads moves an operand.
struct Shift {
    DType type = DType::i32;
    std::int64_t step = 0;
    /// The highest start that keeps the slice on its axis.
    std::int64_t last = 0;

    auto operator<=>(const Shift&) const = default;
};

struct Operand {
    enum class Kind : std::uint8_t { absent, elements, indices, scalar };

    Kind kind = Kind::absent;
    DType type = DType::f32;
    /// The role that the call gave its tensor or number, or `workspace`; and where it starts in the workspace, in
    /// bytes.
    std::size_t slot = 0;
    std::uint64_t start = 0;
    /// A power of two, in bytes, that divides both its buffer's address and its offset there.
    std::uint32_t alignment = 256;
    /// Whether its offset can change after it is recorded.
    bool moves = false;
    /// Whether its buffer has too many elements for 32-bit offsets.
    bool is_large = false;
    std::optional<Shift> shift{};

    static constexpr std::size_t workspace = all_roles.size();

    bool is_present() const { return kind != Kind::absent; }
    bool is_in_memory() const { return kind == Kind::elements || kind == Kind::indices; }
    auto operator<=>(const Operand&) const = default;
    /// Most operands are absent, and those are all alike.
    bool operator==(const Operand& other) const {
        return kind == other.kind && (!is_present() || *this <=> other == 0);
    }
};

/// All that a plan depends on.
struct Problem {
    Op op = Op::copy;
    Modes kept{};
    Modes reduced{};
    /// The axis of a gather, a scatter, a softmax or a norm, which is neither kept nor reduced.
    Mode along{};
    ByRole<Operand> operands{};
    /// The steps of `linear`. A copy stands for none.
    Op norm = Op::copy;
    Op activation = Op::copy;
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
    double epsilon = 0;
    /// The element of each operand that is a number, in the low bytes.
    ByRole<std::uint64_t> bits{};
};

std::int64_t count_of(const Modes& modes);
/// The elements of one operand that the modes reach.
std::int64_t count_of(const Modes& modes, Role role);
Modes joined(Modes first, const Modes& second);
bool has_lengths(const Modes& modes);

/// Joins each mode to the one before it where it carries on from there in every operand, and drops extents of 1.
Modes fused(Modes modes);
/// The same after putting one operand's smallest strides first, and the modes that it lacks last.
Modes ordered_by(Modes modes, Role role);
/// The smallest stride, by size, that is not zero; or the largest integer if there is none.
std::int64_t least_stride(const Modes& modes, Role role);

/// Runs it on the host. Each pointer is to its operand's first element.
void run_on_host(const Problem& problem, ByRole<std::byte*> operands, Scalars scalars = {});

}  // namespace ingot::tensor
