#include "backend/graph/thread_formulas.hpp"

#include <algorithm>
#include <cmath>

namespace ingot {
namespace {

using TermOp = IndexTerm::Op;

/// Below this, sums of a few values are exact in a `double` and in 64 bits.
constexpr double largest_exact = 0x1p48;

/// Calls `combine` with each pair of coefficients, as bits that wrap.
template <class Combine>
Linear combined(const Linear& a, const Linear& b, const Combine& combine) {
    const auto one = [&](std::int64_t x, std::int64_t y) {
        return static_cast<std::int64_t>(combine(static_cast<std::uint64_t>(x), static_cast<std::uint64_t>(y)));
    };
    Linear result{one(a.constant, b.constant)};
    std::ranges::transform(a.per_group, b.per_group, result.per_group.begin(), one);
    std::ranges::transform(a.per_thread, b.per_thread, result.per_thread.begin(), one);
    return result;
}

template <class Change>
Linear mapped(const Linear& value, const Change& change) {
    return combined(value, value, [&](std::uint64_t each, std::uint64_t /*same*/) { return change(each); });
}

Linear times(const Linear& value, std::uint64_t factor) {
    return mapped(value, [&](std::uint64_t each) { return each * factor; });
}

/// Extends each coefficient by the sign that it has in this many bits.
Linear wrapped(const Linear& value, std::uint32_t bits) {
    return mapped(value,
                  [&](std::uint64_t each) { return static_cast<std::int64_t>(each << (64 - bits)) >> (64 - bits); });
}

/// Rounds down. It is exact only if the divisor divides every coefficient but the constant.
std::optional<Linear> divided(const Linear& value, std::int64_t divisor) {
    const auto quotient = mapped(value, [&](std::uint64_t each) { return static_cast<std::int64_t>(each) / divisor; });
    const Linear back = times(quotient, static_cast<std::uint64_t>(divisor));
    return value.constant >= 0 && back.per_group == value.per_group && back.per_thread == value.per_thread
               ? std::optional(quotient)
               : std::nullopt;
}

ThreadBounds both(const ThreadBounds& a, const ThreadBounds& b) {
    return {a.may.intersection(b.may), a.must.intersection(b.must)};
}

ThreadBounds either(const ThreadBounds& a, const ThreadBounds& b) {
    // Two boxes make up their hull if they differ on one axis only, and meet there.
    int different = 0;
    bool meet = true;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        different += a.must.begin[axis] != b.must.begin[axis] || a.must.end[axis] != b.must.end[axis] ? 1 : 0;
        meet = meet && a.must.begin[axis] <= b.must.end[axis] && b.must.begin[axis] <= a.must.end[axis];
    }
    return {a.may.hull(b.may), different <= 1 && meet    ? a.must.hull(b.must)
                               : b.must.contains(a.must) ? b.must
                                                         : a.must};
}

}  // namespace

bool ThreadBox::contains(const ThreadBox& other) const { return other.is_empty() || intersection(other) == other; }

ThreadBox ThreadBox::intersection(const ThreadBox& other) const {
    ThreadBox result;
    std::ranges::transform(begin, other.begin, result.begin.begin(), std::ranges::max);
    std::ranges::transform(end, other.end, result.end.begin(), std::ranges::min);
    return result;
}

ThreadBox ThreadBox::hull(const ThreadBox& other) const {
    if (is_empty() || other.is_empty()) {
        return is_empty() ? other : *this;
    }
    ThreadBox result;
    std::ranges::transform(begin, other.begin, result.begin.begin(), std::ranges::min);
    std::ranges::transform(end, other.end, result.end.begin(), std::ranges::max);
    return result;
}

std::optional<std::int64_t> Linear::step(const ThreadSpace& space, std::size_t axis) const {
    if (space.group_size[axis] == 1) {
        return per_group[axis];
    }
    const bool is_even = space.groups[axis] <= 1 || (per_group[axis] % space.group_size[axis] == 0 &&
                                                     per_group[axis] / space.group_size[axis] == per_thread[axis]);
    return is_even ? std::optional(per_thread[axis]) : std::nullopt;
}

