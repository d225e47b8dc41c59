// A pass of a radix sort orders the keys by one digit, in three dispatches. No group waits for another group.
//
// 1. Each group counts the digits in its span of tiles.
// 2. Those counts are scanned along the groups, for each digit.
// 3. Each group moves the keys of its span to their places, as sort_scatter.slang describes.
//
// This file has the first two.
namespace ingot_algorithms {

static const uint DIGIT_BITS = INGOT_DIGIT_BITS;
static const uint DIGITS = 1u << DIGIT_BITS;
static const uint MOST_SPANS = INGOT_MOST_SPANS;

struct Key {
    Bits bits;
}

StructuredBuffer<Key> ingot_keys;
uniform uint ingot_digit_shift;
uniform uint ingot_digit_mask;
/// `ingot_inverted_bits`, shifted as the digit is, which saves an operation for each key.
uniform uint ingot_inverted_digit_bits;

/// For each four digits, `ingot_span_capacity` spans' counts of those digits, and then their totals.
RWStructuredBuffer<uint> ingot_digit_counts;
/// The same memory, four counts at a time.
RWStructuredBuffer<uint4> ingot_count_quads;
uniform uint ingot_span_capacity;

uint digit_of(Bits bits) { return (uint(ordered_bits(bits) >> ingot_digit_shift) ^ ingot_inverted_digit_bits) & ingot_digit_mask; }

uint count_index(uint digit, uint span) { return (digit / 4 * (ingot_span_capacity + 1) + span) * 4 + digit % 4; }

/// The spans are as short as the number of groups allows, so the work follows the count.
struct Spans {
    uint tiles;
    uint tiles_each;

    __init(uint count) {
        tiles = divide_up(count, TILE);
        tiles_each = tiles <= ingot_span_capacity ? 1 : divide_up(tiles, ingot_span_capacity);
    }

    uint first_tile(uint span) { return min(span * tiles_each, tiles); }
}

#if INGOT_STEP == 1

groupshared uint span_counts[DIGITS];

void count_digits(uint group) {
    const uint count = element_count();
    const Spans spans = Spans(count);
    if (spans.first_tile(group) == spans.tiles) {
        return;
    }
    // The pass before ended with the last keys, and the scatter starts with the first, so both may be in the cache.
    const uint span = divide_up(spans.tiles, spans.tiles_each) - 1 - group;
    if (thread() < DIGITS) {
        span_counts[thread()] = 0;
    }
    group_barrier();
    for (uint tile = spans.first_tile(span); tile < spans.first_tile(span + 1); ++tile) {
        const uint64_t first = uint64_t(tile * TILE) + thread();
        if (count - tile * TILE >= TILE) {
            Bits loaded[ITEMS];
            [ForceUnroll]
            for (uint item = 0; item < ITEMS; ++item) {
                loaded[item] = ingot_keys[first + item * THREADS].bits;
            }
            [ForceUnroll]
            for (uint item = 0; item < ITEMS; ++item) {
                InterlockedAdd(span_counts[digit_of(loaded[item])], 1u);
            }
        } else {
            for (uint64_t index = first; index < count; index += THREADS) {
                InterlockedAdd(span_counts[digit_of(ingot_keys[index].bits)], 1u);
            }
        }
    }
    group_barrier();
    if (thread() < DIGITS) {
        ingot_digit_counts[count_index(thread(), span)] = span_counts[thread()];
    }
}

#elif INGOT_STEP == 2

struct Sum : IMonoid {
    uint4 counts;

    static Sum identity() { return { uint4(0) }; }
    Sum combine(Sum later) { return { counts + later.counts }; }
}

/// Each group has four digits, and each thread a run of neighbouring spans.
void scan_digit_counts(uint group) {
    static const uint LONGEST_RUN = (MOST_SPANS + THREADS - 1) / THREADS;
    const Spans spans = Spans(element_count());
    const uint used = divide_up(spans.tiles, spans.tiles_each);
    const uint run = divide_up(used, THREADS);
    const uint first = min(thread() * run, used);
    const uint length = min(run, used - first);
    const uint64_t row = group * (ingot_span_capacity + 1);
    uint4 counts[LONGEST_RUN];
    Sum sum = Sum.identity();
    [ForceUnroll]
    for (uint i = 0; i < LONGEST_RUN; ++i) {
        counts[i] = i < length ? ingot_count_quads[row + first + i] : 0;
    }
    [ForceUnroll]
    for (uint i = 0; i < LONGEST_RUN; ++i) {
        sum.counts += counts[i];
    }
    Sum total;
    uint4 before = scan_group(sum, total).counts;
    [ForceUnroll]
    for (uint i = 0; i < LONGEST_RUN; ++i) {
        if (i < length) {
            ingot_count_quads[row + first + i] = before;
        }
        before += counts[i];
    }
    if (thread() == 0) {
        ingot_count_quads[row + ingot_span_capacity] = total.counts;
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
