// Plain Slang: each way in which an entry point can be given something.
struct Scale {
    float4 by;
    uint offset;
    uint3 unused;
}

struct Block {
    uint add;
    RWStructuredBuffer<uint> target;
    ConstantBuffer<Scale> scale;
}

struct Mixed {
    uint base;
    StructuredBuffer<uint> source;
    uint step;
}

StructuredBuffer<uint> input;
RWStructuredBuffer<uint> output;
uniform uint loose;
uniform float3 direction;
ConstantBuffer<Scale> scale;
ParameterBlock<Block> block;
ParameterBlock<Scale> plain_block;
cbuffer Legacy {
    uint first;
    uint second;
}
RWByteAddressBuffer raw;
RWStructuredBuffer<uint> several[3];

static const uint primes[4] = { 2, 3, 5, 7 };
static uint calls = 0;

[noinline]
uint fetch(uint i) {
    calls++;
    return input[i] + loose;
}

[shader("compute")]
[numthreads(4, 1, 1)]
void globals(uint3 id : SV_DispatchThreadID) {
    let sum = fetch(id.x) + fetch(0);
    output[id.x] = sum * primes[id.x % 4] + calls + uint(direction.z);
}

[shader("compute")]
[numthreads(64, 1, 1)]
void accumulate(uint3 id : SV_DispatchThreadID) {
    output[id.x] = input[id.x] * 3 + loose;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void constants() {
    output[0] = uint(scale.by.w) + scale.offset;
    output[1] = first * 10 + second;
    output[2] = uint(plain_block.by.x) + plain_block.offset;
}

[shader("compute")]
[numthreads(2, 1, 1)]
void blocks(uint3 id : SV_DispatchThreadID) {
    block.target[id.x] = block.add + block.scale.offset * id.x;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void bytes() {
    uint size;
    raw.GetDimensions(size);
    raw.Store(0, raw.Load(4) + raw.Load2(8).y);
    raw.Store<float>(4, raw.Load<float>(16) * 2);
    raw.InterlockedAdd(8, size);
}

[shader("compute")]
[numthreads(3, 1, 1)]
void buffer_array(uint3 id : SV_DispatchThreadID) {
    uint count, stride;
    several[id.x].GetDimensions(count, stride);
    several[id.x][0] = count * 100 + id.x;
}

[shader("compute")]
[numthreads(2, 1, 1)]
void mixed(uniform Mixed mix, uniform RWStructuredBuffer<uint> result, uint3 id : SV_DispatchThreadID) {
    result[id.x] = mix.base + mix.source[id.x] * mix.step;
}

[shader("compute")]
[numthreads(1, 1, 1)]
void main(uniform StructuredBuffer<uint2> measured, uniform RWStructuredBuffer<uint> result) {
    measured.GetDimensions(result[0], result[1]);
}

[shader("compute")]
[numthreads(1, 1, 1)]
void nothing() {}
