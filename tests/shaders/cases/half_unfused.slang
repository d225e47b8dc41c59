// In unfused mode a product of halves is rounded before it is added to.
// run: --threads 4 --float-mode unfused --bind a=33,45,63,3 --bind b=65,47,63,5 --bind c=-2144,-2112,-3968,1 --bind o=zeros:4 --print o
// want: o: 0 4 0 16

StructuredBuffer<half> a;
StructuredBuffer<half> b;
StructuredBuffer<half> c;
RWStructuredBuffer<half> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = a[t] * b[t] + c[t];
}