std::pair<double, double> Linear::range(const ThreadSpace& space, const ThreadBox& box) const {
    auto lowest = static_cast<double>(constant);
    double highest = lowest;
    const auto add = [&](std::int64_t factor, std::int64_t first, std::int64_t last) {
        lowest += static_cast<double>(factor) * static_cast<double>(factor < 0 ? last : first);
        highest += static_cast<double>(factor) * static_cast<double>(factor < 0 ? first : last);
    };
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::int64_t size = space.group_size[axis];
        if (const std::optional<std::int64_t> even = step(space, axis)) {
            add(*even, box.begin[axis], box.end[axis] - 1);
        } else {
            add(per_group[axis], box.begin[axis] / size, (box.end[axis] - 1) / size);
            add(per_thread[axis], 0, size - 1);
        }
    }
    return {lowest, highest};
}

ThreadFormulas::ThreadFormulas(std::span<const IndexTerm> terms, const ThreadSpace& space, const Argument& argument)
    : terms_(terms), space_(space) {
    values_.reserve(terms.size());
    for (const IndexTerm& term : terms) {
        if (term.bits == 0) {
            values_.push_back(condition_of(term));
        } else {
            const std::optional<Linear> number = number_of(term, argument);
            values_.push_back({number ? std::optional(wrapped(*number, term.bits)) : std::nullopt, {}, {}});
        }
    }
}

std::optional<Linear> ThreadFormulas::exact(std::uint32_t term, bool is_signed) const {
    std::optional<Linear> value = values_[term].number;
    const std::uint32_t bits = terms_[term].bits;
    if (!value) {
        return std::nullopt;
    }
    if (!is_signed && value->is_constant() && bits < 64) {
        value->constant &= (std::int64_t{1} << bits) - 1;
    }
    const double end = std::min(std::ldexp(1.0, static_cast<int>(bits) - (is_signed ? 1 : 0)), largest_exact);
    const auto [lowest, highest] = value->range(space_, space_.all());
    return lowest >= (is_signed ? -end : 0) && highest < end ? value : std::nullopt;
}

std::optional<Linear> ThreadFormulas::number_of(const IndexTerm& term, const Argument& argument) const {
    const auto [first, second, third] = term.operands;
    const auto position = [&](std::int64_t per_group, std::int64_t per_thread) {
        Linear value;
        value.per_group.at(first) = space_.groups.at(first) > 1 ? per_group : 0;
        value.per_thread.at(first) = space_.group_size.at(first) > 1 ? per_thread : 0;
        return value;
    };
    switch (term.op) {
        case TermOp::constant: return Linear{static_cast<std::int64_t>(first | std::uint64_t{second} << 32)};
        case TermOp::value:
        case TermOp::broadcast:
        case TermOp::length: {
            const std::optional<std::uint64_t> bits = argument(term);
            return bits ? std::optional(Linear{static_cast<std::int64_t>(*bits)}) : std::nullopt;
        }
        case TermOp::thread: return position(space_.group_size.at(first), 1);
        case TermOp::group: return position(1, 0);
        case TermOp::thread_in_group: return position(0, 1);
        case TermOp::group_count:
            return space_.is_known ? std::optional(Linear{space_.groups.at(first)}) : std::nullopt;
        case TermOp::resize:
            return term.bits <= terms_[first].bits ? values_[first].number : exact(first, term.is_signed != 0);
        case TermOp::select:
            return values_[first].no.may.is_empty()    ? values_[second].number
                   : values_[first].yes.may.is_empty() ? values_[third].number
                                                       : std::nullopt;
        default: break;
    }
    const std::optional<Linear>& a = values_[first].number;
    const std::optional<Linear>& b = values_[second].number;
    if (!a || !b) {
        return std::nullopt;
    }
    if (term.op == TermOp::add || term.op == TermOp::subtract) {
        return term.op == TermOp::add ? combined(*a, *b, std::plus()) : combined(*a, *b, std::minus());
    }
    if (term.op == TermOp::multiply && a->is_constant()) {
        return times(*b, static_cast<std::uint64_t>(a->constant));
    }
    return b->is_constant() ? by_constant(term) : std::nullopt;
}

