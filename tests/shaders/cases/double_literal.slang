// A small double literal keeps all of its digits.
// run: --threads 4 --bind x=1,2,-4,1024 --bind o=zeros:4 --print o
// want: o: 1.2345678901234568e-05 2.4691357802469136e-05 -4.938271560493827e-05 0.012641975194864197

StructuredBuffer<double> x;
RWStructuredBuffer<double> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = x[t] * 1.2345678901234568e-5L;
}
