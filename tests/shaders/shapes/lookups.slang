// Each way to look into a texture, for the shape that these macros give: TEXTURE, AXES, LAYERED and CUBE.
struct Lookup {
    float3 at;
    float level;
    float layer;
    float reference;
    float3 gradient;
}

TEXTURE<float4> image;
TEXTURE<float> depths;
SamplerState filter;
SamplerComparisonState comparer;
StructuredBuffer<Lookup> lookups;
RWStructuredBuffer<float4[8]> results;

#if AXES == 1
#define PART(v) v.x
#define OFFSET 2
#elif AXES == 2
#define PART(v) v.xy
#define OFFSET int2(2, -3)
#else
#define PART(v) v
#define OFFSET int3(2, -3, 1)
#endif

[shader("compute")] [numthreads(64, 1, 1)]
void look(uint id : SV_DispatchThreadID) {
    let lookup = lookups[id];
#if LAYERED
    let at = vector<float, AXES + 1>(PART(lookup.at), lookup.layer);
#else
    let at = PART(lookup.at);
#endif
    float4 seen[8] = {};
    seen[0] = image.SampleLevel(filter, at, lookup.level);
    seen[1] = image.SampleGrad(filter, at, PART(lookup.gradient) / 3, PART(lookup.gradient));
#if !CUBE
    seen[2] = image.SampleLevel(filter, at, lookup.level, OFFSET);
#endif
#if AXES == 2 || CUBE
    seen[3] = image.GatherGreen(filter, at);
    seen[4] = depths.GatherCmp(comparer, at, lookup.reference);
#endif
#if AXES == 2
    seen[5] = image.GatherAlpha(filter, at, OFFSET);
    seen[6] = image.GatherRed(filter, at, int2(1, 0), int2(0, -2), OFFSET, int2(-4, 4));
#endif
#if AXES < 3 || CUBE
    seen[7].x = depths.SampleCmpLevelZero(comparer, at, lookup.reference);
    seen[7].y = depths.SampleCmpLevel(comparer, at, lookup.reference, lookup.level);
#endif
#if AXES < 3
    seen[7].z = depths.SampleCmpLevelZero(comparer, at, lookup.reference, OFFSET);
#endif
    results[id] = seen;
}
