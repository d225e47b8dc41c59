// A constant array of arrays can be indexed at run time.
// run: --threads 4 --bind at=0,0,1,2,0,2,1,0 --bind o=zeros:4 --print o
// want: o: 1 6 3 4

static const int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
StructuredBuffer<uint2> at;
RWStructuredBuffer<int> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = grid[at[t].x][at[t].y];
}
