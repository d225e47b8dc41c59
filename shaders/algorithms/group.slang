// What every kernel of the algorithms starts with: its threads, its count, and the operations of a wave.
//
// The user's source follows these files in one module. So everything here is in a namespace, and "ingot" starts the
// name of each macro, of each thing at file scope, and of each parameter, because reflection ignores namespaces.
// algorithms/kernel_source.cpp joins the files and defines the macros.
//
// All threads of a group must call a wave operation together. That lets groupshared memory stand in for waves, of any
// size, on a device that has none (INGOT_EMULATES_WAVES).
import ingot;

/// Holds bytes that are only moved.
struct ingot_Bytes<T, let COUNT : int> {
    T units[COUNT];
}

namespace ingot_algorithms {

static const uint THREADS = INGOT_THREADS;
static const uint WAVE = INGOT_WAVE;
static const uint WAVES = THREADS / WAVE;
/// A group works on one tile at a time, and each of its threads on this many elements.
static const uint ITEMS = INGOT_ITEMS;
static const uint TILE = THREADS * ITEMS;
/// A kernel that keeps its tile in groupshared memory loads it in batches of this many items, to need few registers.
static const uint BATCH = INGOT_BATCH_ITEMS;
static const uint NONE = 0xffffffff;

/// Where the count comes from. For a count that the host knows, it holds the highest `uint`.
ByteAddressBuffer ingot_count_buffer;
uniform uint ingot_count_offset;
uniform uint ingot_max_count;
/// The number of groups in the dispatch.
uniform uint ingot_groups;

uint element_count() { return min(ingot_count_buffer.Load(ingot_count_offset), ingot_max_count); }

uint divide_up(uint value, uint divisor) { return value / divisor + uint(value % divisor != 0); }

/// Has a bit for each lane of a wave.
#if INGOT_WAVE > 32
typealias Lanes = uint64_t;
uint count_of(Lanes lanes) { return countbits(uint(lanes)) + countbits(uint(lanes >> 32)); }
Lanes lanes_of(uint2 words) { return Lanes(words.x) | Lanes(words.y) << 32; }
#else
typealias Lanes = uint;
uint count_of(Lanes lanes) { return countbits(lanes); }
Lanes lanes_of(uint2 words) { return words.x; }
#endif

static const Lanes ALL_LANES = (Lanes(1) << (WAVE - 1) << 1) - 1;

Lanes lanes_below() { return (Lanes(1) << lane()) - 1; }

void group_barrier() { GroupMemoryBarrierWithGroupSync(); }

#if INGOT_EMULATES_WAVES

groupshared uint lane_words[THREADS];

uint thread() {
    return spirv_asm { result:$$uint = OpLoad builtin(LocalInvocationIndex:uint) };
}
uint wave() { return thread() / WAVE; }
uint lane() { return thread() % WAVE; }

void wave_barrier() { group_barrier(); }

void share_with_wave(uint word) {
    group_barrier();
    lane_words[thread()] = word;
    group_barrier();
}

uint read_lane_below(uint word, uint distance) {
    share_with_wave(word);
    return lane_words[wave() * WAVE + (lane() - distance) % WAVE];
}

Lanes ballot(bool vote) {
    share_with_wave(uint(vote));
    uint2 words = 0;
    for (uint each = 0; each < WAVE; ++each) {
        words[each / 32] |= lane_words[wave() * WAVE + each] << each % 32;
    }
    return lanes_of(words);
}

#else

// Vulkan does not say which threads of a group share a wave, so the threads are numbered by their waves.
uint wave() {
    return spirv_asm { OpCapability GroupNonUniform; result:$$uint = OpLoad builtin(SubgroupId:uint) };
}
uint lane() { return WaveGetLaneIndex(); }
uint thread() { return wave() * WAVE + lane(); }

void wave_barrier() { GroupMemoryBarrierWithWaveSync(); }
/// A lane that has no lane so far below it gets any value.
uint read_lane_below(uint word, uint distance) {
    return spirv_asm {
        OpCapability GroupNonUniformShuffleRelative;
        result:$$uint = OpGroupNonUniformShuffleUp Subgroup $word $distance
    };
}
Lanes ballot(bool vote) { return lanes_of(WaveActiveBallot(vote).xy); }

#endif

/// A thread's elements in a tile, where each wave has one stretch of the tile and takes it in rows of one element for
/// each lane.
struct Rows {
    /// The place of the first element in the tile, and its index in the array.
    uint first_place;
    uint64_t first_index;
    /// How many elements the array has from the first element on.
    uint remaining;
    /// Whether the tile is full, which spares the tests of `has`.
    bool is_whole;

    __init(uint tile, uint count) {
        first_place = wave() * WAVE * ITEMS + lane();
        first_index = uint64_t(tile * TILE) + first_place;
        remaining = count - min(uint(first_index), count);
        is_whole = count - tile * TILE >= TILE;
    }

    uint place(uint item) { return first_place + item * WAVE; }
    uint64_t index(uint item) { return first_index + item * WAVE; }
    bool has(uint item) { return item * WAVE < remaining; }

    Rows after(uint items) {
        Rows later = this;
        later.first_place = place(items);
        later.first_index = index(items);
        later.remaining -= min(items * WAVE, remaining);
        return later;
    }
}

/// For the kernels in which a thread takes every `thread_count()`th element, from `first_element`.
uint64_t first_element(uint group) { return uint64_t(group) * THREADS + thread(); }
uint thread_count() { return ingot_groups * THREADS; }

}
