// Steps of chains. Each reads `before`, which the step before it wrote, and what a thread writes to `after` depends on
// the elements of other groups.
import ingot;

static const uint GROUP = 64;

struct Body {
    float3 position;
    float mass;
    float3 velocity;
    uint galaxy;
}

groupshared float4 tile[GROUP];

[ingot_compute]
[numthreads(GROUP, 1, 1)]
void gravity(BufRO<Body> before, Scattered<Body> after, uint count, ThreadId id, GroupThreadId lane) {
    Body body = before[min(id.x, count - 1)];
    float3 acceleration = 0;
    for (uint first = 0; first < count; first += GROUP) {
        const Body other = before[min(first + lane.x, count - 1)];
        tile[lane.x] = float4(other.position, first + lane.x < count ? other.mass : 0);
        GroupMemoryBarrierWithGroupSync();
        for (uint i = 0; i < GROUP; ++i) {
            const float4 source = tile[i];
            const float3 offset = source.xyz - body.position;
            const float closeness = rsqrt(dot(offset, offset) + 0.0025);
            acceleration += offset * (source.w * closeness * closeness * closeness);
        }
        GroupMemoryBarrierWithGroupSync();
    }
    body.velocity += acceleration * 0.01;
    body.position += body.velocity * 0.01;
    if (id.x < count) {
        after[id.x] = body;
    }
}

// Diffusion on a torus that is 16 cells wide, with a wind so that it never settles.
[ingot_compute]
[numthreads(GROUP, 1, 1)]
void stencil(BufRO<float4> before, Scattered<float4> after, uint count, ThreadId id) {
    const float4 centre = before[min(id.x, count - 1)];
    const float4 around = before[(id.x + 1) % count] + before[(id.x + count - 1) % count] +
                          before[(id.x + 16) % count] + before[(id.x + count - 16) % count];
    if (id.x < count) {
        after[id.x] = 0.08 * centre + 0.005 * around + 0.9 * before[(id.x + 67) % count].yzwx;
    }
}

// An element is 16 bytes.
[ingot_compute]
[numthreads(GROUP, 1, 1)]
void bytes(ByteAddressBuffer before, ByteAddress after, uint count, ThreadId id) {
    if (id.x < count) {
        const uint4 own = before.Load4(16 * id.x);
        const uint3 other = before.Load3(16 * (own.x % count) + 4);
        after.Store4(16 * id.x, own.yzwx * 1664525 + uint4(other, before.Load(16 * (count - 1 - id.x))));
    }
}

struct Key {
    uint4 factors;
    uint shift;
}

// The first words of `before` are bound as `key` too.
[ingot_compute]
[numthreads(GROUP, 1, 1)]
void keyed(ConstantBuffer<Key> key, BufRO<uint4> before, Scattered<uint4> after, uint count, ThreadId id) {
    if (id.x < count) {
        after[id.x] = before[(id.x + key.shift % count) % count] * (key.factors | 1) + id.x;
    }
}

[ingot_compute]
[numthreads(GROUP, 1, 1)]
void handles(HandleRO<uint2> before, Handle<uint2> after, uint count, ThreadId id) {
    if (id.x < count) {
        const uint2 own = before[id.x];
        after[id.x] = own.yx * 22695477 + before[own.x % before.count] + 1;
    }
}

// Each dispatch of a batch writes the group of elements that starts at `first`.
[ingot_compute]
[numthreads(GROUP, 1, 1)]
void slice(BufRO<uint> before, Scattered<uint> after, uint count, uint first, ThreadId id) {
    const uint at = first + id.x;
    if (at < count) {
        uint sum = before[at];
        for (uint i = 1; i <= 4; ++i) {
            sum = sum * 31 + before[(at + i * 61) % count];
        }
        after[at] = sum;
    }
}
