// Calls the user's key function once for each element, so that the passes of a sort see only numbers.
namespace ingot_algorithms {

StructuredBuffer<ingot_Element> ingot_input;
RWStructuredBuffer<Bits> ingot_output;

void extract_keys(uint group) {
    const uint count = element_count();
    for (uint64_t index = first_element(group); index < count; index += thread_count()) {
        ingot_output[index] = bits_of(ingot_key(ingot_input[index]));
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_extract_keys(uint3 group : SV_GroupID) { ingot_algorithms::extract_keys(group.x); }
