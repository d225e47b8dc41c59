// countbits counts all the bits of a 64-bit integer.
// run: --threads 4 --bind x=0xffffffffffffffff,0x8000000000000000,0xf0f00000000,0x5 --bind o=zeros:4 --print o
// want: o: 64 1 8 2

StructuredBuffer<uint64_t> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = countbits(x[t]);
}
