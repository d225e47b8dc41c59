// A load past the end of a buffer gives zero, and a store there changes nothing.
// run: --threads 3 --bind x=1,2,3 --bind y=zeros:3 --bind sums=zeros:128 --bind o=zeros:1 --print y --print o
// want: y: 2 4 6
// want: o: 6

StructuredBuffer<uint> x;
RWStructuredBuffer<uint> y;
RWStructuredBuffer<uint> sums;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(128, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    y[t] = t < 3 ? 2 * x[t] : 1000;
    AllMemoryBarrierWithGroupSync();
    InterlockedAdd(o[0], x[t] + sums[t]);
}
