// A double is made from two words, and taken apart again.
// run: --groups 1 --bind x=0,1074003968 --bind o=zeros:2 --print o
// want: o: 0 1075052544

StructuredBuffer<uint> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    uint low, high;
    asuint(2 * asdouble(x[0], x[1]), low, high);
    o[0] = low;
    o[1] = high;
}
