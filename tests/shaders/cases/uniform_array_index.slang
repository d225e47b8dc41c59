// Each thread can read a different element of an array that is a uniform parameter.
// run: --threads 8 --bind index=7,0,3,5,1,6,2,4 --bind o=zeros:8 --bind table=10,20,30,40,50,60,70,80 --print o
// want: o: 80 10 40 60 20 70 30 50

StructuredBuffer<uint> index;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(8, 1, 1)]
void main(uniform uint table[8], uint t : SV_DispatchThreadID) {
    o[t] = table[index[t]];
}
