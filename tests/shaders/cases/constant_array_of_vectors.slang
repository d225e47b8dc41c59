// A constant array can hold vectors that are made from one scalar or from other vectors.
// run: --threads 2 --bind which=1,0 --bind o=zeros:2 --print o
// want: o: 1 2 3 0.5 0.5 0.5

static const float3 colors[2] = {float3(0.5), float3(float2(1, 2), 3)};
StructuredBuffer<uint> which;
RWStructuredBuffer<float3> o;

[shader("compute")] [numthreads(2, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = colors[which[t]];
}
