// The kernels behind a group of nodes whose count or flag the GPU reads. Each round is unrolled, and runs if its word of
// the group's latch is set. The first word of a latch is set if the number of rounds that run has another parity than the
// maximum, and the rounds' words follow it.

// Writes the whole latch and zeros after it, `words` in all behind its first word, with one thread for each. A flag stands
// for a count of 0 or 1. `outer` is the condition of the round around this group, if `nested`.
[shader("compute")]
[numthreads(128, 1, 1)]
void latch(uniform ByteAddressBuffer source, uniform ByteAddressBuffer outer, uniform RWByteAddressBuffer result,
           uniform uint most, uniform uint words, uniform bool nested, uniform bool is_flag,
           uint3 id : SV_DispatchThreadID) {
    let runs = !nested || outer.Load(0) != 0;
    let count = runs ? min(source.Load(0), is_flag ? 1 : most) : 0;
    if (id.x == 0) {
        result.Store(0, runs ? (count ^ most) & 1 : 0);
    }
    if (id.x < words) {
        result.Store(4 + 4 * id.x, id.x < count ? 1 : 0);
    }
}

// Comes before each later round of a loop on a flag. The round starts if the round before it did, and the flag is set.
[shader("compute")]
[numthreads(1, 1, 1)]
void test_flag(uniform ByteAddressBuffer source, uniform ByteAddressBuffer before, uniform RWByteAddressBuffer result,
               uniform RWByteAddressBuffer parity, uniform uint new_parity) {
    if (min(before.Load(0), source.Load(0)) != 0) {
        result.Store(0, 1);
        parity.Store(0, new_parity);
    }
}

// On a device that has no conditional launches, gives one node its counts: zeros, unless the condition is set. The first
// `axes` counts come from `counts`, and the others from `fixed`.
[shader("compute")]
[numthreads(1, 1, 1)]
void gate(uniform ByteAddressBuffer condition, uniform ByteAddressBuffer counts, uniform RWByteAddressBuffer result,
          uniform uint axes, uniform uint3 fixed) {
    let runs = condition.Load(0) != 0;
    for (uint axis = 0; axis < 3; axis++) {
        var count = fixed[axis];
        if (axis < axes) {
            count = counts.Load(axis * 4);
        }
        result.Store(axis * 4, runs ? count : 0);
    }
}

// A copy, an exchange and a fill that can have a condition. `threads` is how many the dispatch has.
[shader("compute")]
[numthreads(256, 1, 1)]
void copy(uniform StructuredBuffer<uint> source, uniform RWStructuredBuffer<uint> destination, uniform uint64_t words,
          uniform uint threads, uint3 id : SV_DispatchThreadID) {
    for (uint64_t i = id.x; i < words; i += threads) {
        destination[i] = source[i];
    }
}

[shader("compute")]
[numthreads(256, 1, 1)]
void exchange(uniform RWStructuredBuffer<uint> source, uniform RWStructuredBuffer<uint> destination,
              uniform uint64_t words, uniform uint threads, uint3 id : SV_DispatchThreadID) {
    for (uint64_t i = id.x; i < words; i += threads) {
        let kept = destination[i];
        destination[i] = source[i];
        source[i] = kept;
    }
}

[shader("compute")]
[numthreads(256, 1, 1)]
void fill(uniform RWStructuredBuffer<uint> destination, uniform uint64_t words, uniform uint threads,
          uniform uint pattern, uint3 id : SV_DispatchThreadID) {
    for (uint64_t i = id.x; i < words; i += threads) {
        destination[i] = pattern;
    }
}
