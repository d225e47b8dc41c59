// A break leaves a `do` loop that never repeats.
// run: --threads 4 --bind x=1,0,1,0 --bind o=zeros:4 --print o
// want: o: 1 11 1 11

StructuredBuffer<uint> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    do {
        if (x[t] == 1) break;
        o[t] = 10;
    } while (false);
    o[t] += 1;
}
