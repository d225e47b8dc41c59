// Lets a kernel scan in one pass: each group learns the sum of all the tiles before its own from the other groups.
//
// The groups publish sums in a tree. An entry of level 0 is the total of one tile. An entry of a higher level is the
// total of RADIX entries of the level below, and the group with the last tile under the entry publishes it. The sum
// before a tile then takes fewer than RADIX entries from each level, and one thread reads each of them. No entry waits
// for an entry of its own level, and each entry has one possible value, so the result does not depend on timing.
//
// Nothing relies on another group making progress. A thread polls its entry `ingot_patience` times at most. If the
// entry is still missing, the group computes the entry itself, from the level below or from the input.
//
// The kernel's file declares `Sum`, and `Sum total_of_tile(uint tile, uint count)`. That function must give the same
// bits that the tile's own group gives to `sum_before`, and must leave the groupshared memory of the kernel alone.
namespace ingot_algorithms {

static const uint RADIX_BITS = INGOT_RADIX_BITS;
static const uint RADIX = 1u << RADIX_BITS;
static const uint LEVELS = INGOT_LEVELS;
/// Every group polls the levels above 0, so they have copies, which spread the polls over the cache.
static const uint COPIES = RADIX / 4;

/// Each word of an entry holds half a word of the sum and this bit. So the words need no order among themselves.
static const uint READY = 0x10000;
static const uint ENTRY_WORDS = 2 * SUM_WORDS;
static const uint TICKET_WORDS = INGOT_TICKET_WORDS;

/// Starts as zeros. It holds the counters of tickets, and then at most two entries for each tile.
RWStructuredBuffer<Interlocked<uint>> ingot_tree;
uniform uint ingot_patience;
/// The counter that this dispatch takes its tickets from.
uniform uint ingot_ticket_counter;
uniform uint ingot_most_tiles_each;
/// Whether the device is expected to start groups in the order of their numbers. Only speed depends on it.
uniform bool ingot_starts_in_order;
/// Takes the last tile first, so that nothing that a group needs has been published.
uniform bool ingot_is_reversed;

groupshared uint shared_ticket;
groupshared uint first_missing_thread;

/// An empty input has one tile, whose group writes the results.
uint tile_count(uint count) { return max(divide_up(count, TILE), 1); }

/// The tile that the group works on after `round` other tiles, or NONE.
uint take_tile(uint group, uint round, uint count) {
    const uint tiles = tile_count(count);
    if (group >= tiles || round >= ingot_most_tiles_each) {
        return NONE;
    }
    if (tiles <= ingot_groups && ingot_starts_in_order) {
        return round == 0 ? group : NONE;
    }
    group_barrier();
    if (thread() == 0) {
        shared_ticket = InterlockedAdd(ingot_tree[ingot_ticket_counter], 1u);
    }
    group_barrier();
    const uint ticket = shared_ticket;
    return ticket >= tiles ? NONE : ingot_is_reversed ? tiles - 1 - ticket : ticket;
}

/// The room for one copy of the levels above 0. Each of those levels takes half of what the level below it leaves.
uint upper_entries(uint tiles) { return 2 * (tiles >> RADIX_BITS); }

struct Entry {
    /// LEVELS stands for the sum of all the tiles before tile `index`, which is not stored.
    uint level;
    uint index;

    uint64_t first_word(uint tiles, uint copy) {
        const uint place = level == 0 ? index : tiles + copy * upper_entries(tiles) + upper_start(tiles) + index;
        return TICKET_WORDS + uint64_t(place) * ENTRY_WORDS;
    }

    uint upper_start(uint tiles) { return upper_entries(tiles) - (2 * (tiles >> RADIX_BITS) >> level - 1); }

    /// The part of this entry that a thread reads. The parts are in the order of the threads, and a thread that has no
    /// part gets the index NONE.
    Entry part(uint reader) {
        if (level < LEVELS) {
            return { level - 1, reader < RADIX ? index * RADIX + reader : NONE };
        }
        const uint from = LEVELS - 1 - min(reader / RADIX, LEVELS - 1);
        const uint own = index >> from * RADIX_BITS;
        const bool is_before = reader < LEVELS * RADIX && reader % RADIX < own % RADIX;
        return { from, is_before ? own - own % RADIX + reader % RADIX : NONE };
    }

    void publish(Sum sum, uint tiles) {
        if (thread() < (level == 0 ? 1 : COPIES)) {
            const uint64_t first = first_word(tiles, thread());
            const SumWords all = reinterpret<SumWords>(sum);
            [ForceUnroll]
            for (uint i = 0; i < ENTRY_WORDS; ++i) {
                InterlockedStore(ingot_tree[first + i], READY | (all.words[i / 2] >> i % 2 * 16 & 0xffff));
            }
        }
    }

    /// Returns whether the entry is there, after at most `retries` further attempts.
    bool read(uint tiles, uint copy, uint retries, inout Sum sum) {
        const uint64_t first = first_word(tiles, copy);
        SumWords all;
        uint ready;
        uint attempts = 0;
        do {
            ready = READY;
            [ForceUnroll]
            for (uint i = 0; i < SUM_WORDS; ++i) {
                const uint low = InterlockedLoad(ingot_tree[first + 2 * i]);
                const uint high = InterlockedLoad(ingot_tree[first + 2 * i + 1]);
                ready &= low & high;
                all.words[i] = (low & 0xffff) | high << 16;
            }
        } while (ready == 0 && attempts++ < retries);
        sum = reinterpret<Sum>(all);
        return ready != 0;
    }
}

/// What a tile's group computes once it has published `levels` entries: the next entry that ends with the tile, or
/// else the sum before the tile.
Entry next_duty(uint tile, uint levels) {
    if (levels < LEVELS && (tile + 1 & (1u << levels * RADIX_BITS) - 1) == 0) {
        return { levels, tile >> levels * RADIX_BITS };
    }
    return { LEVELS, tile };
}

/// Publishes a tile's total, and returns the sum of the tiles before it. If that sum is not wanted, the result is the
/// identity. Every thread of the group must make the call.
Sum sum_before(uint tile, Sum tile_total, uint count, bool is_wanted) {
    const uint tiles = tile_count(count);
    Entry(0, tile).publish(tile_total, tiles);
    uint published = 1;
    uint retries = ingot_patience;
    Entry goal = next_duty(tile, published);
    // Each round publishes an entry that was missing, or goes down one level, so the loop ends.
    while (goal.level < LEVELS || (is_wanted && tile != 0)) {
        Sum total;
        uint missing = NONE;
        if (goal.level == 0) {
            total = total_of_tile(goal.index, count);
        } else {
            group_barrier();
            if (thread() == 0) {
                first_missing_thread = NONE;
            }
            group_barrier();
            Sum part = Sum.identity();
            const Entry entry = goal.part(thread());
            if (entry.index != NONE && !entry.read(tiles, tile % COPIES, retries, part)) {
                InterlockedMin(first_missing_thread, thread());
            }
            scan_group(part, total);
            missing = first_missing_thread;
        }
        if (missing != NONE) {
            goal = goal.part(missing);
            retries = 0;
            continue;
        }
        if (goal.level == LEVELS) {
            return total;
        }
        goal.publish(total, tiles);
        const Entry duty = next_duty(tile, published);
        if (goal.level == duty.level && goal.index == duty.index) {
            ++published;
        } else {
            // The next round reads the entry that this one has published.
            AllMemoryBarrierWithGroupSync();
        }
        goal = next_duty(tile, published);
    }
    return Sum.identity();
}

}
