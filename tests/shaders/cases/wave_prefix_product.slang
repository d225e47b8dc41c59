// A vector WavePrefixProduct leaves out the lane's own value, even if that is zero.
// run: --threads 4 --bind x=2,3,4,0,0.5,5,0,7 --bind o=zeros:4 --print o
// want: o: 1 1 2 3 8 0 4 0

StructuredBuffer<float2> x;
RWStructuredBuffer<float2> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = WavePrefixProduct(x[t]);
}
