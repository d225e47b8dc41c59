// Each thread finds the place of one key in a sorted array, by bisection.
namespace ingot_algorithms {

StructuredBuffer<ingot_Element> ingot_sorted;
ByteAddressBuffer ingot_sorted_count_buffer;
uniform uint ingot_sorted_count_offset;
uniform uint ingot_max_sorted_count;
StructuredBuffer<ingot_Key> ingot_keys;
RWStructuredBuffer<uint> ingot_output;
/// The bits of a rank that the order goes by.
uniform Bits ingot_compared_bits;
uniform bool ingot_skips_equal_keys;

void search(uint group) {
    const uint count = element_count();
    const uint sorted_count = min(ingot_sorted_count_buffer.Load(ingot_sorted_count_offset), ingot_max_sorted_count);
    for (uint64_t index = first_element(group); index < count; index += thread_count()) {
        const Bits wanted = rank_of(bits_of(ingot_keys[index])) & ingot_compared_bits;
        uint low = 0;
        for (uint high = sorted_count; low < high;) {
            const uint middle = low + (high - low) / 2;
            const Bits found = rank_of(bits_of(ingot_key(ingot_sorted[middle]))) & ingot_compared_bits;
            const bool is_before = found < wanted || (ingot_skips_equal_keys && found == wanted);
            low = is_before ? middle + 1 : low;
            high = is_before ? high : middle;
        }
        ingot_output[index] = low;
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_search(uint3 group : SV_GroupID) { ingot_algorithms::search(group.x); }
