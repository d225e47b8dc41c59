// Comparing two float matrices gives a matrix of bools.
// run: --threads 4 --bind x=1,5,3,8,2,4,3,9 --bind o=zeros:4 --print o
// want: o: 1 0 0 1
// refused: crashed the compiler

StructuredBuffer<float2x2> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    bool2x2 less = x[0] < x[1];
    o[t] = less[t / 2][t % 2] ? 1 : 0;
}
