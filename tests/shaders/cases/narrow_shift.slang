// Bits that are shifted out of an 8-bit integer do not come back in a right shift.
// run: --threads 4 --bind x=171,255,16,15 --bind count=4,1,4,4 --bind o=zeros:4 --print o
// want: o: 11 127 0 15

StructuredBuffer<uint8_t> x;
StructuredBuffer<uint8_t> count;
RWStructuredBuffer<uint8_t> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    uint8_t n = count[t];
    o[t] = (x[t] << n) >> n;
}
