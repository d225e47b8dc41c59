// WaveMatch gives each lane the mask of the lanes that hold the same value.
// run: --threads 4 --bind x=5,9,5,2 --bind o=zeros:4 --print o
// want: o: 5 0 0 0 2 0 0 0 5 0 0 0 8 0 0 0
// may be refused on vulkan: partitioned subgroups

StructuredBuffer<uint> x;
RWStructuredBuffer<uint4> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = WaveMatch(x[t]);
}
