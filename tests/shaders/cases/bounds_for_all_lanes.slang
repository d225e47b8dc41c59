// A load far outside a buffer gives zero also when every thread has the same index.
// run: --groups 1 --bind x=1,2 --bind far=3000000000 --bind o=zeros:8 --print o
// want: o: 2 2 2 2 2 2 2 2

StructuredBuffer<uint> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(8, 1, 1)]
void main(uniform uint far, uint t : SV_DispatchThreadID) {
    o[t] = x[far] + x[0xf0000000] + x[1];
    o[far] = 9;
}
