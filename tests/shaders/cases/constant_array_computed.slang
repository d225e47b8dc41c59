// A constant array can hold values that are computed from other constants.
// run: --threads 3 --bind which=2,0,1 --bind o=zeros:3 --print o
// want: o: -3 -4 3 4 6 8

static const float2 unit = float2(3, 4);
static const float2 steps[3] = {unit, unit * 2, -unit};
StructuredBuffer<uint> which;
RWStructuredBuffer<float2> o;

[shader("compute")] [numthreads(3, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = steps[which[t]];
}
