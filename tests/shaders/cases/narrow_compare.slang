// A sum of 8-bit integers wraps before it is compared, so a carry can be detected.
// run: --threads 4 --bind a=200,255,10,128 --bind b=100,1,20,128 --bind o=zeros:4 --print o
// want: o: 1 1 0 1

StructuredBuffer<uint8_t> a;
StructuredBuffer<uint8_t> b;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    uint8_t first = a[t];
    uint8_t second = b[t];
    o[t] = first + second < first ? 1 : 0;
}
