// Only the lanes that take a short branch count in its reductions and scans, whichever operation combines them.
// run: --groups 1 --bind x=5,-2,7,-4 --bind o=zeros:28 --print o
// want: o: 12 5 7 35 5 7 2  -6 -4 -2 8 -4 -2 2  12 5 7 35 5 7 2  -6 -4 -2 8 -4 -2 2

StructuredBuffer<int> x;
RWStructuredBuffer<int> o;

#define SIDES(operation) (v > 0 ? operation(v) : operation(v))

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    const int v = x[t];
    o[7 * t] = SIDES(WaveActiveSum);
    o[7 * t + 1] = SIDES(WaveActiveMin);
    o[7 * t + 2] = SIDES(WaveActiveMax);
    o[7 * t + 3] = SIDES(WaveActiveProduct);
    o[7 * t + 4] = SIDES(WaveActiveBitAnd);
    o[7 * t + 5] = SIDES(WaveActiveBitOr);
    o[7 * t + 6] = SIDES(WaveActiveBitXor);
}
