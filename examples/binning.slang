import ingot;

/// The screen has this many tiles along each side.
static const uint TILES = 64;

/// The first and the last tile that a shape covers.
struct Box {
    uint2 low;
    uint2 high;
}

/// A tile's stretch of the arena.
struct Bin {
    uint start;
    uint count;
}

struct Counters {
    /// It counts on past the arena's end, so that one overflow tells the host how much is needed.
    Interlocked<uint> allocated;
    Interlocked<uint> dropped;
}

[ingot_compute]
[numthreads(64, 1, 1)]
void count(BufRO<Box> boxes, Scattered<Interlocked<uint>> sizes, ThreadId id) {
    if (id.x >= boxes.getCount()) {
        return;
    }
    const Box box = boxes[id.x];
    for (uint y = box.low.y; y <= box.high.y; ++y) {
        for (uint x = box.low.x; x <= box.high.x; ++x) {
            InterlockedAdd(sizes[y * TILES + x], 1);
        }
    }
}

/// The bump allocator: each tile takes the next stretch of the arena.
[ingot_compute]
[numthreads(64, 1, 1)]
void allocate(BufRO<uint> sizes, Scattered<Counters> counters, Scattered<Bin> bins, ThreadId id) {
    bins[id.x] = { InterlockedAdd(counters[0].allocated, sizes[id.x]), sizes[id.x] };
}

/// Writes each box's index into the bins of its tiles, as far as they lie within the arena.
[ingot_compute]
[numthreads(64, 1, 1)]
void scatter(BufRO<Box> boxes, BufRO<Bin> bins, Scattered<Interlocked<uint>> cursors, Scattered<Counters> counters,
             Scattered<uint> arena, ThreadId id) {
    if (id.x >= boxes.getCount()) {
        return;
    }
    const Box box = boxes[id.x];
    for (uint y = box.low.y; y <= box.high.y; ++y) {
        for (uint x = box.low.x; x <= box.high.x; ++x) {
            const uint tile = y * TILES + x;
            const uint place = bins[tile].start + InterlockedAdd(cursors[tile], 1);
            if (place < arena.getCount()) {
                arena[place] = id.x;
            } else {
                InterlockedAdd(counters[0].dropped, 1);
            }
        }
    }
}
