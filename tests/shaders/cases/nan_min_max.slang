// min and max of a number and a NaN give the number, whichever comes first.
// run: --threads 4 --bind x=nan,2,3,nan,nan,-inf,1,5 --bind o=zeros:4 --print o
// want: o: 2 2 1 2 3 3 1 0 -inf -inf 1 0 1 5 1 5

StructuredBuffer<float2> x;
RWStructuredBuffer<float4> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    float2 v = x[t];
    o[t] = float4(min(v.x, v.y), max(v.x, v.y), min(v.x, 1.0), max(0.0, v.y));
}
