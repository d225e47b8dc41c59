// Scans the values of a group's threads. The kernel's file declares their type, the monoid `Sum`, which has
// INGOT_SUM_WORDS words. The order of the operations is fixed, so a sum of floats has the same bits on every run.
namespace ingot_algorithms {

static const uint SUM_WORDS = INGOT_SUM_WORDS;

struct SumWords {
    uint words[SUM_WORDS];
}

groupshared Sum wave_totals[WAVES];

Sum read_sum_below(Sum value, uint distance) {
    SumWords all = reinterpret<SumWords>(value);
    [ForceUnroll]
    for (uint i = 0; i < SUM_WORDS; ++i) {
        all.words[i] = read_lane_below(all.words[i], distance);
    }
    return reinterpret<Sum>(all);
}

/// Takes each wave's total from its last lane, and returns the totals of the waves before this one, combined. Every
/// thread gets the `total`.
Sum scan_waves(Sum wave_total, out Sum total) {
    // The call before may still be reading the totals.
    group_barrier();
    if (lane() == WAVE - 1) {
        wave_totals[wave()] = wave_total;
    }
    group_barrier();
    Sum before = Sum.identity();
    total = wave_totals[0];
    [ForceUnroll]
    for (uint each = 1; each < WAVES; ++each) {
        if (each == wave()) {
            before = total;
        }
        total = total.combine(wave_totals[each]);
    }
    return before;
}

/// Returns the values of the threads before this one, combined. Every thread gets the `total`.
Sum scan_group(Sum value, out Sum total) {
    [ForceUnroll]
    for (uint distance = 1; distance < WAVE; distance *= 2) {
        const Sum joined = read_sum_below(value, distance).combine(value);
        if (lane() >= distance) {
            value = joined;
        }
    }
    const Sum in_wave = read_sum_below(value, 1);
    const Sum before = scan_waves(value, total);
    return lane() == 0 ? before : before.combine(in_wave);
}

}
