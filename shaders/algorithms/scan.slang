// Scans, and with INGOT_REDUCES reductions. Each wave reads its stretch of a tile in rows, into groupshared memory.
// There each thread combines a run of neighbouring elements, so the operator need not be commutative. ITEMS is odd, so
// that the runs start in different banks.
namespace ingot_algorithms {

StructuredBuffer<Element> ingot_input;
uniform bool ingot_is_exclusive;

groupshared Element staged[TILE];

/// A thread's neighbouring elements in a tile. The identity fills up the last tile.
struct Run {
    /// The index of the first element in the input, and its place in the tile.
    uint first;
    uint place;
    /// How many elements the input has from the first element on.
    uint remaining;
    uint boundaries;

    __init(uint tile, uint count) {
        place = thread() * ITEMS;
        first = tile * TILE + place;
        remaining = count - tile * TILE - min(place, count - tile * TILE);
        boundaries = remaining != 0 ? boundaries_from(first) : 0;
    }

    bool has_boundary(uint item) { return (boundaries >> item & 1) != 0; }

    Sum add(Sum sum, uint item, Element element) {
        return sum.combine(Sum.of(element, item < remaining ? first + item : NONE, has_boundary(item)));
    }
}

Sum total_of_tile(uint tile, uint count) {
    const Run run = Run(tile, count);
    Sum sum = Sum.identity();
    [loop]
    for (uint item = 0; item < ITEMS; ++item) {
        sum = run.add(sum, item, item < run.remaining ? ingot_input[run.first + item] : Sum.identity().value);
    }
    Sum total;
    scan_group(sum, total);
    return total;
}

void stage_input<let IS_WHOLE : bool>(Rows rows) {
    [loop]
    for (uint batch = 0; batch < ITEMS; batch += BATCH) {
        // With all the loads before the first store, they are in flight together.
        const Rows from = rows.after(batch);
        Element elements[BATCH];
        [ForceUnroll]
        for (uint item = 0; item < BATCH; ++item) {
            elements[item] = IS_WHOLE || from.has(item) ? ingot_input[from.index(item)] : Sum.identity().value;
        }
        [ForceUnroll]
        for (uint item = 0; item < BATCH; ++item) {
            staged[from.place(item)] = elements[item];
        }
    }
}

void write_output<let IS_WHOLE : bool>(Rows rows) {
    [loop]
    for (uint batch = 0; batch < ITEMS; batch += BATCH) {
        const Rows to = rows.after(batch);
        [ForceUnroll]
        for (uint item = 0; item < BATCH; ++item) {
            if (IS_WHOLE || to.has(item)) {
                ingot_output[to.index(item)] = staged[to.place(item)];
            }
        }
    }
}

/// `sum` combines all the elements before the thread's run.
void finish_tile(Rows rows, Run run, Sum sum) {
#if !INGOT_REDUCES
    [loop]
    for (uint batch = 0; batch < ITEMS; batch += BATCH) {
        [ForceUnroll]
        for (uint in_batch = 0; in_batch < BATCH; ++in_batch) {
            const uint item = batch + in_batch;
            const Element before = run.has_boundary(item) ? Sum.identity().value : sum.value;
            sum = run.add(sum, item, staged[run.place + item]);
            staged[run.place + item] = ingot_is_exclusive ? before : sum.value;
        }
    }
    wave_barrier();
    if (rows.is_whole) {
        write_output<true>(rows);
    } else {
        write_output<false>(rows);
    }
#elif INGOT_SEGMENTS
    [loop]
    for (uint item = 0; item < min(run.remaining, ITEMS); ++item) {
        sum = run.add(sum, item, staged[run.place + item]);
        if (run.has_boundary(item + 1)) {
            end_segment(run.first + item, sum);
        }
    }
#endif
}

void scan_tile(uint tile, uint count) {
    const Rows rows = Rows(tile, count);
    if (rows.is_whole) {
        stage_input<true>(rows);
    } else {
        stage_input<false>(rows);
    }
    wave_barrier();
    const Run run = Run(tile, count);
    Sum sum = Sum.identity();
    [loop]
    for (uint batch = 0; batch < ITEMS; batch += BATCH) {
        [ForceUnroll]
        for (uint in_batch = 0; in_batch < BATCH; ++in_batch) {
            sum = run.add(sum, batch + in_batch, staged[run.place + batch + in_batch]);
        }
    }
    Sum total;
    const Sum in_tile = scan_group(sum, total);
    const bool has_one_result = INGOT_REDUCES != 0 && INGOT_SEGMENTS == 0;
    const bool is_last = tile + 1 == tile_count(count);
    const Sum before = sum_before(tile, total, count, !has_one_result || is_last);
    if (has_one_result && is_last && thread() == 0) {
        write_result(0, before.combine(total));
    }
    finish_tile(rows, run, before.combine(in_tile));
}

void scan(uint group) {
    const uint count = element_count();
    for (uint round = 0;; ++round) {
        const uint tile = take_tile(group, round, count);
        if (tile == NONE) {
            return;
        }
        scan_tile(tile, count);
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_scan(uint3 group : SV_GroupID) { ingot_algorithms::scan(group.x); }
