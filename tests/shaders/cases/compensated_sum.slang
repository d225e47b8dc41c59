// The correction of a compensated sum is not optimised away.
// run: --threads 1 --bind x=16777216,1,1,1,1,1,1,-16777216 --bind o=zeros:1 --print o
// want: o: 6

StructuredBuffer<float> x;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    float sum = 0;
    float lost = 0;
    for (uint i = 0; i < 8; ++i) {
        float term = x[i] - lost;
        float next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    o[0] = sum;
}
