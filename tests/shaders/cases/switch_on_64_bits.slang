// A switch on a 64-bit integer compares all of its bits.
// run: --threads 4 --bind x=7,0x500000007,0x600000007,0 --bind o=zeros:4 --print o
// want: o: 1 2 3 3
// refused: 64-bit integer; use if and else

StructuredBuffer<uint64_t> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    switch (x[t]) {
    case 7: o[t] = 1; break;
    case 0x500000007ull: o[t] = 2; break;
    default: o[t] = 3; break;
    }
}
