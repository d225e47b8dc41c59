// Stages of a pipeline, written as separate people would write them. Each has the same parameters, so that any can follow
// any other. A thread writes only elements of `b` that no other thread writes.
import ingot;

uniform uint count;
uniform uint width;
uniform uint shift;
uniform float k;

// Keeps values finite, and keeps all their bits at stake.
float fold(float x) { return x - floor(x) - 0.25; }

[ingot_compute] [numthreads(64, 1, 1)]
void scale(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x < count) b[id.x] = a[id.x] * k;
}

// It has no guard, and its sum would fuse with a product before it if the seam allowed that.
[shader("compute")] [numthreads(32, 1, 1)]
void offset(uniform StructuredBuffer<float> a, uniform RWStructuredBuffer<float> b, uint3 id : SV_DispatchThreadID) {
    b[id.x] = a[id.x] + k;
}

[shader("compute")] [numthreads(128, 1, 1)]
void accumulate(uniform StructuredBuffer<float> a, uniform RWStructuredBuffer<float> b, uint3 group : SV_GroupID,
                uint index : SV_GroupIndex) {
    const int i = group.x * 128 + index;
    if (i >= count) return;
    b[i] = fold(b[i] * k + sin(a[i]) / (2 + b[i] * b[i]) + index);
}

[ingot_compute] [numthreads(64, 1, 1)]
void shifted(BufRO<float> a, Scattered<float> b, ThreadId id) {
    uint length, stride;
    b.GetDimensions(length, stride);
    if (id.x < length) b[id.x] = fold(a[id.x + shift] * 3 + length);
}

[ingot_compute] [numthreads(64, 1, 1)]
void sparse(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x < count && a[id.x] > 0) b[id.x] = fold(sqrt(a[id.x]) + k);
}

[ingot_compute] [numthreads(64, 1, 1)]
void reverse(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x < count) b[count - 1 - id.x] = fold(a[count - 1 - id.x] - k);
}

[ingot_compute] [numthreads(64, 1, 1)]
void gather(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x < count) b[id.x] = a[uint(abs(a[id.x]) * 1000) % count];
}

[ingot_compute] [numthreads(64, 1, 1)]
void iterate(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x >= count) return;
    float x = a[id.x];
    for (uint round = 0; round < 2 + shift && x < 0.7; ++round) {
        x = fold(x * x * 3.7 + k);
        b[id.x] = x;
    }
}

[ingot_compute] [numthreads(64, 1, 1)]
void rotate(BufRO<float> a, Scattered<float> b, ThreadId id, GroupThreadId lane) {
    static groupshared float tile[64];
    tile[lane.x] = a[id.x];
    GroupMemoryBarrierWithGroupSync();
    if (id.x < count) b[id.x] = tile[(lane.x + 1) % 64];
}

// These take two floats for each thread, each in its own way.

struct Body { float mass; half spin; uint8_t kind; bool is_lit; }

[ingot_compute] [numthreads(64, 1, 1)]
void pairs(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x < count) {
        let sum = a[2 * id.x] + a[2 * id.x + 1];
        b[2 * id.x + 1] = fold(a[2 * id.x] * k);
        b[2 * id.x] = fold(sum);
    }
}

[ingot_compute] [numthreads(32, 1, 1)]
void bodies(BufRO<float2> a, Scattered<Body> b, ThreadId id) {
    if (id.x >= count) return;
    let both = a[id.x];
    b[id.x].mass = fold(both.x + both.y);
    b[id.x].kind = uint8_t(abs(both.y) * 200);
    if (both.x > 0) b[id.x].spin = half(both.y * k);
    b[id.x].is_lit = both.x < both.y;
}

[shader("compute")] [numthreads(64, 1, 1)]
void bytes(uniform ByteAddressBuffer a, uniform RWByteAddressBuffer b, uint3 id : SV_DispatchThreadID) {
    if (id.x < count) b.Store2(8 * id.x, a.Load2(8 * id.x).yx ^ 5);
}

// These take a grid of `width` columns and `count` rows.

[ingot_compute] [numthreads(8, 8, 1)]
void tint(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x >= width || id.y >= count) return;
    b[id.y * width + id.x] = fold(a[id.y * width + id.x] * k + id.y);
}

[shader("compute")] [numthreads(16, 2, 1)]
void vignette(uniform StructuredBuffer<float> a, uniform RWStructuredBuffer<float> b, uint3 id : SV_DispatchThreadID,
              uint3 lane : SV_GroupThreadID) {
    const int2 at = id.xy;
    if (all(at < int2(width, count))) b[at.x + width * at.y] += a[at.x + width * at.y] / (1 + lane.x + lane.y);
}

[ingot_compute] [numthreads(8, 8, 1)]
void blur(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x < width && id.y < count) b[id.y * width + id.x] = (a[id.y * width + id.x] + a[(id.y + shift) * width + id.x]) / 2;
}

[ingot_compute] [numthreads(8, 8, 1)]
void transpose(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x < width && id.y < count) b[id.x * count + id.y] = a[id.y * width + id.x];
}

// It takes `shift` such grids.
[ingot_compute] [numthreads(4, 4, 4)]
void volume(BufRO<float> a, Scattered<float> b, ThreadId id) {
    if (id.x < width && id.y < count && id.z < shift) {
        let i = (id.z * count + id.y) * width + id.x;
        b[i] = fold(a[i] * k + id.z);
    }
}
