// A switch on a bool takes the case with its value.
// run: --threads 4 --bind x=3,8,-1,6 --bind o=zeros:4 --print o
// want: o: 10 20 10 20
// refused: crashed the compiler

StructuredBuffer<int> x;
RWStructuredBuffer<int> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    switch (x[t] > 5) {
    case false: o[t] = 10; break;
    case true: o[t] = 20; break;
    }
}
