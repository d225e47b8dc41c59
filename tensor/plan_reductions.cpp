// Plans for the kernels whose threads share a result: reductions, softmax and the norms.
#include "tensor/element.hpp"
#include "tensor/plan.hpp"

#include <algorithm>
#include <bit>

namespace ingot::tensor {
namespace {

constexpr int thread_bits = 8;
constexpr std::int64_t group_threads = 1 << thread_bits;

std::int64_t power_above(std::int64_t value) {
    return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(value)));
}

/// How the loads of some results are shared among lanes, groups and chunks.
struct Sharing {
    /// A lane takes about `each` loads, if there are enough lanes.
    Sharing(std::int64_t results, std::int64_t own_loads, bool are_near, std::int64_t each)
        : loads(std::max<std::int64_t>(own_loads, 1)),
          lanes_are_near(are_near),
          lanes(are_near ? std::clamp(power_above(loads) / each, std::min<std::int64_t>(power_above(loads), 8),
                                      group_threads)
                         : std::min(group_threads / std::min<std::int64_t>(power_above(results), 64),
                                    power_above(pieces(loads, each)))),
          blocks(pieces(results, group_threads / lanes)) {}

    /// Few results leave most of a GPU idle, and long sums lose precision, so chunks are reduced first.
    std::int64_t wanted_chunks() const {
        constexpr std::int64_t enough_groups = 8192;
        const std::int64_t each = loads / lanes;
        if (each < 32 || blocks > enough_groups / 8) {
            return 1;
        }
        const std::int64_t few_groups = std::min(each / 8, pieces(enough_groups / 16, blocks));
        return std::clamp(each / 32, few_groups, pieces(enough_groups, blocks));
    }

    /// `most_loads` is what a lane may take on a device that ends long loops.
    void divide(std::int64_t wanted, std::int64_t most_loads, const Target& target) {
        chunks = std::max(wanted, target.ends_long_loops ? pieces(loads, lanes * most_loads) : 1);
        chunk = pieces(pieces(loads, chunks), lanes) * lanes;
        chunks = pieces(loads, chunk);
    }

    /// A load is `depth` terms of `across` results, and the outputs of two chunks are `chunk_step` apart.
    ShaderCall finish(ShaderCallBuilder& kernel, std::int64_t depth, std::int64_t across, std::int64_t chunk_step,
                      const Target& target) const {
        kernel.define("THREADS", group_threads).define("THREAD_BITS", thread_bits);
        kernel.set("tiles", {{blocks, {0, group_threads / lanes * across}}, {chunks, {chunk_step, 0, chunk * depth}}},
                   2);
        kernel.set("chunk", chunk * depth).set("lane_bits", std::countr_zero(static_cast<std::uint64_t>(lanes)));
        return kernel.set("lanes_are_near", lanes_are_near ? 1 : 0).finish(blocks * chunks, target.limits);
    }

    std::int64_t loads;
    bool lanes_are_near;
    std::int64_t lanes;
    std::int64_t blocks;
    std::int64_t chunks = 1;
    std::int64_t chunk = 0;
};

ShaderCallBuilder& set_kept(ShaderCallBuilder& kernel, const Modes& kept) {
    const std::size_t rank = ShaderCallBuilder::rank_for(std::max<std::size_t>(kept.size(), 2));
    return kernel.define("RANK", static_cast<std::int64_t>(rank)).set("kept", kept, rank);
}

}  // namespace

