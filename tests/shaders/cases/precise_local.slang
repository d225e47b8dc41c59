// A precise local variable compiles, and its multiply and add are not fused.
// run: --threads 4 --bind x=4097,4097,-16785408,4099,4097,-16793600,3,5,1,8191,8191,-67092480 --bind o=zeros:4 --print o
// want: o: 0 4 16 0

StructuredBuffer<float3> x;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    float3 v = x[t];
    precise float sum = v.x * v.y + v.z;
    o[t] = sum;
}
