// The remainder of two ints has the sign of the dividend.
// run: --threads 4 --bind a=-7,7,-7,-1 --bind b=3,-3,-3,2 --bind o=zeros:4 --print o
// want: o: -1 1 -1 -1

StructuredBuffer<int> a;
StructuredBuffer<int> b;
RWStructuredBuffer<int> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = a[t] % b[t];
}
