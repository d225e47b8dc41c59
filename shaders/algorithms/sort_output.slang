// Writes out a tile that sort_scatter.slang has sorted in groupshared memory: first its keys, and then its values.
#define INGOT_NO_VALUES 0
#define INGOT_GIVEN_VALUES 1
#define INGOT_INDEX_VALUES 2

namespace ingot_algorithms {

/// An unsigned integer that can hold a key or a value.
typealias Staged = ingot_Staged;

groupshared Staged staged[TILE];

RWStructuredBuffer<Key> ingot_sorted_keys;

#if INGOT_VALUES != INGOT_NO_VALUES
StructuredBuffer<ingot_Element> ingot_values;
RWStructuredBuffer<ingot_Element> ingot_sorted_values;

Staged read_value(uint64_t index) {
    return INGOT_VALUES == INGOT_INDEX_VALUES ? Staged(uint(index)) : reinterpret<ingot_Word>(ingot_values[index]);
}
#endif

void write_word<let IS_VALUE : bool>(uint64_t index, Staged word) {
    if (!IS_VALUE) {
        ingot_sorted_keys[index].bits = Bits(word);
    }
#if INGOT_VALUES != INGOT_NO_VALUES
    if (IS_VALUE) {
        ingot_sorted_values[index] = reinterpret<ingot_Element>(ingot_Word(word));
    }
#endif
}

#if INGOT_WRITES_BY_RUNS

/// For each digit, the run's first index in the output, and then 16 bits each of its first place and its length.
groupshared uint2 runs[DIGITS];

void note_run(uint digit, uint first_index, uint first_place, uint length) {
    runs[digit] = uint2(first_index, first_place | length << 16);
}

/// A wave writes whole runs, in rows that are aligned in the output. That leaves many lanes idle, but it takes the
/// fewest requests to memory, which are what limits a large sort of pairs.
struct Writer<let IS_WHOLE : bool> {
    /// A wave reads this many rows of this many runs before it writes any of them. Few runs have more rows.
    static const uint RUNS = 4;
    static const uint ROWS = 2;

    void write<let IS_VALUE : bool>(uint count) {
        [loop]
        for (uint digit = wave() * RUNS; digit < DIGITS; digit += WAVES * RUNS) {
            uint2 own_runs[RUNS];
            Staged words[RUNS][ROWS];
            [ForceUnroll]
            for (uint i = 0; i < RUNS; ++i) {
                own_runs[i] = runs[digit + i];
                [ForceUnroll]
                for (uint row = 0; row < ROWS; ++row) {
                    words[i][row] = staged[min((own_runs[i].y & 0xffff) + offset_in(own_runs[i], row), TILE - 1)];
                }
            }
            [ForceUnroll]
            for (uint i = 0; i < RUNS; ++i) {
                write_run<IS_VALUE>(own_runs[i], words[i], count);
            }
        }
    }

    /// It wraps around for a lane that is before the run.
    static uint offset_in(uint2 run, uint row) { return lane() - run.x % WAVE + row * WAVE; }

    static void write_run<let IS_VALUE : bool>(uint2 run, Staged words[ROWS], uint count) {
        const uint length = IS_WHOLE ? run.y >> 16 : min(run.y >> 16, count - min(run.x, count));
        [ForceUnroll]
        for (uint row = 0; row < ROWS; ++row) {
            if (offset_in(run, row) < length) {
                write_word<IS_VALUE>(run.x + offset_in(run, row), words[row]);
            }
        }
        [loop]
        for (uint offset = offset_in(run, ROWS); offset < length; offset += WAVE) {
            write_word<IS_VALUE>(run.x + offset, staged[(run.y & 0xffff) + offset]);
        }
    }
}

#else

/// For each digit, a key's index in the output less its place in the tile, plus TILE so that it is not negative.
groupshared uint displacements[DIGITS];

void note_run(uint digit, uint first_index, uint first_place, uint length) {
    displacements[digit] = first_index + TILE - first_place;
}

/// The threads take the places of the tile in turn, and look up where each key goes.
struct Writer<let IS_WHOLE : bool> {
    uint key_displacements[ITEMS];

    [mutating]
    void write<let IS_VALUE : bool>(uint count) {
        [ForceUnroll]
        for (uint item = 0; item < ITEMS; ++item) {
            const Staged word = staged[item * THREADS + thread()];
            if (!IS_VALUE) {
                key_displacements[item] = displacements[digit_of(Bits(word))];
            }
            const uint64_t index = uint64_t(key_displacements[item] + thread()) + item * THREADS - TILE;
            if (IS_WHOLE || uint(index) < count) {
                write_word<IS_VALUE>(index, word);
            }
        }
    }
}

#endif

}
