// Moves elements that are too large for the passes of a sort, by the indices that the sort gave.
namespace ingot_algorithms {

StructuredBuffer<ingot_Element> ingot_input;
StructuredBuffer<uint> ingot_indices;
RWStructuredBuffer<ingot_Element> ingot_output;

void gather(uint group) {
    const uint count = element_count();
    for (uint64_t index = first_element(group); index < count; index += thread_count()) {
        ingot_output[index] = ingot_input[min(ingot_indices[index], count - 1)];
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_gather(uint3 group : SV_GroupID) { ingot_algorithms::gather(group.x); }
