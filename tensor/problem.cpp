// Modes, and the plain loops over them that the host runs.
#include "tensor/problem.hpp"

#include "tensor/element.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ingot::tensor {
namespace {

using Pointers = std::array<std::byte*, 3>;

std::int64_t rank_key(const Mode& mode, Role role) {
    return mode.strides[role] == 0 ? INT64_MAX : std::abs(mode.strides[role]);
}

/// The strides are in bytes.
template <class Visit>
void for_each(std::span<const Mode> modes, const Pointers& start, const Visit& visit) {
    if (modes.empty()) {
        visit(start);
        return;
    }
    const auto& [extent, strides] = modes.back();
    for (std::int64_t i = 0; i < extent; ++i) {
        const Pointers at{start[out] + (i * strides[out]), start[a] + (i * strides[a]), start[b] + (i * strides[b])};
        modes.size() == 1 ? visit(at) : for_each(modes.first(modes.size() - 1), at, visit);
    }
}

double combine(Op op, double x, double y) {
    switch (op) {
        case Op::subtract: return x - y;
        case Op::multiply: return x * y;
        case Op::divide: return x / y;
        case Op::minimum:
        case Op::min: return x < y || std::isnan(x) ? x : y;
        case Op::maximum:
        case Op::max: return x > y || std::isnan(x) ? x : y;
        default: return x + y;
    }
}

std::int64_t combine(Op op, std::int64_t x, std::int64_t y) {
    const auto wrapping = [&](auto operation) {
        return static_cast<std::int64_t>(operation(static_cast<std::uint64_t>(x), static_cast<std::uint64_t>(y)));
    };
    switch (op) {
        case Op::subtract: return wrapping(std::minus());
        case Op::multiply: return wrapping(std::multiplies());
        case Op::divide: return y == 0 || y == -1 ? wrapping(std::multiplies()) : x / y;
        case Op::minimum:
        case Op::min: return std::min(x, y);
        case Op::maximum:
        case Op::max: return std::max(x, y);
        default: return wrapping(std::plus());
    }
}

template <class Number>
void compute(const Problem& problem, const Pointers& start, Number (*load)(DType, const std::byte*)) {
    const Op op = problem.op;
    const DType type = problem.operands[a].type;
    for_each(problem.kept, start, [&](const Pointers& at) {
        Number value = op == Op::sum ? 0 : load(type, at[a]);
        if (input_count(op) == 2) {
            value = combine(op, value, load(type, at[b]));
        } else if (op != Op::copy) {
            for_each(problem.reduced, at, [&](const Pointers& in) { value = combine(op, value, load(type, in[a])); });
        }
        store(problem.operands[out].type, at[out], value);
    });
}

void contract(const Problem& problem, const Pointers& start, const Scalars& scalars) {
    const DType type = problem.operands[out].type;
    for_each(problem.kept, start, [&](const Pointers& at) {
        double sum = 0;
        for_each(problem.reduced, at,
                 [&](const Pointers& in) { sum += load_real(type, in[a]) * load_real(type, in[b]); });
        store(type, at[out], (scalars.alpha * sum) + (problem.reads_out ? scalars.beta * load_real(type, at[out]) : 0));
    });
}

void copy_bytes(Modes modes, const Pointers& start, std::size_t size) {
    if (const auto step = static_cast<std::int64_t>(size);
        !modes.empty() && modes[0].strides[out] == step && modes[0].strides[a] == step) {
        size *= static_cast<std::size_t>(modes[0].extent);
        modes.erase(modes.begin());
    }
    for_each(modes, start, [&](const Pointers& at) { std::memmove(at[out], at[a], size); });
}

}  // namespace

std::int64_t count_of(const Modes& modes) {
    std::int64_t count = 1;
    for (const Mode& mode : modes) {
        count *= mode.extent;
    }
    return count;
}

std::int64_t count_of(const Modes& modes, Role role) {
    std::int64_t count = 1;
    for (const Mode& mode : modes) {
        count *= mode.strides[role] != 0 ? mode.extent : 1;
    }
    return count;
}

Modes joined(Modes first, const Modes& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

Modes fused(const Modes& modes) {
    Modes result;
    result.reserve(modes.size());
    for (const Mode& mode : modes) {
        const auto carries_on = [&](Role role) {
            return mode.strides[role] == result.back().strides[role] * result.back().extent;
        };
        if (mode.extent == 1) {
            continue;
        }
        if (!result.empty() && carries_on(out) && carries_on(a) && carries_on(b)) {
            result.back().extent *= mode.extent;
        } else {
            result.push_back(mode);
        }
    }
    return result;
}

Modes ordered_by(Modes modes, Role role) {
    // An insertion sort is stable, and allocates nothing.
    const auto key = [&](const Mode& mode) { return rank_key(mode, role); };
    for (auto next = modes.begin(); next != modes.end(); ++next) {
        std::rotate(std::ranges::upper_bound(modes.begin(), next, key(*next), {}, key), next, next + 1);
    }
    return fused(modes);
}

std::int64_t least_stride(const Modes& modes, Role role) {
    std::int64_t least = INT64_MAX;
    for (const Mode& mode : modes) {
        least = std::min(least, rank_key(mode, role));
    }
    return least;
}

void run_on_host(const Problem& problem, const Pointers& operands, const Scalars& scalars) {
    Problem in_bytes = problem;
    in_bytes.kept = ordered_by(problem.kept, out);
    for (Modes* modes : {&in_bytes.kept, &in_bytes.reduced}) {
        for (Mode& mode : *modes) {
            for (const Role role : {out, a, b}) {
                mode.strides[role] *= static_cast<std::int64_t>(size_of(problem.operands[role].type));
            }
        }
    }
    const DType type = problem.operands[out].type;
    if (problem.op == Op::fill) {
        for_each(in_bytes.kept, operands,
                 [&](const Pointers& at) { std::memcpy(at[out], &scalars.bits, size_of(type)); });
    } else if (problem.op == Op::copy && problem.operands[a].type == type) {
        copy_bytes(in_bytes.kept, operands, size_of(type));
    } else if (problem.op == Op::contract) {
        contract(in_bytes, operands, scalars);
    } else if (is_float(problem.operands[a].type)) {
        compute(in_bytes, operands, load_real);
    } else {
        compute(in_bytes, operands, load_integer);
    }
}

}  // namespace ingot::tensor
