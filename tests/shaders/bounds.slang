// Accesses at places that the host chooses.
import ingot;

struct Item { float4 colour; uint list[3]; bool flag; };

[ingot_compute] [numthreads(1, 1, 1)]
void elements(Scattered<Item> items, Scattered<uint> counters, int64_t at, Scattered<uint> seen) {
    seen[0] = items[at].list[1];
    InterlockedAdd(counters[at], 5, seen[1]);
    items[at] = { float4(1), { 2, 3, 4 }, true };
}

[ingot_compute] [numthreads(1, 1, 1)]
void handles(BufRO<Handle<uint4>> table, int at, Scattered<uint> seen) {
    let items = table[0];
    seen[0] = items[at].y;
    items[at] = uint4(7);
    InterlockedAdd(items[at].x, 5, seen[1]);
    seen[2] = items.count;
}

[ingot_compute] [numthreads(1, 1, 1)]
void bytes(ByteAddress data, uint at, Scattered<uint4> seen) {
    seen[0] = data.Load4(at);
    data.Store4(at, uint4(11, 12, 13, 14));
}

struct Range { uint64_t start; uint count; };
struct Record { Range range; bool first; bool second; uint16_t narrow; float3 where; };

[ingot_compute] [numthreads(1, 1, 1)]
void records(ByteAddress data, uint at, Scattered<Record> typed) {
    typed[1] = data.Load<Record>(at);
    data.Store(at + 32, typed[0]);
    data.Store(0, data.Load(0) + 1);
}

static const uint table[4] = { 10, 20, 30, 40 };
groupshared uint before[4];
groupshared uint tile[4];
groupshared uint after[4];

[ingot_compute] [numthreads(1, 1, 1)]
void arrays(uint given[4], int at, Scattered<uint> seen) {
    uint local[4] = { 1, 2, 3, 4 };
    for (uint i = 0; i < 4; ++i) before[i] = tile[i] = after[i] = 0;
    local[at] += 100;
    tile[at] = 9;
    GroupMemoryBarrierWithGroupSync();
    seen[0] = table[at];
    seen[1] = given[at];
    for (uint i = 0; i < 4; ++i) {
        seen[2] += local[i];
        seen[3] += tile[i] + 1000 * (before[i] + after[i]);
    }
}

[ingot_compute] [numthreads(1, 1, 1)]
void texels(Texture2D<float4> image, RWTexture2D<float> target, int3 at, Scattered<float4> seen) {
    seen[0] = image.Load(at);
    target[at.xy] = 5;
}

[ingot_compute] [numthreads(1, 1, 1)]
void texture_handle(BufRO<BindlessTexture<Texture2D<float4>>> images, Filter filter, Scattered<float4> seen) {
    seen[0] = images[0].get().SampleLevel(filter, float2(0.5), 0) + images[0].get().Load(int3(0));
}
