// Language features whose results must agree between the backends.
groupshared uint tile[64];

uint mirrored(uint lane, uint value) {
    tile[lane] = value;
    GroupMemoryBarrierWithGroupSync();
    return tile[63 - lane];
}

[shader("compute")]
[numthreads(64, 1, 1)]
void reverse(uniform RWStructuredBuffer<uint> values, uint3 id : SV_DispatchThreadID, uint lane : SV_GroupIndex) {
    values[id.x] = mirrored(lane, values[id.x]);
}

[shader("compute")]
[numthreads(64, 1, 1)]
void waves(uniform RWStructuredBuffer<uint> result, uint3 id : SV_DispatchThreadID) {
    if (id.x % 2 == 1) {
        return;
    }
    let sum = WaveActiveSum(id.x);
    let lanes = WaveActiveCountBits(true);
    if (WaveIsFirstLane()) {
        InterlockedAdd(result[0], sum);
        InterlockedAdd(result[1], lanes);
        result[2] = WaveGetLaneCount();
    }
}

[shader("compute")]
[numthreads(4, 1, 1)]
void halves(uniform RWStructuredBuffer<half> values, uniform half factor, uint3 id : SV_DispatchThreadID) {
    values[id.x] = values[id.x] * factor + 0.5h;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void wide(uniform uint small, uniform uint64_t big, uniform double real, uniform RWStructuredBuffer<uint64_t> integers,
          uniform RWStructuredBuffer<double> reals) {
    integers[0] = big * small + (integers[0] >> 33);
    InterlockedAdd(integers[1], big);
    reals[0] = reals[0] + real;
}

struct Transform {
    float4x4 matrix;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void matrices(uniform StructuredBuffer<Transform> transforms, uniform float2x3 small,
              uniform RWStructuredBuffer<float> result) {
    let moved = mul(transforms[1].matrix, float4(1, 0, 0, 1));
    result[0] = moved.x;
    result[1] = moved.y;
    result[2] = small[0][2];
    result[3] = small[1][0];
}

[shader("compute")]
[numthreads(1, 1, 1)]
void multiply_add(uniform RWStructuredBuffer<float> values) {
    values[3] = values[0] * values[1] + values[2];
}

// On NVIDIA GPUs the other threads must not wait for those that have left.
[shader("compute")]
[numthreads(64, 1, 1)]
void early_return(uniform RWStructuredBuffer<uint> values, uniform uint lanes, uint3 group : SV_GroupID,
                  uint lane : SV_GroupIndex) {
    if (lane >= lanes) {
        return;
    }
    tile[lane] = group.x * 100 + lane;
    GroupMemoryBarrierWithGroupSync();
    let other = tile[lanes - 1 - lane];
    GroupMemoryBarrierWithGroupSync();
    tile[lane] = other + 1;
    GroupMemoryBarrierWithGroupSync();
    values[group.x * lanes + lane] = tile[(lane + 1) % lanes];
}

[shader("compute")]
[numthreads(64, 1, 1)]
void exchange(uniform RWStructuredBuffer<uint> cells, uint3 id : SV_DispatchThreadID) {
    uint before;
    InterlockedExchange(cells[0], id.x + 1, before);
    InterlockedAdd(cells[1], before);
}

struct Inner {
    float2 pair[2];
}

struct Outer {
    Inner inner[2];
    uint2 tags;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void whole_structs(uniform RWStructuredBuffer<Outer> items, uniform Inner replacement, uniform uint which) {
    var item = items[0];
    item.inner[which] = replacement;
    items[1] = item;
}

// Lanes leave at different depths and rounds, from a group that is no whole number of waves.
[shader("compute")]
[numthreads(40, 1, 1)]
void leaving_lanes(uniform RWStructuredBuffer<uint> total, uint lane : SV_GroupIndex) {
    for (uint round = 0; round < 5; round++) {
        if (lane % 2 == 0) {
            if (lane % 5 == round) {
                return;
            }
            let lanes = WaveActiveCountBits(true);
            if (WaveIsFirstLane()) {
                InterlockedAdd(total[0], lanes);
            }
        }
        let sum = WaveActiveSum(lane);
        if (WaveIsFirstLane()) {
            InterlockedAdd(total[1], sum);
        }
    }
}
