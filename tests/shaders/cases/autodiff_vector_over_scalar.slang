// The gradient of a vector sum that is divided by a scalar sum from the same loop is right.
// run: --threads 2 --bind x=1,2,3,0.5 --bind o=zeros:2 --print o
// want: o: 2.2222222 2 2.4444444 1.4074074
// tolerance: 1e-5
// known fault: o: 0 0 0 0

StructuredBuffer<float2> x;
RWStructuredBuffer<float2> o;

[Differentiable] float blend(float2 p) {
    float2 total = 0;
    float weights = 0;
    [MaxIters(3)] for (int i = 0; i < 3; ++i) {
        total += p * float(i + 1) * (p.y + i);
        weights += p.y + i;
    }
    return dot(total / weights, float2(1, 1));
}

[shader("compute")] [numthreads(2, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    var p = diffPair(x[t]);
    bwd_diff(blend)(p, 1.0);
    o[t] = p.d;
}
