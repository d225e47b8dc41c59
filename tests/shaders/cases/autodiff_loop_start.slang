// A loop whose counter starts at a value known only at run time can be differentiated backward.
// run: --threads 4 --bind reach=1,2,0,3 --bind o=zeros:4 --print o
// want: o: 10 60 6 280
// refused: a fault of its own

StructuredBuffer<int> reach;
RWStructuredBuffer<float> o;

[Differentiable] float window(float v, int r) {
    float sum = 0;
    [MaxIters(8)] for (int k = -r; k <= r; ++k) sum += v * v * float(k * k + 1);
    return sum;
}

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    var v = diffPair(float(t + 1));
    bwd_diff(window)(v, reach[t], 1.0);
    o[t] = v.d;
}
