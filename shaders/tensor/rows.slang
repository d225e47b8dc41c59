// Softmax and the norms. A group takes some rows, each with 2^lane_bits threads, over one chunk of the axis. It sums
// each row up, and then writes it. For rows of several chunks, a step that only SUMS comes first, and the step that only
// WRITES merges its summaries, which are in C.

#define SOFTMAX 0
#define RMS_NORM 1
#define LAYER_NORM 2
#define WIDTH A_WIDTH

// For softmax, the greatest element and the sum of the exponentials that are relative to it. For the norms, the mean
// (or zero) and the sum of the squared distances from it.
struct Summary {
    Number count;
    Number centre;
    Number sum;
};

groupshared Summary summaries[THREADS];

Summary summary_of(Number x) {
#if KIND == SOFTMAX
    return { 1, x, x > 0 && isinf(x) ? x - x : Number(1) };
#elif KIND == RMS_NORM
    return { 1, 0, x * x };
#else
    return { 1, x, 0 };
#endif
}

Summary merge(Summary first, Summary second) {
    if (first.count == 0) {
        return second;
    }
    if (second.count == 0) {
        return first;
    }
    let count = first.count + second.count;
#if KIND == SOFTMAX
    let scale = first.centre == second.centre ? Number(1) : exp(-abs(first.centre - second.centre));
    let sum = first.centre < second.centre ? first.sum * scale + second.sum : first.sum + second.sum * scale;
    return { count, greatest(first.centre, second.centre), sum };
#elif KIND == RMS_NORM
    return { count, 0, first.sum + second.sum };
#else
    let distance = second.centre - first.centre;
    let step = distance * (second.count / count);
    return { count, first.centre + step, first.sum + second.sum + distance * step * first.count };
#endif
}

Summary summary_of(Lanes lanes) {
#if WIDTH == 4
    return merge(merge(summary_of(lanes.at[0]), summary_of(lanes.at[1])),
                 merge(summary_of(lanes.at[2]), summary_of(lanes.at[3])));
#else
    return summary_of(lanes.at[0]);
#endif
}

// Every thread of the group must call it. A row's threads are `distance` apart.
Summary merge_lanes(Summary own, uint thread, uint lane, uint lanes, uint distance) {
    for (uint upper = lanes / 2; upper > 0; upper /= 2) {
        if (lane >= upper && lane < 2 * upper) {
            summaries[thread] = own;
        }
        GroupMemoryBarrierWithGroupSync();
        if (lane < upper) {
            own = merge(own, summaries[thread + upper * distance]);
        }
    }
    if (lane == 0) {
        summaries[thread] = own;
    }
    GroupMemoryBarrierWithGroupSync();
    return summaries[thread - lane * distance];
}

// By a group's number, `tiles` gives its chunk's number, its first row (as `a`) and its chunk's start (as `b`).
[shader("compute")]
[numthreads(1 << THREAD_BITS, 1, 1)]
void normalize_rows(uniform Call call, uniform Modes<RANK> kept, uniform Modes<1> axis, uniform Modes<2> tiles,
                    uniform Index chunk, uniform Index weight_step, uniform Index bias_step, uniform Unsigned lane_bits,
                    uniform Unsigned lanes_are_near, uniform Number epsilon, uint3 group : SV_GroupID,
                    uint3 thread : SV_GroupThreadID) {
    let number = call.number_of(group);
    let corner = tiles.at(number);
    if (number >= tiles.count || corner.a >= kept.count) {
        return;
    }
    let lanes = 1u << uint(lane_bits);
    let row_bits = THREAD_BITS - uint(lane_bits);
    let lane = lanes_are_near != 0 ? thread.x & (lanes - 1) : thread.x >> row_bits;
    let row = corner.a + Index(lanes_are_near != 0 ? thread.x >> uint(lane_bits) : thread.x & ((1u << row_bits) - 1));
    let has_row = row < kept.count;
    let base = kept.at(has_row ? row : 0);
    let chunks = tiles.modes[1].extent;
    let first = corner.b + Index(lane) * WIDTH;
    let end = !has_row ? 0 : axis.count - corner.b < chunk ? axis.count : corner.b + chunk;

    Summary summary = {};
#if SUMS
    for (var index = first; index < end; index += Index(lanes) * WIDTH) {
        summary = merge(summary, summary_of(call.read_a(base.a + axis.at(index).a)));
    }
#else
    for (var part = Index(lane); has_row && part < chunks; part += Index(lanes)) {
        let at = 3 * (row * chunks + part);
        summary = merge(summary, { call.read_c(at).at[0], call.read_c(at + 1).at[0], call.read_c(at + 2).at[0] });
    }
#endif
    summary = merge_lanes(summary, thread.x, lane, lanes, lanes_are_near != 0 ? 1 : 1u << row_bits);

#if WRITES
#if KIND == SOFTMAX
    let factor = Number(1) / summary.sum;
#else
    let factor = rsqrt(summary.sum / Number(axis.count) + epsilon);
#endif
    for (var index = first; index < end; index += Index(lanes) * WIDTH) {
        let at = base.plus(axis.at(index));
        var values = call.read_a(at.a);
        [ForceUnroll]
        for (int i = 0; i < WIDTH; i++) {
            let distance = values.at[i] - summary.centre;
            values.at[i] = (KIND == SOFTMAX ? exp(distance) : distance) * factor;
#if NORM_WEIGHT_WIDTH
            values.at[i] *= call.read_norm_weight(index * weight_step).at[i];
#endif
#if NORM_BIAS_WIDTH
            values.at[i] += call.read_norm_bias(index * bias_step).at[i];
#endif
        }
        call.write(at.result, values);
    }
#else
    if (has_row && lane == 0) {
        let at = 3 * (row * chunks + corner.result);
        call.write(at, Lanes.all(summary.count));
        call.write(at + 1, Lanes.all(summary.centre));
        call.write(at + 2, Lanes.all(summary.sum));
    }
#endif
}
