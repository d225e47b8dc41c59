// The last step of a pass of a radix sort. A group sorts each tile by the digit in groupshared memory, and then writes
// the tile out, so that keys with the same digit go to neighbouring places.
//
// Each wave first counts the digits of its stretch of the tile. A scan of those counts says where the wave's first key
// with each digit goes. The wave then takes its keys a row at a time, and the lanes that have the same digit take the
// next places in the order of the lanes. That makes the sort stable.
namespace ingot_algorithms {

typealias Sum = uint;

RWStructuredBuffer<Key> ingot_sorted_keys;
/// A key with the highest rank, which fills up the last tile.
uniform Bits ingot_last_key;

groupshared uint next_places[WAVES * DIGITS];
/// For each digit, a key's index in the output less its place in the sorted tile, plus TILE so that it is not negative.
groupshared uint displacements[DIGITS];
groupshared Bits staged_keys[TILE];

#if INGOT_HAS_VALUES
typealias Payload = ingot_Element;

StructuredBuffer<Payload> ingot_values;
RWStructuredBuffer<Payload> ingot_sorted_values;

#if !INGOT_X_REUSE
groupshared Payload staged_values[TILE];
#endif
#else
struct Payload {}
#endif

struct Items {
    Bits keys[ITEMS];
    Payload values[ITEMS];
}

Items load_items<let IS_WHOLE : bool>(Rows rows) {
    Items items;
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        const bool exists = IS_WHOLE || rows.has(item);
        items.keys[item] = exists ? ingot_keys[rows.index(item)].bits : ingot_last_key;
    }
#if INGOT_HAS_VALUES
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        items.values[item] = {};
#if INGOT_HAS_VALUES == 2
        items.values[item].units[0] = uint(rows.index(item));
#else
        if (IS_WHOLE || rows.has(item)) {
            items.values[item] = ingot_values[rows.index(item)];
        }
#endif
    }
#endif
    return items;
}

#if INGOT_X_OR
groupshared uint peer_lanes[WAVES * DIGITS];
#endif

/// The lanes of the wave that have this lane's digit.
Lanes lanes_with(uint digit) {
    Lanes peers = ALL_LANES;
#if INGOT_X_BALLOT == 3
    uint low = ~0u, high = ~0u;
    [ForceUnroll]
    for (uint bit = 0; bit < 4; ++bit) {
        const uint flip = (lane() >> bit & 1) - 1;
        low &= ballot((digit & 1u << bit) != 0) ^ flip;
        high &= ballot((digit & 16u << bit) != 0) ^ flip;
    }
    return WaveReadLaneAt(low, digit & 31) & WaveReadLaneAt(high, digit >> 4);
#endif
#if INGOT_EMULATES_WAVES
    [loop]
#else
    [ForceUnroll]
#endif
    for (uint bit = 0; bit < DIGIT_BITS; ++bit) {
        const bool is_set = (digit & 1u << bit) != 0;
#if INGOT_X_BALLOT == 2
        const int sign = int(digit << 31 - bit) >> 31;
        peers &= ~(ballot(sign != 0) ^ uint(sign));
#elif INGOT_X_BALLOT == 1
        peers &= ballot(is_set) ^ (is_set ? 0 : ~0u);
#else
        const Lanes set = ballot(is_set);
        peers &= is_set ? set : ~set;
#endif
    }
    return peers;
}

/// Turns the waves' counts into places. `next_index` is where the thread's digit goes on in the output.
void place_digits(inout uint next_index) {
    const uint digit = min(thread(), DIGITS - 1);
    uint before_wave[WAVES];
    uint in_tile = 0;
    [ForceUnroll]
    for (uint each = 0; each < WAVES; ++each) {
        before_wave[each] = in_tile;
        in_tile += next_places[each * DIGITS + digit];
    }
    Sum total;
    const uint first_place = scan_group(in_tile, total);
    if (thread() < DIGITS) {
        [ForceUnroll]
        for (uint each = 0; each < WAVES; ++each) {
            next_places[each * DIGITS + digit] = first_place + before_wave[each];
        }
        displacements[digit] = next_index + TILE - first_place;
    }
    next_index += in_tile;
}

