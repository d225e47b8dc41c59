// The derivative of fmod with respect to its divisor is minus the whole quotient.
// run: --threads 4 --bind x=7,2,9.5,4,1,3,-7,2 --bind o=zeros:4 --print o
// want: o: -3 -2 0 3

StructuredBuffer<float2> x;
RWStructuredBuffer<float> o;

[Differentiable] float wrapped(no_diff float v, float period) { return fmod(v, period); }

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = fwd_diff(wrapped)(x[t].x, diffPair(x[t].y, 1.0)).d;
}
