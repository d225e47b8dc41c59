// countbits of a negative 16-bit integer counts sixteen bits at most.
// run: --threads 4 --bind x=-1,1,-32768,255,0,-2,21845,-256 --bind o=zeros:4 --print o
// want: o: 16 1 1 8 0 15 8 8

StructuredBuffer<int16_t2> x;
RWStructuredBuffer<uint2> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = countbits(x[t]);
}
