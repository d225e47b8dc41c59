// Textures as globals, in blocks and structs, through functions, and with declared formats and other texel types.
struct Layer {
    Texture2D<half4> image;
    SamplerState sampler;
    float weight;
}

ParameterBlock<Layer> base;
Texture2D<float3> detail;
[format("rgba32f")] RWTexture2D<float4> canvas;
RWTexture2D<float> unused;

float4 shade(Layer layer) { return float4(layer.image.SampleLevel(layer.sampler, float2(0.5), 0)) * layer.weight; }

void add(RWTexture2D<float4> image, uint2 at, float4 value) { image[at] += value; }

[shader("compute")]
[numthreads(1, 1, 1)]
void forms(uniform Layer top) {
    add(canvas, uint2(1, 0), shade(base) + shade(top) + float4(detail[uint2(0, 0)], 0));
}

[shader("compute")] [numthreads(4, 1, 1)]
void chosen(uniform Texture2D<float> first, uniform Texture2D<float> second, uniform SamplerState clamps,
            uniform SamplerState borders, uniform RWStructuredBuffer<float> seen, uint t : SV_DispatchThreadID) {
    var image = first;
    for (uint i = 0; i < t % 2; ++i) image = second;
    seen[t] = image.Load(int3(0)) + 10 * image.SampleLevel(t < 2 ? clamps : borders, float2(5), 0);
}
