// Keeps some elements, in order: those that a flag or a predicate chooses, or the first of each run of equal keys.
//
// Each wave packs what it keeps of its stretch of a tile into groupshared memory, by a ballot for each row. The other
// elements fill the wave's part of that memory from its end, which takes no branch, and which a partition needs. Once
// the group knows how many elements are kept before the tile, each wave copies its part out. With INGOT_STAGES_INDICES,
// that memory holds only the indices of the elements.
#define INGOT_BY_FLAGS 0
#define INGOT_BY_PREDICATE 1
#define INGOT_BY_RUNS 2

namespace ingot_algorithms {

typealias Element = ingot_Element;
typealias Sum = uint;

static const uint STRETCH = WAVE * ITEMS;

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

bool is_kept(uint index, Element element) {
    const ingot_Flag flag = ingot_flags[index];
    return flag.units[0] != 0 | flag.units[flag.units.getCount() - 1] != 0;
}
#elif INGOT_CHOICE == INGOT_BY_PREDICATE
bool is_kept(uint index, Element element) { return ingot_predicate(element); }
#else
bool is_kept(uint index, Element element) {
    const Element before = ingot_input[index - uint(index != 0)];
    return index == 0 | ordered_bits(bits_of(ingot_key(before))) != ordered_bits(bits_of(ingot_key(element)));
}
#endif

#if INGOT_STAGES_INDICES
groupshared uint staged[TILE];

void stage(uint place, uint index, Element element) { staged[wave() * STRETCH + place] = index; }

void write_staged(uint place, uint destination) {
    const uint index = staged[wave() * STRETCH + place];
    ingot_output[destination] = ingot_input[index];
#if INGOT_OFFSETS
    ingot_offsets[destination] = index;
#endif
}
#else
groupshared Element staged[TILE];

void stage(uint place, uint index, Element element) { staged[wave() * STRETCH + place] = element; }
void write_staged(uint place, uint destination) { ingot_output[destination] = staged[wave() * STRETCH + place]; }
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

/// Returns how many elements the wave keeps.
uint stage_stretch<let IS_WHOLE : bool>(Rows rows) {
    uint kept = 0;
    [loop]
    for (uint batch = 0; batch < ITEMS; batch += BATCH) {
        const Rows from = rows.after(batch);
        Element elements[BATCH];
        bool keeps[BATCH];
        [ForceUnroll]
        for (uint item = 0; item < BATCH; ++item) {
            // The bounds checks of the user's code are cheaper with an index of 32 bits.
            const uint index = IS_WHOLE || from.has(item) ? uint(from.first_index) + item * WAVE : 0;
            elements[item] = ingot_input[index];
            keeps[item] = is_kept(index, elements[item]) & (IS_WHOLE || from.has(item));
        }
        [ForceUnroll]
        for (uint item = 0; item < BATCH; ++item) {
            const Lanes keepers = ballot(keeps[item]);
            const uint kept_before = kept + count_of(keepers & lanes_below());
            kept += count_of(keepers);
            const uint others_before = (batch + item) * WAVE + lane() - kept_before;
            stage(keeps[item] ? kept_before : STRETCH - 1 - others_before, uint(from.index(item)), elements[item]);
        }
    }
    return kept;
}

/// `kept_before` counts the elements that are kept before the wave's stretch.
void write_stretch(uint tile, uint count, uint kept, uint kept_before) {
    // The first round is short, so that the other rounds write whole lines of the cache.
    const uint in_first_round = min((0 - kept_before) % WAVE, kept);
    if (lane() < in_first_round) {
        write_staged(lane(), kept_before + lane());
    }
    for (uint place = in_first_round + lane(); place < kept; place += WAVE) {
        write_staged(place, kept_before + place);
    }
#if INGOT_PARTITIONS
    const uint start = min(tile * TILE + wave() * STRETCH, count);
    const uint first = min(ingot_output_count.Load(ingot_output_count_offset) + start - kept_before, count);
    for (uint other = lane(); other < min(min(count - start, STRETCH) - kept, count - first); other += WAVE) {
        write_staged(STRETCH - 1 - other, first + other);
    }
#endif
}

void select_in_tile(uint tile, uint count) {
    const Rows rows = Rows(tile, count);
    const uint kept = rows.is_whole ? stage_stretch<true>(rows) : count != 0 ? stage_stretch<false>(rows) : 0;
    Sum total;
    const uint before_wave = scan_waves(kept, total);
    const bool is_last = tile + 1 == tile_count(count);
    const uint before = sum_before(tile, total, count, !ingot_only_counts || is_last);
    if (is_last && thread() == 0 && (INGOT_PARTITIONS == 0 || ingot_only_counts)) {
        ingot_output_count.Store(ingot_output_count_offset, before + total);
#if INGOT_OFFSETS
        ingot_offsets[before + total] = count;
#endif
    }
    if (!ingot_only_counts) {
        write_stretch(tile, count, kept, before + before_wave);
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
