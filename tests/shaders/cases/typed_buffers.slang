// A typed buffer holds its own element type, is bounded, takes atomics, and can be chosen at run time.
// run: --threads 3 --bind x=1,2,3,4,5,6 --bind halves=0.5,1.5 --bind pair[0]=10 --bind pair[1]=20 --bind o=zeros:2 --bind total=5 --print o --print total
// want: o: 12.5 14 16 29.5 30 32
// want: total: 11

Buffer<float3> x;
Buffer<half> halves;
Buffer<int16_t> pair[2];
RWBuffer<float3> o;
RWBuffer<uint> total;

float3 twice(Buffer<float3> from, uint i) { return 2 * from.Load(i); }

[shader("compute")] [numthreads(3, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    uint count;
    x.GetDimensions(count);
    InterlockedAdd(total[0], count);
    InterlockedAdd(total[t + 1], 1);
    o[t] = twice(x, t) + float3(halves[t], 0, 0) + pair[t % 2][0];
}
