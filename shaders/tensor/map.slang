// Fills, copies, casts and arithmetic. A thread takes ITEMS packs, and reads them all before it writes any.

Lanes compute(Call call, Offsets at, uint64_t bits) {
#if INPUTS == 0
    return Lanes.all(Number(bits));
#else
    var lanes = call.read_a(at.a);
#if INPUTS == 2
    let others = call.read_b(at.b);
    [ForceUnroll]
    for (int i = 0; i < RESULT_WIDTH; i++) {
        lanes.at[i] = combine(lanes.at[i], others.at[i]);
    }
#endif
    return lanes;
#endif
}

// `bits` is a fill's element.
[shader("compute")]
[numthreads(THREADS, 1, 1)]
void map(uniform Call call, uniform Modes<RANK> kept, uniform uint64_t bits,
         uint3 group : SV_GroupID, uint3 thread : SV_GroupThreadID) {
    let number = call.number_of(group);
    if (number >= call.group_count) {
        return;
    }
    let first = (number * (THREADS * ITEMS) + Index(thread.x)) * RESULT_WIDTH;
    let step = THREADS * RESULT_WIDTH;
    if (first + (ITEMS - 1) * step >= kept.count) {
        // With no loop, each index is a formula that fusion can follow.
        [ForceUnroll]
        for (int item = 0; item < ITEMS - 1; item++) {
            if (first + item * step < kept.count) {
                let at = kept.at(first + item * step);
                call.write(at.result, compute(call, at, bits));
            }
        }
        return;
    }
    Lanes values[ITEMS];
    Index places[ITEMS];
    [ForceUnroll]
    for (int item = 0; item < ITEMS; item++) {
        let at = kept.at(first + item * step);
        values[item] = compute(call, at, bits);
        places[item] = at.result;
    }
    [ForceUnroll]
    for (int item = 0; item < ITEMS; item++) {
        call.write(places[item], values[item]);
    }
}
