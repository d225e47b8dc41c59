// The last step of a pass of a radix sort. A group sorts a tile by the digit in groupshared memory, and then writes the
// tile out, so that keys with the same digit go to neighbouring places. The longer those runs are, the faster the
// writes are. So a tile is as large as groupshared memory allows, and its values use that memory after its keys.
//
// Each wave first counts the digits of its stretch of the tile. A scan of those counts says where the wave's first key
// with each digit goes. The wave then takes its keys a row at a time, and the lanes that have the same digit take the
// next places in the order of the lanes. That makes the sort stable.
#define INGOT_NO_VALUES 0
#define INGOT_GIVEN_VALUES 1
#define INGOT_INDEX_VALUES 2

namespace ingot_algorithms {

typealias Sum = uint;
/// An unsigned integer that can hold a key or a value.
typealias Staged = ingot_Staged;

RWStructuredBuffer<Key> ingot_sorted_keys;
/// A key with the highest rank, which fills up the last tile.
uniform Bits ingot_last_key;

groupshared uint next_places[WAVES * DIGITS];
/// For each digit, a key's index in the output less its place in the sorted tile, plus TILE so that it is not negative.
groupshared uint displacements[DIGITS];
groupshared Staged staged[TILE];

/// A number of BITS bits for each of a thread's items, packed to save registers.
struct Packed<let BITS : uint> {
    static const uint IN_WORD = 32 / BITS;
    uint words[(ITEMS + IN_WORD - 1) / IN_WORD];

    /// The items must be set in order.
    [mutating]
    void set(uint item, uint number) {
        words[item / IN_WORD] = item % IN_WORD == 0 ? number : words[item / IN_WORD] + (number << item % IN_WORD * BITS);
    }
    uint get(uint item) { return words[item / IN_WORD] >> item % IN_WORD * BITS & (1u << BITS) - 1; }
}

/// The lanes of the wave that have this lane's digit.
Lanes lanes_with(uint digit) {
    Lanes peers = ALL_LANES;
#if INGOT_EMULATES_WAVES
    [loop]
#else
    [ForceUnroll]
#endif
    for (uint bit = 0; bit < DIGIT_BITS; ++bit) {
        const bool is_set = (digit & 1u << bit) != 0;
        const Lanes set = ballot(is_set);
        peers &= is_set ? set : ~set;
    }
    return peers;
}

/// Turns the waves' counts into places. `first_index` is where the tile's keys with the thread's digit go.
void place_digits(uint first_index) {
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
        displacements[digit] = first_index + TILE - first_place;
    }
}

uint take_place(uint digit) {
    const Lanes peers = lanes_with(digit);
    const uint place = next_places[wave() * DIGITS + digit] + count_of(peers & lanes_below());
    wave_barrier();
    if (peers >> lane() == 1) {
        next_places[wave() * DIGITS + digit] = place + 1;
    }
    wave_barrier();
    return place;
}

/// The index in the output of what the thread finds at `item * THREADS + thread()` in the sorted tile. The keys that
/// fill up the last tile come after all others, so their indices are past the count.
uint64_t output_index(uint item, uint digit) {
    return uint64_t(displacements[digit] + thread()) + item * THREADS - TILE;
}

void load_keys<let IS_WHOLE : bool>(Rows rows, out Bits keys[ITEMS]) {
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        keys[item] = IS_WHOLE || rows.has(item) ? ingot_keys[rows.index(item)].bits : ingot_last_key;
    }
}

/// Returns the digit of each key that the thread has written.
Packed<8> write_keys<let IS_WHOLE : bool>(uint count) {
    Packed<8> digits = {};
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        const Bits key = Bits(staged[item * THREADS + thread()]);
        digits.set(item, digit_of(key));
        const uint64_t index = output_index(item, digit_of(key));
        if (IS_WHOLE || uint(index) < count) {
            ingot_sorted_keys[index].bits = key;
        }
    }
    return digits;
}

#if INGOT_VALUES == INGOT_NO_VALUES

void write_tile<let IS_WHOLE : bool>(Rows rows, uint count, Packed<16> places) {
    group_barrier();
    write_keys<IS_WHOLE>(count);
}

#else

StructuredBuffer<ingot_Element> ingot_values;
RWStructuredBuffer<ingot_Element> ingot_sorted_values;

void write_tile<let IS_WHOLE : bool>(Rows rows, uint count, Packed<16> places) {
    // The values arrive while the keys are written.
    Staged values[ITEMS];
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
#if INGOT_VALUES == INGOT_INDEX_VALUES
        values[item] = uint(rows.index(item));
#else
        values[item] = IS_WHOLE || rows.has(item) ? reinterpret<ingot_Word>(ingot_values[rows.index(item)]) : 0;
#endif
    }
    group_barrier();
    const Packed<8> digits = write_keys<IS_WHOLE>(count);
    group_barrier();
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        staged[places.get(item)] = values[item];
    }
    group_barrier();
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        const uint64_t index = output_index(item, digits.get(item));
        if (IS_WHOLE || uint(index) < count) {
            ingot_sorted_values[index] = reinterpret<ingot_Element>(ingot_Word(staged[item * THREADS + thread()]));
        }
    }
}

#endif

void scatter_tile(uint tile, uint count) {
    const uint own_digit = min(thread(), DIGITS - 1);
    const uint in_all_tiles = ingot_digit_counts[count_index(own_digit, ingot_most_tiles)];
    const uint in_earlier_tiles = ingot_digit_counts[count_index(own_digit, tile)];
    const Rows rows = Rows(tile, count);
    Bits keys[ITEMS];
    if (rows.is_whole) {
        load_keys<true>(rows, keys);
    } else {
        load_keys<false>(rows, keys);
    }
    [ForceUnroll]
    for (uint digit = 0; digit < DIGITS; digit += WAVE) {
        next_places[wave() * DIGITS + digit + lane()] = 0;
    }
    Sum total;
    const uint first_index = scan_group(in_all_tiles, total) + in_earlier_tiles;
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        InterlockedAdd(next_places[wave() * DIGITS + digit_of(keys[item])], 1u);
    }
    group_barrier();
    place_digits(first_index);
    group_barrier();
    Packed<16> places = {};
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        const uint place = take_place(digit_of(keys[item]));
        places.set(item, place);
        staged[place] = keys[item];
    }
    if (rows.is_whole) {
        write_tile<true>(rows, count, places);
    } else {
        write_tile<false>(rows, count, places);
    }
}

void scatter(uint group) {
    const uint count = element_count();
    [loop]
    for (uint tile = group; tile < divide_up(count, TILE); tile += ingot_groups) {
        scatter_tile(tile, count);
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_scatter(uint3 group : SV_GroupID) { ingot_algorithms::scatter(group.x); }