/// For an operation whose second operand is a constant.
std::optional<Linear> ThreadFormulas::by_constant(const IndexTerm& term) const {
    const Linear a = values_[term.operands[0]].number.value_or(Linear());
    const auto b = static_cast<std::uint64_t>(values_[term.operands[1]].number.value_or(Linear()).constant);
    if (term.op == TermOp::multiply || term.op == TermOp::shift_left) {
        return term.op == TermOp::multiply ? times(a, b) : times(a, std::uint64_t{1} << (b % term.bits));
    }
    if (term.op == TermOp::bit_and) {
        return a.is_constant() ? std::optional(Linear{a.constant & static_cast<std::int64_t>(b)}) : std::nullopt;
    }
    const std::optional<Linear> left = exact(term.operands[0], term.is_signed != 0);
    const std::optional<Linear> right = exact(term.operands[1], term.is_signed != 0);
    if (!left || !right) {
        return std::nullopt;
    }
    const auto [lowest, highest] = left->range(space_, space_.all());
    if (term.op == TermOp::minimum) {
        const auto limit = static_cast<double>(right->constant);
        return highest <= limit ? left : lowest >= limit ? right : std::nullopt;
    }
    const std::int64_t divisor = term.op == TermOp::divide ? right->constant : b < 62 ? std::int64_t{1} << b : 0;
    return lowest >= 0 && divisor > 0 ? divided(*left, divisor) : std::nullopt;
}

std::optional<ThreadBox> ThreadFormulas::where_negative(const Linear& value) const {
    ThreadBox box = space_.all();
    if (const auto [lowest, highest] = value.range(space_, box); highest < 0 || lowest >= 0) {
        return highest < 0 ? box : ThreadBox();
    }
    std::optional<std::size_t> varying;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if ((value.per_group[axis] != 0 || value.per_thread[axis] != 0) && std::exchange(varying, axis)) {
            return std::nullopt;
        }
    }
    const std::size_t axis = varying.value_or(0);
    const std::optional<std::int64_t> even = value.step(space_, axis);
    if (!even && value.per_thread[axis] != 0) {
        return std::nullopt;
    }
    // The sign changes somewhere on the axis, so the constant and the step have opposite signs.
    const std::int64_t step = even.value_or(value.per_group[axis]);
    const std::int64_t unit = even ? 1 : space_.group_size[axis];
    if (step > 0) {
        box.end[axis] = unit * ((step - 1 - value.constant) / step);
    } else {
        box.begin[axis] = unit * ((value.constant / -step) + 1);
    }
    return box;
}

ThreadFormulas::Evaluated ThreadFormulas::comparison(const IndexTerm& term) const {
    const ThreadBounds unknown{space_.all(), {}};
    const std::optional<Linear> a = exact(term.operands[0], term.is_signed != 0);
    const std::optional<Linear> b = exact(term.operands[1], term.is_signed != 0);
    if (!a || !b) {
        return {{}, unknown, unknown};
    }
    // Where `left` is below `right` plus `slack`.
    const auto below = [&](const Linear& left, const Linear& right, std::int64_t slack) {
        Linear difference = combined(left, right, std::minus());
        difference.constant -= slack;
        const std::optional<ThreadBox> box = where_negative(difference);
        return box ? ThreadBounds{*box, *box} : unknown;
    };
    if (term.op == TermOp::less) {
        return {{}, below(*a, *b, 0), below(*b, *a, 1)};
    }
    return {{}, both(below(*a, *b, 1), below(*b, *a, 1)), either(below(*a, *b, 0), below(*b, *a, 0))};
}

ThreadFormulas::Evaluated ThreadFormulas::condition_of(const IndexTerm& term) const {
    const ThreadBox all = space_.all();
    const auto at = [&](std::size_t operand) -> const Evaluated& { return values_[term.operands.at(operand)]; };
    switch (term.op) {
        case TermOp::constant:
            return term.operands[0] != 0 ? Evaluated{{}, {all, all}, {}} : Evaluated{{}, {}, {all, all}};
        case TermOp::less:
        case TermOp::equal: return comparison(term);
        case TermOp::both: return {{}, both(at(0).yes, at(1).yes), either(at(0).no, at(1).no)};
        case TermOp::either: return {{}, either(at(0).yes, at(1).yes), both(at(0).no, at(1).no)};
        case TermOp::negate: return {{}, at(0).no, at(0).yes};
        case TermOp::select:
            return {{},
                    either(both(at(0).yes, at(1).yes), both(at(0).no, at(2).yes)),
                    either(both(at(0).yes, at(1).no), both(at(0).no, at(2).no))};
        default: return {{}, {all, {}}, {all, {}}};
    }
}

}  // namespace ingot
