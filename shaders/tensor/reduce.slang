// Sums, minima and maxima, their indices, and sums of products. A group takes some results, each with 2^lane_bits
// threads, over one chunk of the reduced index. The order of the additions is fixed, so a result is the same on every
// run. A pack of four elements is either DEPTH terms of one result, or a term of each of ACROSS neighbouring results.

struct Partial {
    Number at[ACROSS];
#if FINDS
    Index index;
#endif
};

groupshared Partial partials[THREADS];

Partial merge(Partial first, Partial second) {
#if FINDS
    let best = apply(first.at[0], second.at[0]);
    let first_is_best = first.at[0] == best || is_nan(first.at[0]);
    let second_is_best = second.at[0] == best || is_nan(second.at[0]);
    if (second_is_best && (!first_is_best || second.index < first.index)) {
        return second;
    }
#else
    [ForceUnroll]
    for (int i = 0; i < ACROSS; i++) {
        first.at[i] = apply(first.at[i], second.at[i]);
    }
#endif
    return first;
}

struct Terms {
    Call call;
    Modes<INNER_RANK> reduced;
    Offsets base;
    // If B holds the indices that an earlier step found, this is A's stride along them.
    Index found_step;
};

Partial lanes_from(Lanes lanes, int first, Index index) {
    Partial partial;
    [ForceUnroll]
    for (int i = 0; i < ACROSS; i++) {
        partial.at[i] = lanes.at[first + i];
    }
#if FINDS
    partial.index = index + first;
#endif
    return partial;
}

Partial term(Terms terms, Index index) {
    var at = terms.base.plus(terms.reduced.at(index));
#if FINDS && B_WIDTH
    index = Index(terms.call.index_in_b(at.b));
    at.a += index * terms.found_step;
#endif
    var lanes = terms.call.read_a(at.a);
#if !FINDS && B_WIDTH
    let others = terms.call.read_b(at.b);
    [ForceUnroll]
    for (int i = 0; i < DEPTH * ACROSS; i++) {
        lanes.at[i] *= others.at[i];
    }
#endif
#if DEPTH == 4
    return merge(merge(lanes_from(lanes, 0, index), lanes_from(lanes, 1, index)),
                 merge(lanes_from(lanes, 2, index), lanes_from(lanes, 3, index)));
#else
    return lanes_from(lanes, 0, index);
#endif
}

Partial reduce_lane(Terms terms, Index index, Index end, Index step) {
#if SUMS
    Partial value = {};
#else
    var value = term(terms, 0);  // Taking an element twice changes no minimum or maximum.
#endif
    for (; index + 3 * step < end; index += 4 * step) {
        value = merge(value, merge(merge(term(terms, index), term(terms, index + step)),
                                   merge(term(terms, index + 2 * step), term(terms, index + 3 * step))));
    }
    for (; index < end; index += step) {
        value = merge(value, term(terms, index));
    }
    return value;
}

// By a group's number, `tiles` gives the offset of its chunk's results, its first result (as `a`) and its chunk's
// start (as `b`). If `lanes_are_near`, neighbouring threads share a result; otherwise they take neighbouring results.
[shader("compute")]
[numthreads(1 << THREAD_BITS, 1, 1)]
void reduce(uniform Call call, uniform Modes<RANK> kept, uniform Modes<INNER_RANK> reduced, uniform Modes<2> tiles,
            uniform Index chunk, uniform Index found_step, uniform Unsigned lane_bits, uniform Unsigned lanes_are_near,
            uint3 group : SV_GroupID, uint3 thread : SV_GroupThreadID) {
    let number = call.number_of(group);
    let corner = tiles.at(number);
    if (number >= tiles.count || corner.a >= kept.count) {
        return;
    }
    let lanes = 1u << uint(lane_bits);
    let row_bits = THREAD_BITS - uint(lane_bits);
    let lane = lanes_are_near != 0 ? thread.x & (lanes - 1) : thread.x >> row_bits;
    let row = lanes_are_near != 0 ? thread.x >> uint(lane_bits) : thread.x & ((1u << row_bits) - 1);
    let first = corner.a + Index(row) * ACROSS;
    let has_result = first < kept.count;
    let base = kept.at(has_result ? first : 0);

    Partial value = {};
    if (has_result) {
        let end = reduced.count - corner.b < chunk ? reduced.count : corner.b + chunk;
        value = reduce_lane({ call, reduced, base, found_step }, corner.b + Index(lane) * DEPTH, end,
                            Index(lanes) * DEPTH);
    }
    for (uint upper = lanes / 2; upper > 0; upper /= 2) {
        if (lane >= upper && lane < 2 * upper) {
            partials[thread.x] = value;
        }
        GroupMemoryBarrierWithGroupSync();
        if (lane < upper) {
            value = merge(value, partials[thread.x + (lanes_are_near != 0 ? upper : upper << row_bits)]);
        }
    }
    if (has_result && lane == 0) {
#if FINDS
        if (call.has_result()) {
            call.result[call.place_in_result(corner.result + base.result)] = OUT(value.index);
        }
#else
        [ForceUnroll]
        for (int i = 0; i < ACROSS; i++) {
            call.write(corner.result + base.result + i * kept.modes[0].strides.result, Lanes.all(value.at[i]));
        }
#endif
    }
}
