import ingot;

struct Body {
    float3 position;
    float mass;
    float3 velocity;
    uint galaxy;
}

static const uint TILE = 128;
groupshared float4 tile[TILE];

/// One step under the gravity of all bodies. Each group reads them a tile at a time, through groupshared memory.
[ingot_compute]
[numthreads(TILE, 1, 1)]
void advance(BufRO<Body> before, Scattered<Body> after, uint count, float dt, float softening, ThreadId id,
             GroupThreadId lane) {
    // Threads past the end still help to load the tiles.
    Body body = before[min(id.x, count - 1)];
    float3 acceleration = 0;
    for (uint first = 0; first < count; first += TILE) {
        const Body other = before[min(first + lane.x, count - 1)];
        tile[lane.x] = float4(other.position, first + lane.x < count ? other.mass : 0);
        GroupMemoryBarrierWithGroupSync();
        for (uint i = 0; i < TILE; ++i) {
            const float4 source = tile[i];
            const float3 offset = source.xyz - body.position;
            const float closeness = rsqrt(dot(offset, offset) + softening * softening);
            acceleration += offset * (source.w * closeness * closeness * closeness);
        }
        GroupMemoryBarrierWithGroupSync();
    }
    body.velocity += acceleration * dt;
    body.position += body.velocity * dt;
    if (id.x < count) {
        after[id.x] = body;
    }
}

static const uint SAMPLES = 96;

/// Adds each body's path over the last step to a long exposure, which has one count a pixel for each galaxy.
[ingot_compute]
[numthreads(64, 1, 1)]
void expose(BufRO<Body> bodies, Scattered<Interlocked<uint>> film, uint count, float dt, uint2 size, uint light,
            ThreadId id) {
    if (id.x >= count) {
        return;
    }
    const Body body = bodies[id.x];
    for (uint i = 0; i < SAMPLES; ++i) {
        // Jitter in time and across a pixel smooths the lines.
        const float seed = hash2(float2(body.position.x, i));
        const float3 position = body.position - body.velocity * (dt * (i + seed) / SAMPLES);
        const float2 pixel = position.xy * (size.y / 3.3) + size / 2 + float2(hash(seed), hash(-seed));
        if (all(pixel >= 0) && all(pixel < float2(size))) {
            InterlockedAdd(film[(uint(pixel.y) * size.x + uint(pixel.x)) * 2 + body.galaxy], light);
        }
    }
}
