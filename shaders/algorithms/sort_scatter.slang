// The last step of a pass of a radix sort. A group sorts a tile by the digit in groupshared memory, so that the keys
// with one digit form a run, and then writes the runs out. The longer the runs are, the faster the writes are. So a
// tile is as large as groupshared memory allows, and its values use that memory after its keys.
//
// Each wave first counts the digits of its stretch of the tile. A scan of those counts says where the wave's first key
// with each digit goes. The wave then takes its keys a row at a time, and the lanes that have the same digit take the
// next places in the order of the lanes. That makes the sort stable.
namespace ingot_algorithms {

typealias Sum = uint;

/// A key with the highest rank, which fills up the last tile. Those keys then come after all others, so their indices
/// in the output are past the count.
uniform Bits ingot_last_key;
/// Equals `ingot_digit_shift`. The compiler cannot know that, so it keeps no register for each key's digit.
uniform uint ingot_same_digit_shift;

groupshared uint next_places[WAVES * DIGITS];

/// A group has a thread for each digit, and can have more.
uint own_digit() { return min(thread(), DIGITS - 1); }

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
void place_digits(uint first_index, uint count, bool is_whole) {
    const uint digit = own_digit();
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
        // The limit keeps a whole tile inside the output, even if the keys have changed since they were counted.
        note_run(digit, is_whole ? min(first_index, count - in_tile) : first_index, first_place, in_tile);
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

void load_keys<let IS_WHOLE : bool>(Rows rows, out Bits keys[ITEMS]) {
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        keys[item] = IS_WHOLE || rows.has(item) ? ingot_keys[rows.index(item)].bits : ingot_last_key;
    }
}

/// The place of each of a thread's keys in the sorted tile. Two places share a register.
struct Places {
    uint pairs[(ITEMS + 1) / 2];

    /// The items must be set in order.
    [mutating]
    void set(uint item, uint place) { pairs[item / 2] = item % 2 == 0 ? place : pairs[item / 2] + (place << 16); }
    uint get(uint item) { return pairs[item / 2] >> item % 2 * 16 & 0xffff; }
}

void write_tile<let IS_WHOLE : bool>(Rows rows, uint count, Places places) {
#if INGOT_VALUES != INGOT_NO_VALUES
    // The values arrive while the keys are written.
    Staged values[ITEMS];
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        values[item] = IS_WHOLE || rows.has(item) ? read_value(rows.index(item)) : 0;
    }
#endif
    Writer<IS_WHOLE> writer = {};
    group_barrier();
    writer.write<false>(count);
#if INGOT_VALUES != INGOT_NO_VALUES
    group_barrier();
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        staged[places.get(item)] = values[item];
    }
    group_barrier();
    writer.write<true>(count);
#endif
}

/// `with_lower_digits` counts the keys of all tiles whose digit is below the thread's own digit.
void scatter_tile(uint tile, uint count, uint with_lower_digits) {
    const uint in_earlier_tiles = ingot_digit_counts[count_index(own_digit(), tile)];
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
    wave_barrier();
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        InterlockedAdd(next_places[wave() * DIGITS + digit_of(keys[item])], 1u);
    }
    group_barrier();
    place_digits(with_lower_digits + in_earlier_tiles, count, rows.is_whole);
    group_barrier();
    Places places = {};
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        const uint place = take_place(digit_at(keys[item], ingot_same_digit_shift));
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
    if (group >= divide_up(count, TILE)) {
        return;
    }
    Sum total;
    const uint with_lower_digits = scan_group(ingot_digit_counts[count_index(own_digit(), ingot_most_tiles)], total);
    [loop]
    for (uint tile = group; tile < divide_up(count, TILE); tile += ingot_groups) {
        scatter_tile(tile, count, with_lower_digits);
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_scatter(uint3 group : SV_GroupID) { ingot_algorithms::scatter(group.x); }
