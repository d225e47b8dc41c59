// reversebits of an 8-bit integer reverses eight bits.
// run: --threads 4 --bind x=1,128,15,166 --bind o=zeros:4 --print o
// want: o: 128 1 240 101

StructuredBuffer<uint8_t> x;
RWStructuredBuffer<uint8_t> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = reversebits(x[t]);
}
