// The kernels behind a group of nodes whose count the GPU reads. Each round is unrolled, and runs if its number is below
// the count in the group's latch.

// A latch has two words: the count, and 1 if the count's parity is not the maximum's. `outer` is the latch of the group
// around this one, if `nested`.
[shader("compute")]
[numthreads(1, 1, 1)]
void latch(uniform ByteAddressBuffer source, uniform ByteAddressBuffer outer, uniform RWByteAddressBuffer result,
           uniform uint most, uniform bool nested, uniform uint round) {
    let runs = !nested || round < outer.Load(0);
    let count = runs ? min(source.Load(0), most) : 0;
    result.Store(0, count);
    result.Store(4, runs ? (count ^ most) & 1 : 0);
}

// Comes before each round of a loop on a flag, whose latch counts the rounds that have started. A round starts if all the
// earlier rounds did, and the flag is set.
[shader("compute")]
[numthreads(1, 1, 1)]
void test_flag(uniform ByteAddressBuffer source, uniform ByteAddressBuffer outer, uniform RWByteAddressBuffer result,
               uniform uint most, uniform bool nested, uniform uint round, uniform uint own_round) {
    let runs = !nested || round < outer.Load(0);
    var count = own_round == 0 ? 0 : result.Load(0);
    if (runs && count == own_round && source.Load(0) != 0) {
        count++;
    }
    result.Store(0, count);
    result.Store(4, runs ? (count ^ most) & 1 : 0);
}

// Gives one node its counts: zeros, unless `round` is below a word of the latch. The first `axes` counts come from
// `counts`, and the others from `fixed`.
[shader("compute")]
[numthreads(1, 1, 1)]
void gate(uniform ByteAddressBuffer latched, uniform ByteAddressBuffer counts, uniform RWByteAddressBuffer result,
          uniform uint word, uniform uint round, uniform uint axes, uniform uint3 fixed) {
    let runs = round < latched.Load(word * 4);
    for (uint axis = 0; axis < 3; axis++) {
        var count = fixed[axis];
        if (axis < axes) {
            count = counts.Load(axis * 4);
        }
        result.Store(axis * 4, runs ? count : 0);
    }
}

// A copy, an exchange and a fill that can be gated. `threads` is how many the dispatch has.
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
