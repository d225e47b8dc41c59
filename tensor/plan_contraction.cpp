// Choosing how to contract, and the plans that call the device's matmul library.
#include "support/basics.hpp"
#include "support/failure.hpp"
#include "tensor/element.hpp"
#include "tensor/plan.hpp"

#include <algorithm>

namespace ingot::tensor {

Contraction::Contraction(const Problem& own_problem) : problem(own_problem), inner(problem.reduced) {
    for (const Mode& mode : ordered_by(problem.kept, out)) {
        if (mode.strides[b] == 0) {
            rows.push_back(mode);
        } else {
            (mode.strides[a] == 0 ? columns : batch).push_back(mode);
        }
    }
}

void Contraction::swap_inputs() {
    std::swap(problem.operands[a], problem.operands[b]);
    std::swap(rows, columns);
    for (Modes* modes : {&rows, &columns, &inner, &batch}) {
        for (Mode& mode : *modes) {
            std::swap(mode.strides[a], mode.strides[b]);
        }
    }
}

const Modes* Contraction::fastest_group(Role role) const {
    return std::ranges::min({&inner, &rows, &columns, &batch}, {},
                            [&](const Modes* modes) { return least_stride(*modes, role); });
}

double Contraction::bytes_of(Role role) const {
    return static_cast<double>(count_of(all(), role)) * static_cast<double>(size_of(problem.operands[role].type));
}

double Contraction::flops() const { return 2 * static_cast<double>(count_of(all())); }

Problem Contraction::repack(Plan& plan, Role role, DType type, std::initializer_list<Modes*> groups,
                            std::int64_t pitch) {
    Problem copy;
    std::int64_t count = 1;
    for (Modes* modes : groups) {
        for (Mode& mode : *modes) {
            copy.kept.push_back({mode.extent, {count, mode.strides[role]}, mode.length});
            mode.strides[role] = std::exchange(count, count * mode.extent);
        }
        count = pieces(count, pitch) * pitch;
    }
    copy.operands[a] = problem.operands[role];
    copy.operands[out] = problem.operands[role] = plan.temporary(type, count);
    return copy;
}

namespace {

/// Which operands a plan permutes into the workspace.
using Moved = std::array<bool, 3>;

/// Orders a group for the first of `roles` that stays in place, or else for the first.
void order_for(Modes& modes, const Moved& moved, std::initializer_list<Role> roles) {
    const auto stays = std::ranges::find_if(roles, [&](Role role) { return !moved[role]; });
    modes = ordered_by(modes, stays != roles.end() ? *stays : *roles.begin());
}

/// Moves the modes after a group's first run to `batch`. A run is what the operands that stay see as one mode.
void keep_first_run(Modes& modes, const Moved& moved, Modes& batch) {
    const auto breaks = [&](const Mode& before, const Mode& mode) {
        return std::ranges::any_of(std::array{out, a, b}, [&](Role role) {
            return !moved[role] && mode.strides[role] != before.strides[role] * before.extent;
        });
    };
    if (const auto last = std::ranges::adjacent_find(modes, breaks); last != modes.end()) {
        batch.insert(batch.end(), last + 1, modes.end());
        modes.erase(last + 1, modes.end());
    }
}

/// How the library would see an operand whose matrices are `down` by `across`, if it can.
std::optional<driver::MatrixDesc> matrix_of(const Contraction& work, Role role, const Mode& down, const Mode& across,
                                            const Mode& batch) {
    const auto fits = [&](const Mode& near, const Mode& far) {
        return (near.extent == 1 || near.strides[role] == 1) &&
               (far.extent == 1 || (far.strides[role] >= near.extent && far.strides[role] <= INT32_MAX));
    };
    const bool row_major = !fits(down, across);
    const auto [near, far] = row_major ? std::pair(across, down) : std::pair(down, across);
    const Operand& operand = work.problem.operands[role];
    if (!fits(near, far) || batch.strides[role] < 0 || operand.moves) {
        return std::nullopt;
    }
    // Every matrix of the batch must be as aligned as the library is told.
    const auto step = static_cast<std::uint32_t>(static_cast<std::size_t>(batch.strides[role]) * size_of(operand.type));
    return driver::MatrixDesc{row_major, far.extent == 1 ? near.extent : far.strides[role], batch.strides[role],
                              common_alignment(operand.alignment, step)};
}

/// The library takes two inputs of one type, and gives that type or f32. Other operands are cast as they are permuted.
DType library_type(const Problem& problem, Role role) {
    const DType inputs = problem.operands[a].type == problem.operands[b].type ? problem.operands[a].type : DType::f32;
    return role != out || problem.operands[out].type == inputs ? inputs : accumulator_of(inputs);
}

driver::MatmulType matmul_type(const Problem& problem) {
    switch (library_type(problem, a)) {
        case DType::f64: return driver::MatmulType::f64;
        case DType::f16: return driver::MatmulType::f16;
        case DType::bf16: return driver::MatmulType::bf16;
        default: return problem.tf32 ? driver::MatmulType::tf32 : driver::MatmulType::f32;
    }
}

/// None unless each group is one mode, and each operand a batch of matrices.
std::optional<driver::MatmulDesc> describe_matmul(Contraction& work) {
    std::array<Mode, 4> single{};
    const std::array groups{&work.rows, &work.columns, &work.inner, &work.batch};
    for (std::size_t i = 0; i < groups.size(); ++i) {
        const Modes modes = fused(*groups[i]);
        if (modes.size() > 1 || count_of(modes) > INT32_MAX) {
            return std::nullopt;
        }
        single[i] = modes.empty() ? Mode{} : modes[0];
    }
    const auto [m, n, k, batch] = single;
    const auto of_a = matrix_of(work, a, m, k, batch);
    const auto of_b = matrix_of(work, b, k, n, batch);
    const auto of_c = matrix_of(work, out, m, n, batch);
    if (!of_a || !of_b || !of_c) {
        return std::nullopt;
    }
    // A result of one row is better as one column, which is then aligned.
    if (of_c->row_major || (m.extent == 1 && n.strides[out] == 1)) {
        work.swap_inputs();
        return describe_matmul(work);
    }
    driver::MatmulDesc desc{matmul_type(work.problem), m.extent, n.extent, k.extent, batch.extent, *of_a, *of_b, *of_c};
    desc.has_f32_result = work.problem.operands[out].type != work.problem.operands[a].type;
    return desc;
}

double matmul_time(const driver::MatmulDesc& desc) {
    const auto padded = [](std::int64_t extent, std::int64_t tile) {
        return static_cast<double>(pieces(extent, tile) * tile);
    };
    const bool is_plain = desc.type == driver::MatmulType::f32 || desc.type == driver::MatmulType::f64;
    const double tensor_cores = desc.type == driver::MatmulType::tf32 ? 6 : 12;
    // A tile's start and end cost about as much as 32 steps along the inner index.
    const double tiles = std::min(padded(desc.m, 128) * padded(desc.n, 64), padded(desc.m, 64) * padded(desc.n, 128));
    return 2 * tiles * static_cast<double>((desc.k + 32) * desc.batch) /
           (f32_flops_rate * (is_plain ? 1 : tensor_cores));
}

/// Permutes an operand into the workspace. Its fastest mode stays in front, except that strict f32 is quicker with
/// inputs that are not contiguous along the inner index.
Problem repack(Plan& plan, Contraction& work, Role role) {
    Modes* first = role == b ? &work.columns : &work.rows;
    Modes* second = role == out ? &work.columns : &work.inner;
    const bool wants_lines =
        role != out && matmul_type(work.problem) == driver::MatmulType::f32 && count_of(*first) >= 64;
    if (!wants_lines && least_stride(*second, role) < least_stride(*first, role)) {
        std::swap(first, second);
    }
    const DType type = library_type(work.problem, role);
    return least_stride(work.batch, role) == INT64_MAX ? work.repack(plan, role, type, {first, second})
                                                       : work.repack(plan, role, type, {first, second, &work.batch});
}

Problem reversed(Problem copy) {
    std::swap(copy.operands[out], copy.operands[a]);
    for (Mode& mode : copy.kept) {
        std::swap(mode.strides[out], mode.strides[a]);
    }
    return copy;
}

/// One library call, if that can be done with only these operands permuted.
std::optional<Plan> plan_library(Contraction work, const Moved& moved, const Target& target) {
    for (const Role role : {out, a, b}) {
        if (!moved[role] && work.problem.operands[role].type != library_type(work.problem, role)) {
            return std::nullopt;
        }
    }
    order_for(work.rows, moved, {out, a});
    order_for(work.columns, moved, {out, b});
    order_for(work.inner, moved, {a, b});
    keep_first_run(work.rows, moved, work.batch);
    keep_first_run(work.columns, moved, work.batch);
    order_for(work.batch, moved, {out, a, b});

    Plan plan;
    std::optional<Problem> back;
    for (const Role role : {a, b, out}) {
        if (moved[role]) {
            const Problem copy = repack(plan, work, role);
            if (role != out || work.problem.reads_out) {
                plan_elementwise(plan, copy, target);
            }
            back = role == out ? std::optional(reversed(copy)) : std::nullopt;
        }
    }
    std::optional<driver::MatmulDesc> desc = describe_matmul(work);
    if (!desc || plan.workspace > work.problem.max_workspace) {
        return std::nullopt;
    }
    desc->max_workspace = std::min(32 * mib, work.problem.max_workspace - plan.workspace);
    const auto& operands = work.problem.operands;
    plan.add(LibraryCall{*desc, {operands[out], operands[a], operands[b]}},
             work.bytes_of(a) + work.bytes_of(b) + work.bytes_of(out), matmul_time(*desc));
    if (back) {
        plan_elementwise(plan, *back, target);
    }
    return plan;
}

/// In place if it can be, and otherwise the cheapest.
std::optional<Plan> best_library_plan(const Contraction& work, const Target& target) {
    std::optional<Plan> best;
    for (unsigned choice = 0; choice < 8; ++choice) {
        std::optional<Plan> plan =
            plan_library(work, {(choice & 4) != 0, (choice & 1) != 0, (choice & 2) != 0}, target);
        if (plan && choice == 0) {
            return plan;
        }
        if (plan && (!best || plan->cost < best->cost)) {
            best = std::move(plan);
        }
    }
    return best;
}

Result<void> create_calls(Plan& plan, const Target& target) {
    for (Step& step : plan.steps) {
        if (auto* call = std::get_if<LibraryCall>(&step)) {
            auto matmul = target.create_matmul(call->desc);
            if (!matmul) {
                return matmul.error();
            }
            call->matmul = std::move(matmul).value();
            call->workspace_start = std::exchange(plan.workspace, plan.workspace + call->matmul->workspace_size());
        }
    }
    return {};
}

/// The problem with the matrix as A, if it is one that `plan_matvec` takes and does well.
std::optional<Problem> as_matvec(Contraction work, const Target& target) {
    if (work.rows.empty()) {
        work.swap_inputs();
    }
    const std::int64_t length = count_of(work.inner);
    if (!work.columns.empty() || !work.batch.empty() || work.rows.size() != 1 || work.inner.size() != 1 ||
        work.rows[0].strides[out] != 1 || work.inner[0].strides[a] != 1 || work.inner[0].strides[b] != 1 ||
        has_lengths(work.all()) ||
        !has_matvec(target.limits, target.capabilities, static_cast<std::uint64_t>(length)) || length < 128 ||
        length > std::max<std::int64_t>(32 * count_of(work.rows), 4096)) {
        return std::nullopt;
    }
    work.problem.kept = work.rows;
    work.problem.reduced = work.inner;
    return work.problem;
}

Plan plan_kernels(const Contraction& work, const Target& target) {
    // A tile is mostly empty for a vector, or for tiny matrices.
    const std::int64_t m = count_of(work.rows);
    const std::int64_t n = count_of(work.columns);
    Plan plan;
    if (const std::optional<Problem> matvec = as_matvec(work, target)) {
        plan_matvec(plan, *matvec, target);
    } else if (std::min(m, n) == 1 || m * n <= 64 || count_of(work.inner) <= 1) {
        plan_reduction(plan, work.problem, true, target);
    } else if (std::optional<Plan> on_cores = plan_cores(work, target)) {
        plan = std::move(*on_cores);
    } else {
        plan_tiles(plan, work, target);
    }
    return plan;
}

}  // namespace

Plan plan_contraction(const Problem& problem, const Target& target) {
    const Contraction work(problem);
    const bool moves = has_lengths(work.all());
    if (problem.method == ops::Method::library && moves) {
        fail(ErrorCode::unsupported, "the matmul library cannot follow a length that moves");
    }
    Plan own = plan_kernels(work, target);
    // A library call would break a chain of dependent launches, which matters most for the short kernels of vectors.
    const bool has_vector = work.rows.empty() || work.columns.empty();
    if (problem.method == ops::Method::kernel || count_of(work.inner) == 0 || moves ||
        (has_vector && problem.method != ops::Method::library)) {
        return own;
    }
    std::optional<Plan> library = best_library_plan(work, target);
    if (problem.method == ops::Method::library) {
        if (!library) {
            fail(ErrorCode::limit_exceeded, "permuting for the matmul library takes more than max_workspace ({} bytes)",
                 problem.max_workspace);
        }
        unwrap(create_calls(*library, target));
        return *library;
    }
    // The library has many kernels to choose from, so a single call gets the benefit of the doubt.
    const bool prefers_library = library && library->cost * (library->steps.size() == 1 ? 0.75 : 1) < own.cost;
    return prefers_library && create_calls(*library, target) ? *library : own;
}

}  // namespace ingot::tensor
