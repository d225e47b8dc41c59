// A buffer can hold vectors of bools.
// run: --threads 4 --bind x=0,0,1,0,0,1,1,1 --bind o=zeros:4 --print o
// want: o: 0 1 2 3

StructuredBuffer<bool2> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = uint(x[t].x) + 2 * uint(x[t].y);
}
