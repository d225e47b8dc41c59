// Small steps on plain words.
namespace ingot_algorithms {

RWStructuredBuffer<uint> ingot_output;
StructuredBuffer<uint> ingot_offsets;
uniform uint ingot_elements_each;
uniform uint ingot_words_each;
uniform uint ingot_extra_words;

/// Clears `ingot_words_each` words for every `ingot_elements_each` elements, and `ingot_extra_words` more.
void clear(uint group) {
    const uint64_t words = uint64_t(element_count() / ingot_elements_each) * ingot_words_each + ingot_extra_words;
    for (uint64_t index = first_element(group); index < words; index += thread_count()) {
        ingot_output[index] = 0;
    }
}

void measure_runs(uint group) {
    const uint count = element_count();
    for (uint64_t index = first_element(group); index < count; index += thread_count()) {
        ingot_output[index] = ingot_offsets[index + 1] - ingot_offsets[index];
    }
}

}

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_clear(uint3 group : SV_GroupID) { ingot_algorithms::clear(group.x); }

[shader("compute")] [numthreads(INGOT_THREADS, 1, 1)]
void ingot_measure_runs(uint3 group : SV_GroupID) { ingot_algorithms::measure_runs(group.x); }
