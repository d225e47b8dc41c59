// A list gives a matrix by rows, even if the shader stores it as column_major.
// run: --threads 2 --bind x=1,2,3,4,5,6 --bind o=zeros:2 --print o
// want: o: 1 2 3 4 5 6

struct Transform { column_major float2x3 m; };
StructuredBuffer<Transform> x;
RWStructuredBuffer<float3> o;

[shader("compute")] [numthreads(2, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    o[t] = x[0].m[t];
}
