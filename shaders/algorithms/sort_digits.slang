// A pass of a radix sort orders the keys by one digit, in three dispatches. No group waits for another group.
//
// 1. The digits of each tile are counted.
// 2. Those counts are scanned along the tiles, for each digit.
// 3. The keys of each tile move to their places, as sort_scatter.slang describes.
//
// This file has the first two steps.
namespace ingot_algorithms {

static const uint DIGIT_BITS = INGOT_DIGIT_BITS;
static const uint DIGITS = 1u << DIGIT_BITS;

struct Key {
    Bits bits;
}

StructuredBuffer<Key> ingot_keys;
uniform uint ingot_digit_shift;
uniform uint ingot_digit_mask;
/// `ingot_inverted_bits`, shifted as the digit is, which saves an operation for each key.
uniform uint ingot_inverted_digit_bits;

/// Has a row for every four digits: each tile's counts of those digits, and at `ingot_most_tiles` their totals.
RWStructuredBuffer<uint> ingot_digit_counts;
/// The same memory, four counts at a time.
RWStructuredBuffer<uint4> ingot_count_quads;
uniform uint ingot_most_tiles;

uint digit_at(Bits bits, uint shift) {
    return (uint(ordered_bits(bits) >> shift) ^ ingot_inverted_digit_bits) & ingot_digit_mask;
}
uint digit_of(Bits bits) { return digit_at(bits, ingot_digit_shift); }

uint row_start(uint row) { return row * (ingot_most_tiles + 1); }
uint64_t count_index(uint digit, uint tile) { return uint64_t(row_start(digit / 4) + tile) * 4 + digit % 4; }

#if INGOT_STEP == 1

groupshared uint tile_counts[DIGITS];

void count_tile(uint tile, uint count) {
    const uint64_t first = uint64_t(tile * TILE) + thread();
    if (count - tile * TILE >= TILE) {
        Bits loaded[ITEMS];
        [ForceUnroll]
        for (uint item = 0; item < ITEMS; ++item) {
            loaded[item] = ingot_keys[first + item * THREADS].bits;
        }
        [ForceUnroll]
        for (uint item = 0; item < ITEMS; ++item) {
            InterlockedAdd(tile_counts[digit_of(loaded[item])], 1u);
        }
    } else {
        for (uint64_t index = first; index < count; index += THREADS) {
            InterlockedAdd(tile_counts[digit_of(ingot_keys[index].bits)], 1u);
        }
    }
}

void count_digits(uint group) {
    const uint count = element_count();
    const uint tiles = divide_up(count, TILE);
    [loop]
    for (uint done = group; done < tiles; done += ingot_groups) {
        // The scatter then starts with the keys that were read last, which may still be in the cache.
        const uint tile = tiles - 1 - done;
        if (thread() < DIGITS) {
            tile_counts[thread()] = 0;
        }
        group_barrier();
        count_tile(tile, count);
        group_barrier();
        if (thread() < DIGITS) {
            ingot_digit_counts[count_index(thread(), tile)] = tile_counts[thread()];
        }
    }
}

#elif INGOT_STEP == 2

/// The size of the other steps' tiles.
uniform uint ingot_tile_keys;

struct Sum : IMonoid {
    uint4 counts;

    static Sum identity() { return { uint4(0) }; }
    Sum combine(Sum later) { return { counts + later.counts }; }
}

/// Each group has one row. It takes TILE entries at a time, and each thread takes neighbouring entries.
void scan_digit_counts(uint row) {
    const uint tiles = divide_up(element_count(), ingot_tile_keys);
    uint4 carried = 0;
    [loop]
    for (uint start = 0; start < tiles; start += TILE) {
        const uint first = start + thread() * ITEMS;
        uint4 counts[ITEMS];
        [ForceUnroll]
        for (uint item = 0; item < ITEMS; ++item) {
            counts[item] = ingot_count_quads[row_start(row) + min(first + item, tiles - 1)];
        }
        Sum sum = Sum.identity();
        [ForceUnroll]
        for (uint item = 0; item < ITEMS; ++item) {
            sum.counts += first + item < tiles ? counts[item] : 0;
        }
        Sum total;
        uint4 before = carried + scan_group(sum, total).counts;
        carried += total.counts;
        [ForceUnroll]
        for (uint item = 0; item < ITEMS; ++item) {
            if (first + item < tiles) {
                ingot_count_quads[row_start(row) + first + item] = before;
            }
            before += counts[item];
        }
    }
    if (thread() == 0) {
        ingot_count_quads[row_start(row) + ingot_most_tiles] = carried;
    }
}

#endif

}

#if INGOT_STEP == 1
[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_count_digits(uint3 group : SV_GroupID) { ingot_algorithms::count_digits(group.x); }
#elif INGOT_STEP == 2
[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_scan_digit_counts(uint3 group : SV_GroupID) { ingot_algorithms::scan_digit_counts(group.x); }
#endif
