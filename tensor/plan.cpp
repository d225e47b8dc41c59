#include "tensor/plan.hpp"

#include "support/basics.hpp"
#include "tensor/element.hpp"

#include <algorithm>

namespace ingot::tensor {
namespace {

std::uint64_t temporary_bytes(DType type, std::int64_t count) {
    return align_up(static_cast<std::uint64_t>(count) * size_of(type), 256);
}

}  // namespace

Operand Plan::temporary(DType type, std::int64_t count) {
    const std::uint64_t start = std::exchange(workspace, workspace + temporary_bytes(type, count));
    return {.kind = Operand::Kind::elements,
            .type = type,
            .slot = Operand::workspace,
            .start = start,
            .is_large = workspace / size_of(type) >= most_narrow_index};
}

bool Plan::has_room(const Problem& problem, DType type, std::int64_t count) const {
    return workspace + temporary_bytes(type, count) <= problem.max_workspace;
}

Problem Plan::split(Problem& first, std::int64_t parts, std::initializer_list<Modes*> kept) {
    // Where indices are found, the second step looks their elements up in A again.
    const bool finds = finds_index(first.op);
    const Role partial = finds ? b : a;
    Problem second = first;
    second.op = first.op == Op::contract ? Op::sum : first.op;
    second.kept.clear();
    std::int64_t count = 1;
    for (Modes* modes : kept) {
        for (Mode& mode : *modes) {
            second.kept.push_back({mode.extent, {mode.strides[out], mode.strides[a]}, mode.length});
            second.kept.back().strides[partial] = mode.strides[out] = std::exchange(count, count * mode.extent);
        }
    }
    second.along = finds ? first.reduced[0] : Mode{};
    second.reduced = {{parts}};
    second.reduced[0].strides[partial] = count;
    const Operand result = first.operands[out];
    first.operands[out] = temporary(is_float(result.type) ? accumulator_of(result.type) : result.type, count * parts);
    first.operands[out].kind = result.kind;
    second.operands[b] = {};
    second.operands[partial] = first.operands[out];
    second.max_workspace = 0;
    return second;
}

void Plan::add(Step step, double bytes, double arithmetic_time) {
    steps.push_back(std::move(step));
    cost += launch_time + std::max(bytes / bytes_rate, arithmetic_time);
}

double bytes_moved(const Problem& problem) {
    const Modes all = joined(joined(problem.kept, problem.reduced), {problem.along});
    double bytes = 0;
    for (const Role role : all_roles) {
        const Operand& operand = problem.operands[role];
        bytes += operand.is_in_memory()
                     ? static_cast<double>(count_of(all, role)) * static_cast<double>(size_of(operand.type))
                     : 0;
    }
    return bytes;
}

Plan make_plan(const Problem& problem, const Target& target) {
    if (problem.op == Op::contract) {
        return plan_contraction(problem, target);
    }
    Plan plan;
    if (is_elementwise(problem.op)) {
        plan_elementwise(plan, problem, target);
    } else if (is_indexed(problem.op)) {
        plan_indexed(plan, problem, target);
    } else if (normalizes(problem.op)) {
        plan_normalization(plan, problem, target);
    } else if (problem.op == Op::linear) {
        plan_matvec(plan, problem, target);
    } else {
        plan_reduction(plan, problem, false, target);
    }
    return plan;
}

}  // namespace ingot::tensor
