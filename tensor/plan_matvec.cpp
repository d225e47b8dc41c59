// Plans for shaders/tensor/matvec.slang.
#include "tensor/plan.hpp"

#include <algorithm>

namespace ingot::tensor {
namespace {

/// The weights' width, which is a whole 16 bytes or else one element.
int matvec_width(const Problem& problem) {
    const Modes all = joined(problem.reduced, problem.kept);
    const auto fits = [&](Role role, std::int64_t width) {
        return !problem.operands[role].is_present() || takes_packs(problem.operands[role], all, 0, role, width);
    };
    const int width = size_of(problem.operands[a].type) == 2 ? 8 : 4;
    const bool packs = !problem.reduced.empty() && fits(a, width) && fits(c, width) && fits(b, 4) &&
                       fits(norm_weight, 4) && fits(norm_bias, 4);
    return packs ? width : 1;
}

}  // namespace

bool has_matvec(const Limits& limits, const Capabilities& capabilities, std::uint64_t length) {
    // A longer row is better shared by several waves, and could reach a device's limit on loops.
    constexpr std::uint64_t most_length = 1 << 16;
    return capabilities.wave_operations && limits.wave_size >= 4 && limits.wave_size <= 128 && length != 0 &&
           length <= most_length;
}

void plan_matvec(Plan& plan, const Problem& problem, const Target& target) {
    // So many waves, each lane with so many loads of a row in flight, fill a large GPU's memory pipeline.
    constexpr std::int64_t enough_waves = 2048;
    const std::int64_t enough_loads = !target.is_gpu ? 2 : problem.operands[c].is_present() ? 4 : 8;
    const std::int64_t wave = target.limits.wave_size;
    const std::int64_t waves_in_group = std::min<std::int64_t>(target.limits.max_group_threads, 256) / wave;
    const std::int64_t count = count_of(problem.kept);
    const std::int64_t length = count_of(problem.reduced);
    const int width = matvec_width(problem);

    // Two rows that a wave takes together share their loads of the vector, as do a row and its gate.
    const std::int64_t rows = count > enough_waves && !problem.operands[c].is_present() ? 2 : 1;
    const std::int64_t row_loads = pieces(length, wave * width);
    const std::int64_t rounds = pieces(row_loads, enough_loads);
    const std::int64_t waves = pieces(count, rows);
    const std::int64_t turns = target.is_gpu ? pieces(waves, enough_waves) : 1;

    const int part = std::min(width, 4);
    ShaderCallBuilder kernel("matvec", problem, {1, width, part, width, part, part}, problem.op == Op::contract);
    kernel.define("WAVE", wave)
        .define("WAVES", waves_in_group)
        .define("ROWS", rows)
        .define("LOADS", pieces(row_loads, rounds));
    kernel.define("NORM",
                  problem.norm == Op::copy ? 0 : static_cast<int>(problem.norm) - static_cast<int>(Op::softmax));
    kernel.define("FENCES", target.is_gpu && !target.takes_resident_groups);
    kernel.define("WEIGHTS_ARE_HALVES", problem.operands[a].type == DType::f16);
    kernel.set("rows", count)
        .set("length", length)
        .set("row_step", problem.kept.empty() ? 0 : problem.kept[0].strides[a]);
    kernel.take("epsilon", ShaderArgument::Source::epsilon);
    const std::int64_t groups =
        std::min<std::int64_t>(pieces(waves, turns * waves_in_group), target.limits.max_groups[0]);
    plan.add(kernel.finish(groups, target.limits, 2), bytes_moved(problem));
}

}  // namespace ingot::tensor