void plan_reduction(Plan& plan, Problem problem, bool scales, const Target& target) {
    // The larger input is read in its own order.
    const Modes both = joined(problem.kept, problem.reduced);
    const Role leader = count_of(both, b) > count_of(both, a) ? b : a;
    const Role other = leader == a ? b : a;
    problem.kept = ordered_by(problem.kept, leader);
    problem.reduced = ordered_by(problem.reduced, leader);
    const bool are_near = least_stride(problem.reduced, leader) < least_stride(problem.kept, leader);
    const Modes all = are_near ? joined(problem.reduced, problem.kept) : joined(problem.kept, problem.reduced);
    const bool other_packs = takes_packs(problem.operands[other], all, 0, other);
    const bool packs =
        takes_packs(problem.operands[leader], all, 0, leader) &&
        (other_packs || !problem.operands[other].is_present() || (!are_near && all[0].strides[other] == 0)) &&
        (are_near || (!finds_index(problem.op) && !problem.kept.empty()));
    const std::int64_t depth = packs && are_near ? 4 : 1;
    const std::int64_t across = packs && !are_near ? 4 : 1;

    const std::int64_t results = count_of(problem.kept);
    Sharing sharing(results / across, count_of(problem.reduced) / depth, are_near, 8);
    const std::int64_t wanted = sharing.wanted_chunks();
    sharing.divide(plan.has_room(problem, DType::f64, results * wanted) ? wanted : 1, 1 << 17,
                   target);  // Four to a round.
    const bool splits = sharing.chunks > 1;
    const Problem second = splits ? plan.split(problem, sharing.chunks, {&problem.kept}) : Problem();

    ByRole<int> widths{};
    widths[leader] = packs ? 4 : 1;
    widths[other] = packs && other_packs ? 4 : 1;
    const std::size_t inner_rank = ShaderCallBuilder::rank_for(problem.reduced.size());
    ShaderCallBuilder kernel("reduce", problem, widths, scales && !splits);
    kernel.define("DEPTH", depth).define("ACROSS", across).define("FINDS", finds_index(problem.op));
    kernel.define("SUMS", problem.op == Op::sum || problem.op == Op::contract);
    kernel.define("INNER_RANK", static_cast<std::int64_t>(inner_rank)).set("reduced", problem.reduced, inner_rank);
    set_kept(kernel, problem.kept).set("found_step", problem.along.strides[a]);
    // Each term is a load of its own, from the cache at best.
    const double terms = static_cast<double>(results) * static_cast<double>(sharing.loads * depth);
    plan.add(sharing.finish(kernel, depth, across, results, target), bytes_moved(problem), 40 * terms / f32_flops_rate);
    if (splits) {
        plan_reduction(plan, second, scales, target);
    }
}

void plan_normalization(Plan& plan, Problem problem, const Target& target) {
    problem.kept = ordered_by(problem.kept, a);
    const bool are_near = least_stride({problem.along}, a) < least_stride(problem.kept, a);
    const Modes all = joined({problem.along}, problem.kept);
    const int width = std::ranges::all_of(all_roles,
                                          [&](Role role) {
                                              return !problem.operands[role].is_present() ||
                                                     takes_packs(problem.operands[role], all, 0, role);
                                          })
                          ? 4
                          : 1;
    const std::int64_t rows = count_of(problem.kept);
    // A few rows take as long as one thread's loads, one after the other.
    Sharing sharing(rows, problem.along.extent / width, are_near, rows < 1024 ? 1 : 4);
    const DType number = accumulator_of(problem.operands[a].type);
    const std::int64_t wanted = std::min(sharing.wanted_chunks(), 4 * sharing.lanes);
    sharing.divide(plan.has_room(problem, number, 3 * rows * wanted) ? wanted : 1, 1 << 14, target);

    const auto add_step = [&](const Problem& step, bool sums, bool writes) {
        ShaderCallBuilder kernel("rows", step, {writes ? width : 1, width, 0, 1, width, width});
        kernel.define("KIND", static_cast<int>(step.op) - static_cast<int>(Op::softmax));
        kernel.define("SUMS", sums).define("WRITES", writes).take("epsilon", ShaderArgument::Source::epsilon);
        set_kept(kernel, step.kept).set("axis", {step.along}, 1);
        kernel.set("weight_step", step.along.strides[norm_weight]).set("bias_step", step.along.strides[norm_bias]);
        plan.add(sharing.finish(kernel, width, 1, 1, target), bytes_moved(step));
    };
    if (sharing.chunks > 1) {
        Problem first = problem;
        problem.operands[c] = plan.temporary(number, 3 * rows * sharing.chunks);
        first.operands = {problem.operands[c], problem.operands[a]};
        add_step(first, true, false);
    }
    add_step(problem, sharing.chunks == 1, true);
}

}  // namespace ingot::tensor
