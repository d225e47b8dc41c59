import ingot;

#ifndef CELL
#define CELL uint
#endif

/// One cell for each operation.
struct Cells {
    Interlocked<CELL> sum;
    Interlocked<CELL> latest;
    Interlocked<CELL> least;
    Interlocked<CELL> greatest;
    Interlocked<CELL> all_bits;
    Interlocked<CELL> any_bits;
    Interlocked<CELL> odd_bits;
}

/// Applies each operation, and keeps what Add and Exchange returned.
#define APPLY(cells, value, olds, thread)                            \
    olds[2 * thread] = InterlockedAdd(cells.sum, 3);                 \
    olds[2 * thread + 1] = InterlockedExchange(cells.latest, value); \
    InterlockedMin(cells.least, value);                              \
    InterlockedMax(cells.greatest, value);                           \
    InterlockedAnd(cells.all_bits, value);                           \
    InterlockedOr(cells.any_bits, value);                            \
    InterlockedXor(cells.odd_bits, value)

#define COPY_CELL(to, from, name) InterlockedStore(to.name, InterlockedLoad(from.name))
#define COPY(to, from)               \
    COPY_CELL(to, from, sum);        \
    COPY_CELL(to, from, latest);     \
    COPY_CELL(to, from, least);      \
    COPY_CELL(to, from, greatest);   \
    COPY_CELL(to, from, all_bits);   \
    COPY_CELL(to, from, any_bits);   \
    COPY_CELL(to, from, odd_bits)

[ingot_compute]
[numthreads(64, 1, 1)]
void in_buffer(BufRO<CELL> values, Scattered<CELL> olds, Scattered<Cells> cells, ThreadId id) {
    APPLY(cells[0], values[id.x], olds, id.x);
}

[ingot_compute]
[numthreads(64, 1, 1)]
void behind_handle(BufRO<CELL> values, Scattered<CELL> olds, Handle<Cells> cells, ThreadId id) {
    APPLY(cells[0], values[id.x], olds, id.x);
}

groupshared Cells shared_cells;

[ingot_compute]
[numthreads(256, 1, 1)]
void in_groupshared(BufRO<CELL> values, Scattered<CELL> olds, Scattered<Cells> cells, Handle<Cells> alias,
                    ThreadId id) {
    if (id.x == 0) {
        COPY(shared_cells, cells[0]);
    }
    GroupMemoryBarrierWithGroupSync();
    APPLY(shared_cells, values[id.x], olds, id.x);
    GroupMemoryBarrierWithGroupSync();
    if (id.x == 0) {
        COPY(alias[0], shared_cells);
    }
}

/// Lane 0 polls for a store of lane 32, which is in another warp on CUDA. It gives up in the end, so that a load that
/// was hoisted out of the loop fails the test and does not hang it.
[ingot_compute]
[numthreads(64, 1, 1)]
void handshake(Scattered<Interlocked<uint>> flags, Scattered<uint> seen, uint patience, GroupThreadId lane) {
    uint answer = 0;
    if (lane.x == 0) {
        InterlockedStore(flags[0], 1);
        for (uint i = 0; i < patience && answer == 0; ++i) {
            answer = InterlockedLoad(flags[1]);
        }
        seen[0] = answer;
    } else if (lane.x == 32) {
        for (uint i = 0; i < patience && answer == 0; ++i) {
            answer = InterlockedLoad(flags[0]);
        }
        InterlockedStore(flags[1], answer + 1);
    }
}

groupshared uint plain_count;

[ingot_compute]
[numthreads(64, 1, 1)]
void builtin_integers(Scattered<uint> words, Handle<int> signed_words, Scattered<Interlocked<uint>> cells,
                      ThreadId id) {
    if (id.x == 0) {
        plain_count = 0;
    }
    GroupMemoryBarrierWithGroupSync();
    uint old;
    InterlockedAdd(plain_count, 1, old);
    InterlockedAdd(words[0], old);
    InterlockedMax(words[1], id.x);
    InterlockedOr(words[2], 1u << (id.x % 8));
    InterlockedMin(signed_words[0], -int(id.x));
    InterlockedAdd(cells[0], 2);
}

[ingot_compute]
[numthreads(64, 1, 1)]
void builtin_float(Scattered<float> sums) {
    InterlockedAdd(sums[0], 0.5);
}
