// A constant array of halves can be indexed at run time.
// run: --threads 4 --bind which=3,0,2,1 --bind o=zeros:4 --print o
// want: o: -1 0.5 2 0.25

static const half weights[4] = {0.5h, 0.25h, 2.0h, -1.0h};
StructuredBuffer<uint> which;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = weights[which[t]];
}
