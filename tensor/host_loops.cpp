// The plain loops that run a problem on the host.
#include "tensor/element.hpp"
#include "tensor/problem.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace ingot::tensor {
namespace {

using Pointers = ByRole<std::byte*>;

/// In this file, strides count bytes.
Pointers moved_along(Pointers at, const Mode& mode, std::int64_t index) {
    for (const Role role : all_roles) {
        at[role] += index * mode.strides[role];
    }
    return at;
}

template <class Visit>
void for_each(std::span<const Mode> modes, const Pointers& start, const Visit& visit) {
    if (modes.empty()) {
        visit(start);
        return;
    }
    for (std::int64_t i = 0; i < modes.back().extent; ++i) {
        const Pointers at = moved_along(start, modes.back(), i);
        modes.size() == 1 ? visit(at) : for_each(modes.first(modes.size() - 1), at, visit);
    }
}

template <class Number>
Number load_operand(const Problem& problem, const Pointers& at, Role role, Number otherwise = 0) {
    const Operand& operand = problem.operands[role];
    if constexpr (std::is_floating_point_v<Number>) {
        return operand.is_present() ? load_real(operand.type, at[role]) : otherwise;
    } else {
        return operand.is_present() ? load_integer(operand.type, at[role]) : otherwise;
    }
}

template <class Number>
void compute(const Problem& problem, const Pointers& start, Number (*apply)(Number, Number)) {
    const auto load = [&](const Pointers& at, Role role) { return load_operand<Number>(problem, at, role); };
    const DType type = problem.operands[out].type;
    for_each(problem.kept, start, [&](const Pointers& at) {
        if (problem.op == Op::where) {
            store(type, at[out], load(at, load_operand<std::int64_t>(problem, at, c) != 0 ? a : b));
            return;
        }
        if (is_elementwise(problem.op)) {
            store(type, at[out], apply(load(at, a), load(at, b)));
            return;
        }
        Number value = problem.op == Op::sum ? 0 : load(at, a);
        std::int64_t index = 0;
        std::int64_t found = 0;
        for_each(problem.reduced, at, [&](const Pointers& in) {
            const Number before = std::exchange(value, apply(value, load(in, a)));
            found = value != before && !std::isnan(before) ? index : found;
            ++index;
        });
        finds_index(problem.op) ? store(type, at[out], found) : store(type, at[out], value);
    });
}

void contract(const Problem& problem, const Pointers& start, const Scalars& scalars) {
    const auto load = [&](const Pointers& at, Role role) { return load_real(problem.operands[role].type, at[role]); };
    for_each(problem.kept, start, [&](const Pointers& at) {
        double sum = 0;
        for_each(problem.reduced, at, [&](const Pointers& in) { sum += load(in, a) * load(in, b); });
        store(problem.operands[out].type, at[out],
              (scalars.alpha * sum) + (problem.reads_out ? scalars.beta * load(at, out) : 0));
    });
}

void normalize(const Problem& problem, const Pointers& start, double epsilon) {
    const std::span row(&problem.along, 1);
    const auto count = static_cast<double>(problem.along.extent);
    const bool is_softmax = problem.op == Op::softmax;
    const auto load = [&](const Pointers& at, Role role, double otherwise = 0) {
        return load_operand(problem, at, role, otherwise);
    };
    for_each(problem.kept, start, [&](const Pointers& first) {
        double centre = is_softmax ? load(first, a) : 0;
        if (problem.op != Op::rms_norm) {
            for_each(row, first, [&](const Pointers& at) {
                centre = is_softmax ? std::max(centre, load(at, a)) : centre + (load(at, a) / count);
            });
        }
        const auto term = [&](const Pointers& at) {
            return is_softmax ? std::exp(load(at, a) - centre) : load(at, a) - centre;
        };
        double sum = 0;
        for_each(row, first, [&](const Pointers& at) { sum += is_softmax ? term(at) : term(at) * term(at); });
        const double divisor = is_softmax ? sum : std::sqrt((sum / count) + epsilon);
        for_each(row, first, [&](const Pointers& at) {
            store(problem.operands[out].type, at[out],
                  (term(at) / divisor * load(at, norm_weight, 1)) + load(at, norm_bias));
        });
    });
}

void move_by_index(const Problem& problem, const Pointers& start) {
    const DType type = problem.operands[out].type;
    for_each(problem.kept, start, [&](const Pointers& base) {
        const auto given = load_operand<std::int64_t>(problem, base, b);
        const std::int64_t index = given < 0 ? given + problem.along.extent : given;
        if (index < 0 || index >= problem.along.extent) {
            std::memset(base[out], 0, problem.op == Op::gather ? size_of(type) : 0);
        } else if (const Pointers at = moved_along(base, problem.along, index); problem.operands[a].type == type) {
            std::memcpy(at[out], at[a], size_of(type));
        } else {
            store(type, at[out], load_operand<double>(problem, at, a));
        }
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

Problem with_strides_in_bytes(Problem problem) {
    // A scatter takes its indices in their own order, so that the last wins.
    problem.kept = ordered_by(problem.kept, problem.op == Op::scatter ? c : out);
    for (const std::span<Mode> modes : {std::span(problem.kept), std::span(problem.reduced), {&problem.along, 1}}) {
        for (Mode& mode : modes) {
            for (const Role role : all_roles) {
                const Operand& operand = problem.operands[role];
                mode.strides[role] *= operand.is_present() ? static_cast<std::int64_t>(size_of(operand.type)) : 0;
            }
        }
    }
    return problem;
}

}  // namespace

void run_on_host(const Problem& problem, Pointers operands, Scalars scalars) {
    for (const Role role : all_roles) {
        if (problem.operands[role].kind == Operand::Kind::scalar) {
            operands[role] = reinterpret_cast<std::byte*>(&scalars.bits[role]);
        }
    }
    const Problem in_bytes = with_strides_in_bytes(problem);
    const DType type = problem.operands[out].type;
    if (problem.op == Op::copy && problem.operands[a].type == type) {
        copy_bytes(in_bytes.kept, operands, size_of(type));
    } else if (problem.op == Op::contract) {
        contract(in_bytes, operands, scalars);
    } else if (normalizes(problem.op)) {
        normalize(in_bytes, operands, scalars.epsilon);
    } else if (is_indexed(problem.op)) {
        move_by_index(in_bytes, operands);
    } else if (is_float(problem.operands[a].type)) {
        compute(in_bytes, operands, operator_of(problem.op).real);
    } else {
        compute(in_bytes, operands, operator_of(problem.op).integer);
    }
}

}  // namespace ingot::tensor
