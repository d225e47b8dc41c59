// Keeps some elements, in order: those that a flag or a predicate chooses, or the first of each run of equal keys.
// The elements stay in registers. A ballot over each row of a wave gives the places of that row's elements.
#define INGOT_BY_FLAGS 0
#define INGOT_BY_PREDICATE 1
#define INGOT_BY_RUNS 2

namespace ingot_algorithms {

typealias Element = ingot_Element;
typealias Sum = uint;

StructuredBuffer<Element> ingot_input;
RWStructuredBuffer<Element> ingot_output;
/// Gets the index of each element that is kept, and then the count of the input.
RWStructuredBuffer<uint> ingot_offsets;
RWByteAddressBuffer ingot_output_count;
uniform uint ingot_output_count_offset;
/// A partition takes two dispatches, because the other elements start after all those that are kept.
uniform bool ingot_only_counts;

#if INGOT_CHOICE == INGOT_BY_FLAGS
StructuredBuffer<ingot_Flag> ingot_flags;
bool is_kept(uint64_t index, Element element) {
    const ingot_Flag flag = ingot_flags[index];
    return flag.units[0] != 0 | flag.units[flag.units.getCount() - 1] != 0;
}
#elif INGOT_CHOICE == INGOT_BY_PREDICATE
bool is_kept(uint64_t index, Element element) { return ingot_predicate(element); }
#else
bool is_kept(uint64_t index, Element element) {
    const Element before = ingot_input[index - uint64_t(index != 0)];
    return index == 0 | ordered_bits(bits_of(ingot_key(before))) != ordered_bits(bits_of(ingot_key(element)));
}
#endif

Sum total_of_tile(uint tile, uint count) {
    uint kept = 0;
    [loop]
    for (uint place = thread(); place < min(count - tile * TILE, TILE); place += THREADS) {
        kept += uint(is_kept(tile * TILE + place, ingot_input[tile * TILE + place]));
    }
    Sum total;
    scan_group(kept, total);
    return total;
}

/// Returns a bit for each of the thread's elements, which says whether the element is kept.
uint load_rows<let IS_WHOLE : bool>(Rows rows, inout Element elements[ITEMS]) {
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        if (IS_WHOLE || rows.has(item)) {
            elements[item] = ingot_input[rows.index(item)];
        }
    }
    uint kept = 0;
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        if (IS_WHOLE || rows.has(item)) {
            kept |= is_kept(rows.index(item), elements[item]) ? 1u << item : 0;
        }
    }
    return kept;
}

/// `next` is the number of elements that are kept before the wave's stretch of the tile.
void store_rows(Rows rows, uint count, Element elements[ITEMS], uint kept, uint next) {
#if INGOT_PARTITIONS
    const uint all_kept = ingot_output_count.Load(ingot_output_count_offset);
#endif
    [ForceUnroll]
    for (uint item = 0; item < ITEMS; ++item) {
        const bool keeps = (kept >> item & 1) != 0;
        const Lanes keepers = ballot(keeps);
        const uint kept_before = next + count_of(keepers & lanes_below());
        next += count_of(keepers);
#if INGOT_PARTITIONS
        const uint destination = keeps ? kept_before : all_kept + (uint(rows.index(item)) - kept_before);
        if (rows.has(item) && destination < count) {
            ingot_output[destination] = elements[item];
        }
#else
        if (keeps) {
            ingot_output[kept_before] = elements[item];
#if INGOT_OFFSETS
            ingot_offsets[kept_before] = uint(rows.index(item));
#endif
        }
#endif
    }
}

void select_in_tile(uint tile, uint count) {
    Element elements[ITEMS];
    const Rows rows = Rows(tile, count);
    const uint kept = rows.is_whole ? load_rows<true>(rows, elements) : load_rows<false>(rows, elements);
    Sum total;
    const uint before_wave = read_lane(scan_group(countbits(kept), total), 0);
    const bool is_last = tile + 1 == tile_count(count);
    const uint before = sum_before(tile, total, count, !ingot_only_counts || is_last);
    if (is_last && thread() == 0 && (INGOT_PARTITIONS == 0 || ingot_only_counts)) {
        ingot_output_count.Store(ingot_output_count_offset, before + total);
#if INGOT_OFFSETS
        ingot_offsets[before + total] = count;
#endif
    }
    if (!ingot_only_counts) {
        store_rows(rows, count, elements, kept, before + before_wave);
    }
}

void select_elements(uint group) {
    const uint count = element_count();
    for (uint round = 0;; ++round) {
        const uint tile = take_tile(group, round, count);
        if (tile == NONE) {
            return;
        }
        select_in_tile(tile, count);
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_select(uint3 group : SV_GroupID) { ingot_algorithms::select_elements(group.x); }
