// In each of the first kernels, thread 70 goes to index `at` and the others to their own.
import ingot;

struct Wide {
    float4 a;
    uint b[8];
}

int64_t index_for(ThreadId id, int64_t at) { return id.x == 70 ? at : int64_t(id.x); }

[ingot_compute]
[numthreads(64, 1, 1)]
void copy_handles(HandleRO<uint> input, Handle<uint> output, int64_t from, int64_t to, ThreadId id) {
    output[index_for(id, to)] = input[index_for(id, from)];
}

[ingot_compute]
[numthreads(64, 1, 1)]
void copy_bound(BufRO<uint> input, Scattered<uint> output, int64_t from, int64_t to, ThreadId id) {
    output[uint(index_for(id, to))] = input[uint(index_for(id, from))];
}

[ingot_compute]
[numthreads(64, 1, 1)]
void other_accesses(Scattered<Wide> wide, ByteAddress bytes, Scattered<uint> counters, uint3 at, ThreadId id) {
    wide[uint(index_for(id, at.x))].b[7] = 1;
    bytes.Store(4 * uint(index_for(id, at.y)), 1);
    InterlockedAdd(counters[uint(index_for(id, at.z))], 1);
}

[ingot_compute]
[numthreads(1, 1, 1)]
void through_table(BufRO<Handle<uint>> table, uint at) {
    let buffer = table[0];
    InterlockedAdd(buffer[at], 1);
}

[ingot_compute]
[numthreads(1, 1, 1)]
void through_texture(BindlessTexture<RWTexture2D<float>> image) {
    let texels = image.get();
    texels[uint2(0, 0)] = 1;
}

[ingot_compute]
[numthreads(1, 1, 1)]
void print_kinds(int number, float real) {
    print("plain {{text}}, café");
    print("{} {} {:.2f} {:#x} {}", number, real, real, uint64_t(1) << 40, number < 0);
    print("{} and {}", float3(real, 0, 1), uint2(1, 2));
}

[ingot_compute]
[numthreads(1, 1, 1)]
void print_wrongly(uint number) {
    print("{} {}", number);
}

[ingot_compute]
[numthreads(64, 1, 1)]
void print_threads(uint frame, ThreadId id) {
    print("{}:{}", frame, id.x);
}
