// mad multiplies and adds integers.
// run: --threads 4 --bind x=3,4,5,-7,6,2,100000,3000,1,0,9,-9 --bind o=zeros:4 --print o
// want: o: 17 -40 300000001 -9

StructuredBuffer<int3> x;
RWStructuredBuffer<int> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    int3 v = x[t];
    o[t] = mad(v.x, v.y, v.z);
}
