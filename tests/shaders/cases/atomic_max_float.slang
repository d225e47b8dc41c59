// InterlockedMax of floats leaves the largest.
// run: --threads 4 --bind x=1.5,-2,8.25,3 --bind largest=-100 --print largest
// want: largest: 8.25
// may be refused on vulkan: AtomicMinMax

StructuredBuffer<float> x;
RWStructuredBuffer<float> largest;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    InterlockedMax(largest[0], x[t]);
}
