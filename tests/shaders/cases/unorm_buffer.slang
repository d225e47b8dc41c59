// A buffer of unorm float holds plain floats.
// run: --threads 4 --bind x=0.25,0.5,0.75,1 --bind o=zeros:4 --print o
// want: o: 1 2 3 4
// refused: crashed the compiler

StructuredBuffer<unorm float> x;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    float v = x[t];
    o[t] = v * 4;
}
