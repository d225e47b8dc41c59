// Sums, minima and maxima, and sums of products. A group takes some results, each with 2^lane_bits threads, over one
// chunk of the reduced index. The order of the additions is fixed, so a result is the same on every run.

groupshared Number partial[THREADS];

#define WIDTH A_WIDTH

struct Terms {
    Call call;
    Modes<INNER_RANK> reduced;
    Offsets base;
};

Number term(Terms terms, Index index) {
    let at = terms.base.plus(terms.reduced.at(index));
    var lanes = terms.call.read_a(at.a);
#if INPUTS == 2
    let others = terms.call.read_b(at.b);
    [ForceUnroll]
    for (int i = 0; i < WIDTH; i++) {
        lanes.at[i] *= others.at[i];
    }
#endif
#if WIDTH == 4
    return combine(combine(lanes.at[0], lanes.at[1]), combine(lanes.at[2], lanes.at[3]));
#else
    return lanes.at[0];
#endif
}

Number reduce_lane(Terms terms, Index index, Index end, Index step) {
#if COMBINE == ADD
    var value = Number(0);
#else
    var value = term(terms, 0);  // Taking an element twice changes no minimum or maximum.
#endif
    for (; index + 3 * step < end; index += 4 * step) {
        value = combine(value, combine(combine(term(terms, index), term(terms, index + step)),
                                       combine(term(terms, index + 2 * step), term(terms, index + 3 * step))));
    }
    for (; index < end; index += step) {
        value = combine(value, term(terms, index));
    }
    return value;
}

// By a group's number, `tiles` gives the offset of its chunk's results, its first result (as `a`) and its chunk's
// start (as `b`). If `lanes_are_near`, neighbouring threads share a result; otherwise they take neighbouring results.
[shader("compute")]
[numthreads(1 << THREAD_BITS, 1, 1)]
void reduce(uniform Call call, uniform Modes<RANK> kept, uniform Modes<INNER_RANK> reduced, uniform Modes<2> tiles,
            uniform Index chunk, uniform uint lane_bits, uniform bool lanes_are_near,
            uint3 group : SV_GroupID, uint3 thread : SV_GroupThreadID) {
    let number = call.number_of(group);
    if (number >= call.group_count) {
        return;
    }
    let lanes = 1u << lane_bits;
    let row_bits = THREAD_BITS - lane_bits;
    let lane = lanes_are_near ? thread.x & (lanes - 1) : thread.x >> row_bits;
    let row = lanes_are_near ? thread.x >> lane_bits : thread.x & ((1u << row_bits) - 1);
    let corner = tiles.at(number);
    let has_result = corner.a + Index(row) < kept.count;
    let base = kept.at(has_result ? corner.a + Index(row) : 0);

    var value = Number(0);
    if (has_result) {
        let end = reduced.count - corner.b < chunk ? reduced.count : corner.b + chunk;
        value = reduce_lane({ call, reduced, base }, corner.b + Index(lane) * WIDTH, end, Index(lanes) * WIDTH);
    }
    for (uint upper = lanes / 2; upper > 0; upper /= 2) {
        if (lane >= upper && lane < 2 * upper) {
            partial[thread.x] = value;
        }
        GroupMemoryBarrierWithGroupSync();
        if (lane < upper) {
            value = combine(value, partial[thread.x + (lanes_are_near ? upper : upper << row_bits)]);
        }
    }
    if (has_result && lane == 0) {
        call.write(corner.result + base.result, Lanes.all(value));
    }
}
