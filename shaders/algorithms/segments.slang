// The results of a scan or a reduction, and its segments. The offsets are first turned into a bit for each element, so
// the work of a group does not depend on the lengths of the segments.
namespace ingot_algorithms {

RWStructuredBuffer<Element> ingot_output;
RWStructuredBuffer<uint> ingot_positions;

void write_result(uint index, Sum sum) {
    ingot_output[index] = sum.value;
#if INGOT_POSITIONS
    ingot_positions[index] = sum.position;
#endif
}

#if INGOT_SEGMENTS

StructuredBuffer<uint> ingot_offsets;
/// Has a bit for each element, and for the end of the input, which says whether an offset points there.
RWStructuredBuffer<uint> ingot_boundaries;
ByteAddressBuffer ingot_segment_count_buffer;
uniform uint ingot_segment_count_offset;
uniform uint ingot_max_segment_count;

uint segment_count() {
    return min(ingot_segment_count_buffer.Load(ingot_segment_count_offset), ingot_max_segment_count);
}

/// Sets the boundaries, which start as zeros. No element ends an empty segment, so its result is written here.
void mark_segments(uint group) {
    const uint count = element_count();
    const uint segments = segment_count();
    for (uint64_t segment = first_element(group); segment <= segments; segment += thread_count()) {
        const uint start = min(ingot_offsets[segment], count);
        InterlockedOr(ingot_boundaries[start / 32], 1u << start % 32);
#if INGOT_REDUCES
        if (segment < segments && min(ingot_offsets[segment + 1], count) <= start) {
            write_result(uint(segment), Sum.identity());
        }
#endif
    }
}

/// The 32 boundaries from an element on.
uint boundaries_from(uint index) {
    return uint((ingot_boundaries[index / 32] | uint64_t(ingot_boundaries[index / 32 + 1]) << 32) >> index % 32);
}

/// Writes the result of the segment that ends with an element, if the element is in a segment.
void end_segment(uint index, Sum sum) {
    const uint segments = segment_count();
    uint low = 0;
    for (uint high = segments + 1; low < high;) {
        const uint middle = low + (high - low) / 2;
        if (ingot_offsets[middle] <= index) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (low != 0 && low <= segments) {
        write_result(low - 1, sum);
    }
}

#else

uint boundaries_from(uint index) { return 0; }

#endif

}

#if INGOT_SEGMENTS
[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_mark_segments(uint3 group : SV_GroupID) { ingot_algorithms::mark_segments(group.x); }
#endif
