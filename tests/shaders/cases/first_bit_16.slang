// firstbithigh and firstbitlow work on 16-bit integers.
// run: --threads 4 --bind x=1,32768,4080,260 --bind o=zeros:4 --print o
// want: o: 0 0 15 15 11 4 8 2

StructuredBuffer<uint16_t> x;
RWStructuredBuffer<uint2> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = uint2(firstbithigh(x[t]), firstbitlow(x[t]));
}
