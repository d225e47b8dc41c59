// Plans for shaders/tensor/cores.slang.
#include "tensor/plan.hpp"

#include <algorithm>

namespace ingot::tensor {
namespace {

struct CoreTile {
    std::int64_t m;
    std::int64_t n;
    std::int64_t k;
    /// A wave's part.
    std::int64_t each_m;
    std::int64_t each_n;
};

CoreTile core_tile_for(const Contraction& work, const Target& target) {
    constexpr CoreTile large{128, 128, 64, 64, 64};
    constexpr std::int64_t enough_tiles = 128;
    const std::int64_t tiles =
        pieces(count_of(work.rows), large.m) * pieces(count_of(work.columns), large.n) * count_of(work.batch);
    const bool fills = tiles >= enough_tiles && std::min(count_of(work.rows), count_of(work.columns)) > 64;
    return fills && target.limits.max_groupshared_bytes >= 40 << 10 ? large : CoreTile{64, 64, 64, 32, 32};
}

/// Whether an input's packs lie along the inner index; none if it has no packs of eight. An input that lacks them is
/// first copied to padded lines, if there is room.
std::optional<bool> core_reading(Plan& plan, Contraction& work, Role role, const Target& target) {
    Modes& lines = role == a ? work.rows : work.columns;
    const Operand operand = work.problem.operands[role];
    if (takes_packs(operand, joined(joined(work.inner, lines), work.batch), 0, role, 8)) {
        return true;
    }
    if (takes_packs(operand, joined(joined(lines, work.inner), work.batch), 0, role, 8)) {
        return false;
    }
    if (has_lengths(lines) || !plan.has_room(work.problem, operand.type,
                                             (count_of(lines) + 7) * count_of(work.inner) * count_of(work.batch))) {
        return std::nullopt;
    }
    plan_elementwise(plan, work.repack(plan, role, operand.type, {&lines, &work.inner, &work.batch}, 8), target);
    return false;
}

bool suits_cores(const Contraction& work, const Target& target) {
    const DType type = work.problem.operands[a].type;
    const bool has_cores = type == DType::f16 ? target.capabilities.f16_matrices
                                              : type == DType::bf16 && target.capabilities.bf16_matrices;
    const bool has_waves = target.limits.wave_size == 32 || target.limits.wave_size == 64;
    // The inner index is never split, so a few tiles with a very long one are left to the kernel that splits it.
    const std::int64_t inner = count_of(work.inner);
    return has_cores && has_waves && !target.ends_long_loops && type == work.problem.operands[b].type && inner >= 16 &&
           work.flops() >= 1 << 21 && inner <= std::max<std::int64_t>(count_of(work.kept()) / 4, 4096);
}

}  // namespace

std::optional<Plan> plan_cores(Contraction work, const Target& target) {
    if (!suits_cores(work, target)) {
        return std::nullopt;
    }
    if (work.fastest_group(out) == &work.columns) {
        work.swap_inputs();
    }
    work.rows = ordered_by(work.rows, out);
    work.columns = ordered_by(work.columns, b);
    work.inner = ordered_by(work.inner, work.fastest_group(a) == &work.inner ? a : b);
    Plan plan;
    const std::optional<bool> a_along_k = core_reading(plan, work, a, target);
    const std::optional<bool> b_along_k = core_reading(plan, work, b, target);
    if (!a_along_k || !b_along_k) {
        return std::nullopt;
    }
    const CoreTile tile = core_tile_for(work, target);
    const Modes tiles{{pieces(count_of(work.rows), tile.m), {tile.m}},
                      {pieces(count_of(work.columns), tile.n), {0, tile.n}},
                      {count_of(work.batch)}};
    const Modes batch = joined({{tiles[0].extent * tiles[1].extent}}, work.batch);
    const std::size_t rank = ShaderCallBuilder::rank_for(std::max(work.rows.size(), work.columns.size()));
    const std::size_t inner_rank = ShaderCallBuilder::rank_for(work.inner.size());
    const std::size_t batch_rank = ShaderCallBuilder::rank_for(batch.size() + 1);

    const bool packs = takes_packs(work.problem.operands[out], work.kept(), 0, out);
    ShaderCallBuilder kernel("cores", work.problem, {packs ? 4 : 1, 8, 8}, true);
    kernel.define("ELEMENT", work.problem.operands[a].type == DType::f16 ? "half" : "BFloat16");
    kernel.define("TILE_M", tile.m).define("TILE_N", tile.n).define("TILE_K", tile.k);
    kernel.define("EACH_M", tile.each_m).define("EACH_N", tile.each_n).define("WAVE", target.limits.wave_size);
    kernel.define("A_ALONG_K", *a_along_k).define("B_ALONG_K", *b_along_k);
    kernel.define("RANK", static_cast<std::int64_t>(rank)).define("INNER_RANK", static_cast<std::int64_t>(inner_rank));
    kernel.define("BATCH_RANK", static_cast<std::int64_t>(batch_rank));
    kernel.set("rows", work.rows, rank).set("columns", work.columns, rank).set("inner", work.inner, inner_rank);
    kernel.set("batch", batch, batch_rank).set("tiles", tiles, 4);
    plan.add(kernel.finish(count_of(tiles), target.limits), work.bytes_of(a) + work.bytes_of(b) + work.bytes_of(out),
             work.flops() / (4 * f32_flops_rate));
    return plan;
}

}  // namespace ingot::tensor
