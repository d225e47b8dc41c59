// A value that passes through a half is rounded, and overflows, even if it is widened again at once.
// run: --groups 1 --bind x=2211 --bind n=100000 --bind o=zeros:2 --print o
// want: o: 2212 inf

StructuredBuffer<float> x;
StructuredBuffer<uint> n;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    o[0] = float(half(x[0]));
    o[1] = float(half(n[0]));
}
