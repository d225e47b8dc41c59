// Small kernels for testing the order of work.
import ingot;

uint length_of(StructuredBuffer<uint> buffer) {
    uint count, stride;
    buffer.GetDimensions(count, stride);
    return count;
}

// Each element becomes a function of itself and its input, so any change of order shows.
[ingot_compute]
[numthreads(64, 1, 1)]
void mix(BufRO<uint> input, Scattered<uint> output, uint salt, uint count, ThreadId id) {
    if (id.x < count) {
        output[id.x] = output[id.x] * 31 + input[count - 1 - id.x] + salt;
    }
}

// Takes long enough that work which fails to wait for it comes first.
[ingot_compute]
[numthreads(1, 1, 1)]
void slow(Scattered<uint> value, uint rounds) {
    var state = value[0];
    for (uint i = 0; i < rounds; i++) {
        state = state * state + i;
    }
    value[0] = state;
}

[ingot_compute]
[numthreads(1, 1, 1)]
void measure(BufRO<uint> measured, Scattered<uint> result, uint at) {
    result[at] = length_of(measured);
}

[ingot_compute]
[numthreads(1, 1, 1)]
void first_of_four(BufRO<float4> input, Scattered<float> result) {
    result[0] = input[0].x;
}

// Counts the groups, and adds up their positions.
[ingot_compute]
[numthreads(2, 2, 1)]
void census(Scattered<uint> totals, GroupId group, GroupThreadId local) {
    if (local.x == 1 && local.y == 1) {
        InterlockedAdd(totals[0], 1);
        InterlockedAdd(totals[1], group.x + group.y * 100 + group.z * 10000);
    }
}

// Every group adds one to the counts that it was started from.
[ingot_compute]
[numthreads(1, 1, 1)]
void grow_counts(Scattered<uint> counts) {
    InterlockedAdd(counts[0], 1);
}
