// Is only compiled, for its reflection: that gives the layout of the user's type, and the overload of `note` that is
// used gives the type that the user's key function returns.
namespace ingot_algorithms {

RWStructuredBuffer<ingot_Element> ingot_elements;

#define INGOT_NOTE(T) \
    RWStructuredBuffer<T> ingot_keys_of_##T; \
    void note(T key) { ingot_keys_of_##T[0] = key; }
INGOT_NOTE(bool)
INGOT_NOTE(int8_t)
INGOT_NOTE(uint8_t)
INGOT_NOTE(int16_t)
INGOT_NOTE(uint16_t)
INGOT_NOTE(int)
INGOT_NOTE(uint)
INGOT_NOTE(int64_t)
INGOT_NOTE(uint64_t)
INGOT_NOTE(half)
INGOT_NOTE(float)
INGOT_NOTE(double)

void probe() {
    ingot_elements[1] = ingot_elements[0];
#ifdef INGOT_PROBED_KEY
    note(INGOT_PROBED_KEY(ingot_elements[0]));
#endif
}

}

[shader("compute")] [numthreads(1, 1, 1)]
void ingot_probe() { ingot_algorithms::probe(); }
