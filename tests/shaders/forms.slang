// Less usual ways to declare and use parameters.
import ingot;

namespace shapes {
struct Pair<T, let N : int> { T items[N]; };
enum class Mode : uint { off, on };
}
typedef shapes::Pair<uint, 2> Couple;

[ingot_compute] [numthreads(1, 1, 1)]
void compound(Couple pair, shapes::Mode mode, uint list[3], float2x3 rows, Scattered<uint> output) {
    output[0] = pair.items[1];
    output[1] = uint(mode);
    output[2] = list[2];
    output[3] = uint(rows[1][0]);
}

[ingot_compute] [numthreads(1, 1, 1)]
void widths(uint8_t tiny, int64_t wide, bool2 flags, int16_t narrow, Scattered<uint> output) {
    output[0] = tiny;
    output[1] = uint(wide >> 32);
    output[2] = flags.y && !flags.x ? 1 : 0;
    output[3] = uint(10 + int(narrow));
}

struct Inner { uint offset; StructuredBuffer<uint> data; };
struct Outer { uint own; ParameterBlock<Inner> block; Inner direct; };

[shader("compute")] [numthreads(1, 1, 1)]
void nested(uniform ParameterBlock<Outer> outer, uniform RWStructuredBuffer<uint> output) {
    output[0] = outer.own;
    output[1] = outer.block.offset + outer.block.data[0];
    output[2] = outer.direct.offset + outer.direct.data[0];
}

uint total(BufRO<uint> data) {
    uint count, stride;
    data.GetDimensions(count, stride);
    uint sum = 0;
    for (uint i = 0; i < count; ++i) {
        sum += data[i];
    }
    return sum;
}

[ingot_compute] [numthreads(4, 1, 1)]
void choose(BufRO<uint> even, BufRO<uint> odd, Scattered<uint> output, uint3 id : sv_dispatchthreadid) {
    let chosen = id.x % 2 == 0 ? even : odd;
    output[id.x] = 100 * total(odd) + chosen[0];
}

interface IStep { uint apply(uint x); };
struct Add : IStep { uint amount; uint apply(uint x) { return x + amount; } };
struct Multiply : IStep { uint factor; uint apply(uint x) { return x * factor; } };
static const uint table[4] = { 5, 6, 7, 8 };
static uint calls = 2;

[ingot_compute] [numthreads(4, 1, 1)]
void dynamic(Scattered<uint> output, ThreadId id) {
    IStep step;
    if (id.x < 2) {
        step = Add(100);
    } else {
        step = Multiply(7);
    }
    output[id.x] = step.apply(table[id.x]) + ++calls;
}

struct Pose { column_major float2x2 m; };

[ingot_compute] [numthreads(1, 1, 1)]
void columns(Pose broadcast, HandleRO<Pose> handle, Scattered<uint> output) {
    output[0] = uint(broadcast.m[1][0]);
    output[1] = uint(handle[0].m[0][1]);
}

[ingot_compute] [numthreads(1, 1, 1)]
void mixed_bytes(ByteAddress bytes, Scattered<uint> output) {
    uint old, size;
    bytes.InterlockedAdd(4, 1, old);
    bytes.GetDimensions(size);
    bytes.Store(0, 7);
    bytes.Store2(16, uint2(8, 9));
    output[0] = old;
    output[1] = bytes.Load(8);
    output[2] = bytes.Load2(8).y;
    output[3] = size;
}

[ingot_compute] [numthreads(1, 1, 1)]
void mixed_atomics(ByteAddress bytes, Scattered<uint> output) {
    bytes.InterlockedAdd(0, 1, output[0]);
    bytes.InterlockedAddI64(8, 1);
}

[shader("compute")] [numthreads(1, 1, 1)]
void column_value(uniform column_major float2x3 m, uniform RWStructuredBuffer<uint> output) {
    output[0] = uint(m[1][0]);
    output[1] = uint(m[0][1]);
    output[2] = uint(m[1][2]);
}
