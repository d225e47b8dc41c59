// Elementwise operations. A thread takes ITEMS packs, and reads them all before it writes any.

Lanes compute(Call call, Offsets at) {
    var lanes = call.read_a(at.a);
    var seconds = lanes;
    var thirds = lanes;
#if B_WIDTH
    seconds = call.read_b(at.b);
#endif
#if C_WIDTH
    thirds = call.read_c(at.c);
#endif
    [ForceUnroll]
    for (int i = 0; i < RESULT_WIDTH; i++) {
        lanes.at[i] = apply(lanes.at[i], seconds.at[i], thirds.at[i]);
    }
    return lanes;
}

[shader("compute")]
[numthreads(THREADS, 1, 1)]
void map(uniform Call call, uniform Modes<RANK> kept, uint3 group : SV_GroupID, uint3 thread : SV_GroupThreadID) {
    let number = call.number_of(group);
    let first = (number * (THREADS * ITEMS) + Index(thread.x)) * RESULT_WIDTH;
    let step = THREADS * RESULT_WIDTH;
    if (first + (ITEMS - 1) * step >= kept.count) {
        // With no loop, each index is a formula that fusion can follow.
        [ForceUnroll]
        for (int item = 0; item < ITEMS - 1; item++) {
            if (first + item * step < kept.count) {
                let at = kept.at(first + item * step);
                call.write(at.result, compute(call, at));
            }
        }
        return;
    }
    Lanes values[ITEMS];
    Index places[ITEMS];
    [ForceUnroll]
    for (int item = 0; item < ITEMS; item++) {
        let at = kept.at(first + item * step);
        values[item] = compute(call, at);
        places[item] = at.result;
    }
    [ForceUnroll]
    for (int item = 0; item < ITEMS; item++) {
        call.write(places[item], values[item]);
    }
}
