// The kernels that act on a count which only the GPU knows. They have no bounds checks; the backend checks their ranges.

// Rounds numbers of threads up to whole groups. Adding before dividing would wrap near 2^32.
[shader("compute")]
[numthreads(1, 1, 1)]
void groups_for_threads(uniform StructuredBuffer<uint> threads, uniform RWStructuredBuffer<uint> groups,
                        uniform uint3 group_size, uniform uint axes) {
    [ForceUnroll]
    for (uint axis = 0; axis < 3; axis++) {
        uint count = 1;
        if (axis < axes) {
            count = threads[axis];
        }
        groups[axis] = count / group_size[axis] + (count % group_size[axis] != 0 ? 1 : 0);
    }
}

// Copies the words that hold the first `length[0]` elements, but no more than `most_words`. `threads` is how many the
// dispatch has. An element has fewer than 2^32 bytes, so the product cannot wrap.
[shader("compute")]
[numthreads(256, 1, 1)]
void copy_prefix(uniform StructuredBuffer<uint> length, uniform StructuredBuffer<uint> source,
                 uniform RWStructuredBuffer<uint> destination, uniform uint64_t most_words, uniform uint element_size,
                 uniform uint threads, uint3 id : SV_DispatchThreadID) {
    let words = min((uint64_t(length[0]) * element_size + 3) / 4, most_words);
    for (uint64_t i = id.x; i < words; i += threads) {
        destination[i] = source[i];
    }
}

// Moves a graph's reports, such as its refused counts, to the host, and leaves zeros for the next replay.
[shader("compute")]
[numthreads(128, 1, 1)]
void take_words(uniform RWStructuredBuffer<uint> source, uniform RWStructuredBuffer<uint> destination, uniform uint words,
                uint3 id : SV_DispatchThreadID) {
    if (id.x < words) {
        destination[id.x] = source[id.x];
        source[id.x] = 0;
    }
}
