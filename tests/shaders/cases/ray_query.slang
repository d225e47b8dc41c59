// A ray query is refused with its line and with what to write instead.
// run: --threads 1 --bind o=zeros:1 --print o
// refused: ray_query.slang:11: ray queries are not available; keep the hierarchy in a buffer

RaytracingAccelerationStructure scene;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    RayQuery<RAY_FLAG_NONE> query;
    query.TraceRayInline(scene, 0, 255, {float3(0), 0, float3(1), 1});
    o[0] = query.Proceed();
}
