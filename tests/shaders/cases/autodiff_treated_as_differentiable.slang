// A function that is treated as differentiable keeps its value in a forward derivative.
// run: --threads 4 --bind x=1,2,3,-2 --bind o=zeros:4 --print o
// want: o: 11 11 24 12 39 13 -16 8
// known fault: o: 0 0 0 0 0 0 0 0

StructuredBuffer<float> x;
RWStructuredBuffer<float2> o;

[TreatAsDifferentiable] float level(float v) { return v + 10; }
[Differentiable] float scaled(float v) { return level(v) * v; }

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    let result = fwd_diff(scaled)(diffPair(x[t], 1.0));
    o[t] = float2(result.p, result.d);
}