uint take_place(uint digit, uint item) {
    const uint cell = wave() * DIGITS + digit;
#if INGOT_X_OR
    const bool by_or = item % 4 < INGOT_X_OR;
    Lanes peers;
    if (by_or) {
        InterlockedOr(peer_lanes[cell], 1u << lane());
        wave_barrier();
        peers = peer_lanes[cell];
    } else {
        peers = lanes_with(digit);
    }
#else
    const Lanes peers = lanes_with(digit);
#endif
    const uint place = next_places[cell] + count_of(peers & lanes_below());
    wave_barrier();
    if (peers >> lane() == 1) {
        next_places[cell] = place + 1;
#if INGOT_X_OR
        if (by_or) peer_lanes[cell] = 0;
#endif
    }
    wave_barrier();
    return place;
}

void write_tile<let IS_WHOLE : bool>(uint count, Items items, uint places[ITEMS]) {
    uint64_t indices[ITEMS];
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        const uint place = item * THREADS + thread();
        const Bits key = staged_keys[place];
        const uint64_t index = uint64_t(displacements[digit_of(key)] + thread()) + item * THREADS - TILE;
        indices[item] = index;
        // The keys that fill up the last tile come after all others, so their indices are past the count.
        if (IS_WHOLE || uint(index) < count) {
            ingot_sorted_keys[index].bits = key;
#if INGOT_HAS_VALUES && !INGOT_X_REUSE
            ingot_sorted_values[index] = staged_values[place];
#endif
        }
    }
#if INGOT_HAS_VALUES && INGOT_X_REUSE
    group_barrier();
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        staged_keys[places[item]] = items.values[item].units[0];
    }
    group_barrier();
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        if (IS_WHOLE || uint(indices[item]) < count) {
            ingot_sorted_values[indices[item]].units[0] = staged_keys[item * THREADS + thread()];
        }
    }
#endif
}

void scatter_tile(uint tile, uint count, inout uint next_index) {
    const Rows rows = Rows(tile, count);
    const Items items = rows.is_whole ? load_items<true>(rows) : load_items<false>(rows);
    [ForceUnroll]
    for (uint digit = 0; digit < DIGITS; digit += WAVE) {
        next_places[wave() * DIGITS + digit + lane()] = 0;
#if INGOT_X_OR
        peer_lanes[wave() * DIGITS + digit + lane()] = 0;
#endif
    }
    wave_barrier();
    uint places[ITEMS];
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
#if INGOT_X_LATE
        places[item] = take_place(digit_of(items.keys[item]), item);
#else
        InterlockedAdd(next_places[wave() * DIGITS + digit_of(items.keys[item])], 1u);
#endif
    }
    group_barrier();
    place_digits(next_index);
    group_barrier();
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
#if INGOT_X_LATE
        places[item] += next_places[wave() * DIGITS + digit_of(items.keys[item])];
#else
        places[item] = take_place(digit_of(items.keys[item]), item);
#endif
        staged_keys[places[item]] = items.keys[item];
#if INGOT_HAS_VALUES && !INGOT_X_REUSE
        staged_values[places[item]] = items.values[item];
#endif
    }
    group_barrier();
    if (rows.is_whole) {
        write_tile<true>(count, items, places);
    } else {
        write_tile<false>(count, items, places);
    }
}

void scatter(uint span) {
    const uint count = element_count();
    const Spans spans = Spans(count);
    if (spans.first_tile(span) == spans.tiles) {
        return;
    }
    const uint digit = min(thread(), DIGITS - 1);
    const uint in_earlier_spans = ingot_digit_counts[count_index(digit, span)];
    Sum total;
    uint next_index = scan_group(ingot_digit_counts[count_index(digit, ingot_span_capacity)], total) + in_earlier_spans;
    [loop]
    for (uint tile = spans.first_tile(span); tile < spans.first_tile(span + 1); ++tile) {
        scatter_tile(tile, count, next_index);
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_scatter(uint3 group : SV_GroupID) { ingot_algorithms::scatter(group.x); }
