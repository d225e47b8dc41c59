// countof gives the number of elements of an array.
// run: --threads 1 --bind x=1,2,3,4,5,6,7 --bind o=zeros:1 --print o
// want: o: 28
// known fault: o: 10

StructuredBuffer<float> x;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    float kept[7];
    for (int i = 0; i < 7; ++i) kept[i] = x[i];
    for (int i = 0; i < countof(kept); ++i) o[0] += kept[i];
}
