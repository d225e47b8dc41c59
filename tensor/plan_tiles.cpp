// Plans for shaders/tensor/contract.slang: the order of the modes, the shape of the tiles and how each is read.
#include "tensor/element.hpp"
#include "tensor/plan.hpp"

#include <algorithm>

namespace ingot::tensor {
namespace {

struct TileShape {
    std::int64_t m;
    std::int64_t n;
    /// A thread's part.
    std::int64_t each_m;
    std::int64_t each_n;
    /// The share of the GPU's arithmetic that full tiles reach.
    double efficiency;
    std::int64_t k = 16;
    std::int64_t passes = 1;
};

constexpr TileShape smallest_tile{32, 32, 4, 4, 0.3};
constexpr std::array tile_shapes{smallest_tile,
                                 TileShape{64, 64, 4, 4, 0.45},
                                 TileShape{128, 64, 8, 8, 0.75},
                                 TileShape{64, 72, 4, 12, 0.58},
                                 TileShape{72, 128, 12, 4, 0.56},
                                 TileShape{128, 32, 4, 8, 0.55},
                                 TileShape{32, 128, 8, 4, 0.55},
                                 TileShape{128, 24, 4, 12, 0.55},
                                 TileShape{24, 128, 12, 4, 0.55},
                                 TileShape{128, 8, 4, 4, 0.3},
                                 TileShape{8, 128, 4, 4, 0.3}};

constexpr double small_flops = 1 << 21;
/// About as many as keep a large GPU busy.
constexpr std::int64_t enough_threads = 1 << 17;

/// These take little longer than their launch, so they share a pipeline instead of each compiling the best.
bool is_small(const Contraction& work) { return work.flops() < small_flops; }

double arithmetic_time(const Contraction& work, const TileShape& tile) {
    const auto padded = [](const Modes& modes, std::int64_t size) {
        return static_cast<double>(pieces(count_of(modes), size) * size);
    };
    const double rate = f32_flops_rate * tile.efficiency / (work.problem.operands[a].type == DType::f64 ? 2 : 1);
    return 2 * padded(work.rows, tile.m) * padded(work.columns, tile.n) * padded(work.inner, tile.k) *
           padded(work.batch, 1) / rate;
}

TileShape choose_tile(const Contraction& work, const Target& target) {
    TileShape best = smallest_tile;
    if (is_small(work)) {
        return best;
    }
    const auto size = static_cast<std::int64_t>(size_of(accumulator_of(work.problem.operands[a].type)));
    const auto fits = [&](const TileShape& tile) {
        const std::int64_t shared = ((tile.m + tile.n + 16) * tile.k * size) + ((tile.m + tile.n) * 16);
        // Doubles take twice the registers.
        return shared <= target.limits.max_groupshared_bytes && tile.each_m * tile.each_n * size <= 384;
    };
    for (TileShape tile : tile_shapes) {
        for (const std::int64_t depth : {16, 24, 8}) {
            tile.k = depth;
            // Shallow tiles meet more barriers.
            const double margin = depth == 8 ? 1.2 : 1;
            if (fits(tile) && margin * arithmetic_time(work, tile) < arithmetic_time(work, best)) {
                best = tile;
            }
        }
    }
    TileShape doubled = best;
    if (best.each_m * best.each_n == 64 && count_of(work.inner) <= best.k && count_of(work.columns) >= 16 * best.n) {
        // With one step, staging A and finding the lines take as long as the arithmetic, so two tiles share them.
        doubled.n *= 2;
        doubled.passes = 2;
    } else if (best.n == 24 && work.fastest_group(a) == &work.inner && count_of(work.rows) >= 512 * best.m) {
        // A thin tile that is turned as it is staged has too few threads for that.
        doubled.m *= 2;
    }
    return fits(doubled) ? doubled : best;
}

/// Whether so much more is moved than this input that putting it in order first costs little.
bool is_minor(const Contraction& work, Role role) {
    const double others = work.bytes_of(out) + work.bytes_of(role == a ? b : a);
    return work.flops() > 64 * small_flops && 16 * work.bytes_of(role) < others;
}

/// Orders the rows so that a tile is contiguous in the result, and if it can be in A too. That takes a few indices of
/// the result's fastest mode and then A's fastest; the number of the former is returned, or 1.
std::int64_t order_rows(Contraction& work, const TileShape& tile) {
    work.rows = ordered_by(work.rows, out);
    const Modes by_input = ordered_by(work.rows, a);
    if (work.fastest_group(a) != &work.rows || by_input[0] == work.rows[0] || is_minor(work, a)) {
        return 1;
    }
    const Mode fastest = work.rows[0];
    work.rows = by_input;
    const std::int64_t wanted = work.bytes_of(a) > 8 * work.bytes_of(out) ? 4 : 8;
    for (std::int64_t step = wanted; step >= 4 && !is_small(work) && fastest.length == 0; step /= 2) {
        if (fastest.extent % step == 0 && tile.m % (4 * step) == 0) {
            Mode& outer = *std::ranges::find(work.rows, fastest);
            outer = {fastest.extent / step, {fastest.strides[out] * step, fastest.strides[a] * step}};
            work.rows.insert(work.rows.begin(), {step, fastest.strides});
            // What is left of the result's mode comes next, so that groups which run together share its lines.
            const Modes rest = ordered_by({work.rows.begin() + 2, work.rows.end()}, out);
            work.rows.resize(2);
            work.rows = joined(work.rows, rest);
            return step;
        }
    }
    work.rows = ordered_by(work.rows, work.bytes_of(a) > work.bytes_of(out) ? a : out);
    return 1;
}

void order_others(Contraction& work) {
    const bool b_leads = work.fastest_group(b) == &work.columns && !is_minor(work, b);
    work.columns = ordered_by(work.columns, b_leads ? b : out);
    const Role larger = work.bytes_of(b) > work.bytes_of(a) ? b : a;
    const Role smaller = larger == a ? b : a;
    const bool only_smaller_cares =
        work.fastest_group(larger) != &work.inner && work.fastest_group(smaller) == &work.inner;
    work.inner = ordered_by(work.inner, only_smaller_cares ? smaller : larger);
}

struct Reading {
    bool along_inner = false;
    bool packs = false;
};

/// Finds how to read an input's tiles. If neither way is contiguous and each tile is read often, it is permuted first.
Reading reading_of(Plan& plan, Contraction& work, Role role, std::int64_t step, const TileShape& tile,
                   const Target& target) {
    if (is_small(work)) {
        return {};
    }
    Modes& lines = role == a ? work.rows : work.columns;
    const std::size_t lead = step > 1 ? 1 : 0;
    const auto stride = [&](const Modes& modes, std::size_t at) {
        return at < modes.size() ? least_stride({modes[at]}, role) : INT64_MAX;
    };
    const std::int64_t readers =
        role == a ? pieces(count_of(work.columns), tile.n) : pieces(count_of(work.rows), tile.m);
    if (std::min(stride(work.inner, 0), stride(lines, lead)) > 1 && step == 1 && readers >= 4 &&
        plan.has_room(work.problem, work.problem.operands[role].type,
                      count_of(lines) * count_of(work.inner) * count_of(work.batch))) {
        plan_elementwise(plan,
                         work.repack(plan, role, work.problem.operands[role].type, {&lines, &work.inner, &work.batch}),
                         target);
    }
    const bool along_inner = stride(work.inner, 0) < stride(lines, lead);
    const Modes all = joined(along_inner ? joined(work.inner, lines) : joined(lines, work.inner), work.batch);
    return {along_inner, takes_packs(work.problem.operands[role], all, along_inner ? 0 : lead, role)};
}

}  // namespace

void plan_tiles(Plan& plan, Contraction work, const Target& target) {
    if (work.fastest_group(out) == &work.columns) {
        work.swap_inputs();
    }
    const TileShape tile = choose_tile(work, target);
    const std::int64_t step = order_rows(work, tile);
    order_others(work);
    const Reading of_a = reading_of(plan, work, a, step, tile, target);
    const Reading of_b = reading_of(plan, work, b, 1, tile, target);

    // Few tiles leave most of a GPU idle, so each then takes a chunk of the inner index, and those are summed.
    const Mode row_tiles{pieces(count_of(work.rows), tile.m), {tile.m}};
    const Mode column_tiles{pieces(count_of(work.columns), tile.n), {0, tile.n}};
    const std::int64_t tile_count = row_tiles.extent * column_tiles.extent;
    const std::int64_t tile_threads =
        tile_count * count_of(work.batch) * (tile.m / tile.each_m) * (tile.n / tile.passes / tile.each_n);
    const std::int64_t results = count_of(work.kept());
    const std::int64_t steps = pieces(count_of(work.inner), tile.k);
    std::int64_t chunks = std::max<std::int64_t>(std::min(enough_threads / tile_threads, steps / 8), 1);
    if (!plan.has_room(work.problem, accumulator_of(work.problem.operands[out].type), results * chunks)) {
        chunks = 1;
    }
    constexpr std::int64_t most_steps = 1024;  // Each has a loop over the tile's depth.
    chunks = std::max(chunks, target.ends_long_loops ? pieces(steps, most_steps) : 1);
    const std::int64_t chunk = pieces(steps, chunks);
    chunks = pieces(steps, chunk);
    const Problem second =
        chunks > 1 ? plan.split(work.problem, chunks, {&work.rows, &work.columns, &work.batch}) : Problem();

    // Groups that run together share the larger input's tile.
    Modes tiles{row_tiles, column_tiles, {chunks, {0, 0, chunk * tile.k}}, {count_of(work.batch)}};
    if (column_tiles.extent < row_tiles.extent) {
        std::swap(tiles[0], tiles[1]);
    }
    const Modes batch = joined({{tile_count}, {chunks, {results}}}, work.batch);
    const bool packs = !is_small(work) && takes_packs(work.problem.operands[out], work.kept(), 0, out);
    const std::size_t rank =
        ShaderCallBuilder::rank_for(std::max({work.rows.size(), work.columns.size(), std::size_t{2}}));
    const std::size_t inner_rank = ShaderCallBuilder::rank_for(work.inner.size() + (is_small(work) ? 1 : 0));
    const std::size_t batch_rank = ShaderCallBuilder::rank_for(batch.size());

    ShaderCallBuilder kernel("contract", work.problem, {packs ? 4 : 1, of_a.packs ? 4 : 1, of_b.packs ? 4 : 1},
                             chunks == 1);
    kernel.define("TILE_M", tile.m).define("TILE_N", tile.n).define("TILE_K", tile.k);
    kernel.define("EACH_M", tile.each_m).define("EACH_N", tile.each_n).define("PASSES", tile.passes);
    kernel.define("A_ALONG_K", of_a.along_inner).define("A_STEP", of_a.along_inner ? 1 : step);
    kernel.define("B_ALONG_K", of_b.along_inner);
    const bool unrolls = target.is_gpu && !is_small(work);
    kernel.define("UNROLLS", unrolls).define("ONE_STEP", unrolls && chunk == 1);
    kernel.define("RANK", static_cast<std::int64_t>(rank)).define("INNER_RANK", static_cast<std::int64_t>(inner_rank));
    kernel.define("BATCH_RANK", static_cast<std::int64_t>(batch_rank));
    kernel.set("rows", work.rows, rank).set("columns", work.columns, rank).set("inner", work.inner, inner_rank);
    kernel.set("batch", batch, batch_rank).set("tiles", tiles, 4).set("chunk", chunk * tile.k);
    // A single step needs no registers for the next tiles, which leaves room for more groups.
    const std::int64_t resident_groups = tile.passes > 1 ? 5 : 0;
    const double bytes = work.bytes_of(a) + work.bytes_of(b) + (work.bytes_of(out) * static_cast<double>(chunks));
    plan.add(kernel.finish(count_of(tiles), target.limits, resident_groups), 1.2 * bytes, arithmetic_time(work, tile));
    if (chunks > 1) {
        plan_reduction(plan, second, true, target);
    }
}

}  // namespace ingot::tensor
