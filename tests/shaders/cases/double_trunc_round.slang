// trunc and round work on doubles of any size, and round takes a tie to the even integer.
// run: --threads 4 --bind x=2.5,-13.5,20000000.25,-4294967295.5 --bind o=zeros:4 --print o
// want: o: 2 2 -13 -14 20000000 20000000 -4294967295 -4294967296

StructuredBuffer<double> x;
RWStructuredBuffer<double2> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = double2(trunc(x[t]), round(x[t]));
}
