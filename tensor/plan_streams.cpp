// Plans for the operations that are bound by memory: elementwise ones, permuting copies, gathers and scatters.
#include "support/failure.hpp"
#include "tensor/plan.hpp"

#include <algorithm>

namespace ingot::tensor {
namespace {

constexpr std::int64_t threads = 256;

/// Widths of 4 along the first mode, if the result and the inputs allow. An input that the mode leaves out is read once
/// for a pack.
ByRole<int> stream_widths(const Problem& problem, const Modes& modes) {
    ByRole<int> widths{};
    for (const Role role : {out, a, b, c}) {
        if (takes_packs(problem.operands[role], modes, 0, role)) {
            widths[role] = 4;
        } else if (role == out || modes[0].strides[role] != 0) {
            return {1};
        }
    }
    return widths;
}

ShaderCallBuilder stream_kernel(std::string_view file, const Problem& problem, const ByRole<int>& widths) {
    const std::size_t rank = ShaderCallBuilder::rank_for(problem.kept.size());
    ShaderCallBuilder kernel(file, problem, widths);
    kernel.define("THREADS", threads).define("RANK", static_cast<std::int64_t>(rank)).set("kept", problem.kept, rank);
    return kernel;
}

void plan_map(Plan& plan, const Problem& problem, const Target& target) {
    constexpr std::int64_t items = 4;
    const ByRole<int> widths = stream_widths(problem, problem.kept);
    const std::int64_t groups = pieces(count_of(problem.kept), threads * items * widths[out]);
    plan.add(stream_kernel("map", problem, widths).define("ITEMS", items).finish(groups, target.limits),
             bytes_moved(problem));
}

void add_index_step(Plan& plan, const Problem& problem, const char* step, const Target& target) {
    const bool moves_elements = problem.operands[a].is_present() && !problem.kept.empty();
    const ByRole<int> widths =
        moves_elements ? stream_widths(problem, joined(problem.kept, {problem.along})) : ByRole<int>{1};
    ShaderCallBuilder kernel = stream_kernel("index", problem, widths);
    kernel.define("STEP", step).set("axis", {problem.along}, 1);
    plan.add(kernel.finish(pieces(count_of(problem.kept), threads * widths[out]), target.limits), bytes_moved(problem));
}

/// The two sides of a transposition's tile, and the modes that are left.
struct Sides {
    Modes columns;
    Modes rows;
    Modes rest;
};

/// Each side in turn takes its operand's next fastest mode, until the other has that one or the side is long.
Sides sides_of(const Modes& modes) {
    constexpr std::int64_t long_enough = 512;
    Sides sides{.rest = modes};
    const auto grow = [&](Modes& side, const Modes& other, Role role) {
        const std::int64_t next = least_stride(sides.rest, role);
        if (next == INT64_MAX || next > least_stride(other, role) || count_of(side) >= long_enough) {
            return false;
        }
        const auto mode =
            std::ranges::find_if(sides.rest, [&](const Mode& each) { return std::abs(each.strides[role]) == next; });
        side.push_back(*mode);
        sides.rest.erase(mode);
        return true;
    };
    for (bool grew = true; grew;) {
        const bool columns_first = count_of(sides.columns) <= count_of(sides.rows);
        grew = (columns_first && grow(sides.columns, sides.rows, a)) || grow(sides.rows, sides.columns, out) ||
               grow(sides.columns, sides.rows, a);
    }
    return sides;
}

void plan_transpose(Plan& plan, const Problem& problem, const Sides& sides, const Target& target) {
    const auto& [columns, rows, rest] = sides;
    const bool is_roomy = size_of(problem.operands[a].type) <= 4 && target.limits.max_groupshared_bytes >= 18 << 10;
    const std::int64_t tile = is_roomy && std::min(count_of(columns), count_of(rows)) > 32 ? 64 : 32;
    const Modes all = joined(joined(columns, rows), rest);
    const bool packs =
        takes_packs(problem.operands[a], all, 0, a) && takes_packs(problem.operands[out], all, columns.size(), out);
    const Modes tiles{
        {pieces(count_of(rows), tile), {0, tile}}, {pieces(count_of(columns), tile), {tile, 0}}, {count_of(rest)}};
    const Modes batch = joined({{tiles[0].extent * tiles[1].extent}}, rest);
    const std::size_t rank = ShaderCallBuilder::rank_for(std::max({columns.size(), rows.size(), std::size_t{2}}));
    const std::size_t batch_rank = ShaderCallBuilder::rank_for(batch.size() + 1);

    ShaderCallBuilder kernel("transpose", problem, {packs ? 4 : 1, packs ? 4 : 1});
    kernel.define("THREADS", threads).define("TILE", tile).define("RANK", static_cast<std::int64_t>(rank));
    kernel.define("BATCH_RANK", static_cast<std::int64_t>(batch_rank));
    kernel.set("columns", columns, rank).set("rows", rows, rank).set("batch", batch, batch_rank).set("tiles", tiles, 4);
    plan.add(kernel.finish(count_of(tiles), target.limits), bytes_moved(problem));
}

}  // namespace

void plan_elementwise(Plan& plan, Problem problem, const Target& target) {
    problem.kept = ordered_by(problem.kept, out);
    if (problem.op == Op::copy) {
        // A tile that is mostly empty is slower than reading out of order.
        const Sides sides = sides_of(problem.kept);
        if (std::min(count_of(sides.columns), count_of(sides.rows)) >= 8) {
            plan_transpose(plan, problem, sides, target);
            return;
        }
    }
    plan_map(plan, problem, target);
}

void plan_indexed(Plan& plan, Problem problem, const Target& target) {
    if (const std::int64_t indices = count_of(problem.kept, c); indices > 1) {
        if (indices > UINT32_MAX) {
            fail(ErrorCode::limit_exceeded, "it takes fewer than 2^32 indices, not {}", indices);
        }
        if (!plan.has_room(problem, DType::u32, problem.along.extent)) {
            fail(ErrorCode::limit_exceeded,
                 "it needs four bytes for each of the axis's {} indices, which is more than max_workspace ({} bytes)",
                 problem.along.extent, problem.max_workspace);
        }
        Problem vote{.op = Op::scatter, .kept = problem.kept, .along = problem.along};
        std::erase_if(vote.kept, [](const Mode& mode) { return mode.strides[c] == 0; });
        vote.operands[b] = problem.operands[b];
        vote.operands[out] = problem.operands[c] = plan.temporary(DType::u32, problem.along.extent);
        vote.operands[a].type = DType::u32;
        problem.operands[c].kind = Operand::Kind::indices;
        add_index_step(plan, vote, "CLEAR", target);
        add_index_step(plan, vote, "VOTE", target);
    }
    add_index_step(plan, problem, problem.op == Op::gather ? "GATHER" : "SCATTER", target);
}

}  // namespace ingot::tensor
