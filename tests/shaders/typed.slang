// Typed entry points, in a module with public declarations.
module typed;

import ingot;

public struct Settings {
    public uint add;
    public float scale;
}

enum Mode {
    Off,
    Double = 5,
}

[ingot_compute]
[numthreads(2, 3, 2)]
void ids(GroupThreadId local, Scattered<uint> result, GroupId group, ThreadId id) {
    let at = ((id.z * 6 + id.y) * 4 + id.x) * 3;
    result[at] = dot(id.xyz, uint3(1, 10, 100));
    result[at + 1] = group.xy.x + group.yz.x * 10 + group.xz.y * 100;
    result[at + 2] = local.x + local.y * 10 + local.z * 100;
}

[ingot_compute]
[NumThreads(4, 1, 1)]
public void broadcast(BufRO<uint> input, Settings settings, Scattered<uint> output, uint3 id : SV_DispatchThreadID) {
    output[id.x] = uint(float(input[id.x]) * settings.scale) + settings.add;
}

[ingot_compute]
void values(uint a, float3 b, uint64_t c, bool d, int2 e, float4 f, Mode mode, int16_t g, ByteAddress result) {
    result.Store(0, a);
    result.Store(4, uint(b.z));
    result.Store(8, uint(c));
    result.Store(12, uint(c >> 32));
    result.Store(16, d ? 1 : 0);
    result.Store(20, uint(e.y));
    result.Store(24, uint(f.w));
    result.Store(28, mode == Mode.Double ? 2 : 0);
    result.Store(32, uint(int(g)));
}

[shader("compute")]
[ingot_compute]
[numthreads(1, 1, 1)]
void no_ids(Scattered<uint> result) {
    result[0] += 1;
}
