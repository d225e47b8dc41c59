// WavePrefixSum leaves out the lane's own value, even if that is infinite.
// run: --threads 4 --bind x=1,2,4,inf --bind o=zeros:4 --print o
// want: o: 0 1 3 7

StructuredBuffer<float> x;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = WavePrefixSum(x[t]);
}
