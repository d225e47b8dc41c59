// A remainder of floats is exact also where the rounded quotient is a whole number, and has the sign of the dividend.
// run: --groups 1 --bind x=0.77,-7.5,5,1000000 --bind y=0.11,2,inf,0.1 --bind o=zeros:4 --print o
// want: o: 0.109999985 -1.5 5 0.08509884
// tolerance: 1e-7
// needs: fma

StructuredBuffer<float> x;
StructuredBuffer<float> y;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) { o[t] = x[t] % y[t]; }
