import ingot;

#ifndef LG_LANES
#define LG_LANES 6
#endif
#ifndef SPARE_LANES
#define SPARE_LANES 0
#endif
static const int LANES = 1 << LG_LANES;

/// The map x -> scale * x + shift. Composing two depends on their order.
struct Affine : IMonoid {
    uint scale;
    uint shift;

    static Affine identity() { return { 1, 0 }; }
    Affine combine(Affine other) { return { scale * other.scale, shift * other.scale + other.shift }; }
}

struct FromWord : IScannable<Affine> {
    static Affine map(uint raw) { return { raw | 1, raw >> 3 }; }
}

struct Outcome {
    Affine reduced;
    Affine scanned;
    Affine mapped;
    Affine mirrored;
    Affine first;
    Affine last;
    uint suffix_sum;
    uint prefix_sum;
    uint owner;
}

groupshared Affine maps[LANES];
groupshared Affine slot[1];
groupshared uint sums[LANES];

// No call is separated from the next by a barrier of the caller's.
[ingot_compute]
[numthreads(LANES + SPARE_LANES, 1, 1)]
void collectives(BufRO<uint> words, Scattered<Outcome> outcomes, ThreadId id, GroupThreadId lane) {
    const uint word = words[id.x];
    const Affine value = Affine.identity().combine(FromWord.map(word));
    Outcome outcome;
    outcome.reduced = workgroup_reduce<Affine, LANES>(value, lane.x, maps);
    outcome.mapped = mapped_workgroup_reduce<Affine, FromWord, LANES>(~word, lane.x, maps);
    outcome.scanned = workgroup_inclusive_scan<Affine, LANES>(value, lane.x, maps);
    outcome.mirrored = maps[LANES - 1 - lane.x % LANES];
    outcome.first = workgroup_broadcast<Affine>(value, lane.x, slot);
    outcome.last = workgroup_broadcast(outcome.mirrored, lane.x, slot);
    outcome.suffix_sum = workgroup_reduce(word + uint.identity(), lane.x, sums);
    outcome.prefix_sum = workgroup_inclusive_scan<uint, LANES>(word % 3, lane.x, sums);
    outcome.owner = workgroup_upper_bound<LG_LANES>(lane.x + lane.x / 4, sums);
    outcomes[id.x] = outcome;
}
