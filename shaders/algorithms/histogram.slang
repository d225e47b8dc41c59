// Counts keys in bins of one width. If the bins fit, each group counts in groupshared memory first.
namespace ingot_algorithms {

static const uint SHARED_BINS = INGOT_SHARED_BINS;

/// The key's type, widened to 32 bits if it has fewer.
typealias Number = ingot_Number;

StructuredBuffer<ingot_Element> ingot_input;
/// Starts as zeros.
RWStructuredBuffer<uint> ingot_output;
uniform uint ingot_bins;
uniform Number ingot_low;
uniform Number ingot_width;

groupshared uint group_counts[SHARED_BINS];

#if INGOT_KEY_IS_FLOAT

Number edge_of(uint bin) { return ingot_low + Number(bin) * ingot_width; }

/// Some devices compare denormals as zeros, so this compares bits.
bool reaches(Number key, uint bin) { return ordered_bits(bits_of(key)) >= ordered_bits(bits_of(edge_of(bin))); }

/// A division is not exact on every device, so it only estimates the bin, and the edges decide.
uint bin_of(Number key) {
    if (!reaches(key, 0) || reaches(key, ingot_bins)) {
        return NONE;
    }
    const uint estimate = min(uint((key - ingot_low) / ingot_width), ingot_bins - 1);
    if (reaches(key, estimate) && !reaches(key, estimate + 1)) {
        return estimate;
    }
    uint first = 0;
    for (uint end = ingot_bins; end - first > 1;) {
        const uint middle = first + (end - first) / 2;
        const bool is_reached = reaches(key, middle);
        first = is_reached ? middle : first;
        end = is_reached ? end : middle;
    }
    return first;
}

#else

uint bin_of(Number key) {
    const Bits distance = Bits(key) - Bits(ingot_low);
    const Bits bin = ingot_width == 1 ? distance : distance / Bits(ingot_width);
    return key >= ingot_low && bin < ingot_bins ? uint(bin) : NONE;
}

#endif

void add_to_bin(ingot_Element element) {
    const uint bin = bin_of(Number(ingot_key(element)));
    if (bin != NONE && ingot_bins <= SHARED_BINS) {
        InterlockedAdd(group_counts[bin], 1u);
    } else if (bin != NONE) {
        InterlockedAdd(ingot_output[bin], 1u);
    }
}

void count_keys(uint group) {
    const uint count = element_count();
    if (group >= divide_up(count, TILE)) {
        return;
    }
    const uint shared_bins = ingot_bins <= SHARED_BINS ? ingot_bins : 0;
    for (uint bin = thread(); bin < shared_bins; bin += THREADS) {
        group_counts[bin] = 0;
    }
    group_barrier();
    for (uint tile = group; tile < divide_up(count, TILE); tile += ingot_groups) {
        const uint last = count - tile * TILE - 1;
        ingot_Element elements[ITEMS];
        [ForceUnroll]
        for (uint item = 0; item < ITEMS; ++item) {
            elements[item] = ingot_input[tile * TILE + min(item * THREADS + thread(), last)];
        }
        [ForceUnroll]
        for (uint item = 0; item < ITEMS; ++item) {
            if (item * THREADS + thread() <= last) {
                add_to_bin(elements[item]);
            }
        }
    }
    group_barrier();
    for (uint bin = thread(); bin < shared_bins; bin += THREADS) {
        if (group_counts[bin] != 0) {
            InterlockedAdd(ingot_output[bin], group_counts[bin]);
        }
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_histogram(uint3 group : SV_GroupID) { ingot_algorithms::count_keys(group.x); }
