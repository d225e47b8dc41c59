// Small kernels for testing schemes. The first three can stand in for `mix` in steps.slang.
import ingot;

// Its parameters are in another order, and its groups are half the size.
[ingot_compute]
[numthreads(32, 1, 1)]
void blend(uint count, Scattered<uint> output, uint salt, BufRO<uint> input, ThreadId id) {
    if (id.x < count) {
        output[id.x] = (output[id.x] * 17) ^ (input[id.x] + salt);
    }
}

// It does not read its output, which can therefore start undefined.
[ingot_compute]
[numthreads(64, 1, 1)]
void assign(BufRO<uint> input, Scattered<uint> output, uint salt, uint count, ThreadId id) {
    if (id.x < count) {
        output[id.x] = input[count - 1 - id.x] * 3 + salt;
    }
}

[ingot_compute]
[numthreads(64, 1, 1)]
void mix_handles(HandleRO<uint> input, Handle<uint> output, uint salt, uint count, ThreadId id) {
    if (id.x < count) {
        output[id.x] = output[id.x] * 31 + input[count - 1 - id.x] + salt;
    }
}

// Appends an entry to a log whose first word is its length.
[ingot_compute]
[numthreads(1, 1, 1)]
void note(Scattered<uint> log, uint major, uint minor) {
    let length = log[0] + 1;
    log[0] = length;
    log[length] = major * 100 + minor;
}

// Gives the length of its input, and a hash of all of it.
[ingot_compute]
[numthreads(1, 1, 1)]
void digest(BufRO<uint> input, Scattered<uint> result) {
    uint count, stride;
    input.GetDimensions(count, stride);
    uint hash = 0;
    for (uint i = 0; i < count; i++) {
        hash = hash * 31 + input[i];
    }
    result[0] = count;
    result[1] = hash;
}
