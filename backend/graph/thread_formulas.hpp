#pragma once

/// Evaluates a shader's index terms with one node's arguments, for all of the node's threads at once.

#include "slang/ir/thread_accesses.hpp"

#include <functional>
#include <optional>
#include <span>

namespace ingot {

using PerAxis = std::array<std::int64_t, 3>;

/// The threads whose positions in the dispatch lie in a range on each axis.
struct ThreadBox {
    PerAxis begin{};
    PerAxis end{};

    bool is_empty() const { return begin[0] >= end[0] || begin[1] >= end[1] || begin[2] >= end[2]; }
    bool contains(const ThreadBox& other) const;
    ThreadBox intersection(const ThreadBox& other) const;
    /// The smallest box that contains both.
    ThreadBox hull(const ThreadBox& other) const;

    friend bool operator==(const ThreadBox&, const ThreadBox&) = default;
};

struct ThreadSpace {
    PerAxis group_size{};
    /// Unless they are known, these are the most that the counts can be.
    PerAxis groups{};
    bool is_known = true;

    ThreadBox all() const {
        return {{}, {group_size[0] * groups[0], group_size[1] * groups[1], group_size[2] * groups[2]}};
    }
};

/// A constant, plus multiples of the position of a thread's group and of the thread's position in that group.
struct Linear {
    std::int64_t constant = 0;
    PerAxis per_group{};
    PerAxis per_thread{};

    bool is_constant() const { return per_group == PerAxis{} && per_thread == PerAxis{}; }
    /// What one step along an axis of the dispatch adds, if that is the same within groups and between them.
    std::optional<std::int64_t> step(const ThreadSpace& space, std::size_t axis) const;
    /// The lowest and the highest value in a box that is not empty. Values past 2^53 are not exact.
    std::pair<double, double> range(const ThreadSpace& space, const ThreadBox& box) const;

    friend bool operator==(const Linear&, const Linear&) = default;
};

/// The threads for which a condition may hold, and those for which it must.
struct ThreadBounds {
    ThreadBox may;
    ThreadBox must;
};

class ThreadFormulas {
public:
    /// Gives the bits of a `value`, a `broadcast` or a `length`, if the host knows them.
    using Argument = std::function<std::optional<std::uint64_t>(const IndexTerm&)>;

    ThreadFormulas(std::span<const IndexTerm> terms, const ThreadSpace& space, const Argument& argument);

    /// A signed term of 64 bits, if it is linear and never wraps.
    std::optional<Linear> number(std::uint32_t term) const { return exact(term, true); }
    const ThreadBounds& where_true(std::uint32_t term) const { return values_[term].yes; }

private:
    struct Evaluated {
        /// Modulo two to the power of the term's bits.
        std::optional<Linear> number;
        ThreadBounds yes;
        ThreadBounds no;
    };

    std::optional<Linear> exact(std::uint32_t term, bool is_signed) const;
    std::optional<Linear> number_of(const IndexTerm& term, const Argument& argument) const;
    std::optional<Linear> by_constant(const IndexTerm& term) const;
    Evaluated condition_of(const IndexTerm& term) const;
    /// The threads for which the value is below zero, if they form a box.
    std::optional<ThreadBox> where_negative(const Linear& value) const;
    Evaluated comparison(const IndexTerm& term) const;

    std::span<const IndexTerm> terms_;
    ThreadSpace space_;
    std::vector<Evaluated> values_;
};

}  // namespace ingot
