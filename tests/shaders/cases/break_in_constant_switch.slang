// A break leaves a switch whose selector is a constant.
// run: --threads 4 --bind x=1,0,1,0 --bind o=zeros:4 --print o
// want: o: 1 11 1 11

StructuredBuffer<uint> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    switch (3) {
    case 0: o[t] = 20; break;
    default:
        if (x[t] == 1) break;
        o[t] = 10;
    }
    o[t] += 1;
}
