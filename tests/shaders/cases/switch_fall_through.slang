// A variable keeps the value that it got in a case which falls through.
// run: --threads 4 --bind x=0,1,2,3 --bind o=zeros:4 --print o
// want: o: 0 119 102 3

StructuredBuffer<uint> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    uint v = t;
    switch (x[t]) {
    case 1: v = 19;
    case 2: o[t] = 100; break;
    default: break;
    }
    o[t] += v;
}
