// A double converts to true unless it is zero.
// run: --threads 4 --bind x=0,1e-300,-2,0.5 --bind o=zeros:4 --print o
// want: o: 0 1 1 1

StructuredBuffer<double> x;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    bool set = bool(x[t]);
    o[t] = set ? 1 : 0;
}
