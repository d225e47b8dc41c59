// Ways of reaching textures.
import ingot;

[ingot_compute]
[numthreads(64, 1, 1)]
void sample_2d(Interpolated<float4> image, Filter first, Filter second, BufRO<float4> places, Scattered<float4> result,
               ThreadId id) {
    let at = places[id.x];
    result[2 * id.x] = image.SampleLevel(first, at.xy, at.w);
    result[2 * id.x + 1] = image.SampleLevel(second, at.xy, at.w);
}

[shader("compute")]
[numthreads(64, 1, 1)]
void sample_3d(uniform Texture3D<float4> image, uniform SamplerState first, uniform SamplerState second,
               uniform StructuredBuffer<float4> places, uniform RWStructuredBuffer<float4> result,
               uint3 id : SV_DispatchThreadID) {
    let at = places[id.x];
    result[2 * id.x] = image.SampleLevel(first, at.xyz, at.w);
    result[2 * id.x + 1] = image.SampleLevel(second, at.xyz, at.w);
}

[ingot_compute]
[numthreads(1, 1, 1)]
void measure(Texture2D<float> flat, Texture3D<float2> deep, RWTexture2D<float4> flat_image, RWTexture3D<float> deep_image,
             Scattered<uint> result) {
    uint x, y, z, levels;
    flat.GetDimensions(1, x, y, levels);
    result[0] = x * 10000 + y * 100 + levels;
    deep.GetDimensions(1, x, y, z, levels);
    result[1] = x * 1000000 + y * 10000 + z * 100 + levels;
    float width, height;
    flat_image.GetDimensions(width, height);
    result[2] = uint(width * 100 + height);
    deep_image.GetDimensions(x, y, z);
    result[3] = x * 10000 + y * 100 + z;
}

// Each texel takes its right neighbour, so that a round that starts too soon shows.
[ingot_compute]
[numthreads(8, 8, 1)]
void shift(Texture2D<uint> from, RWTexture2D<uint> to, uint salt, ThreadId id) {
    uint width, height;
    from.GetDimensions(width, height);
    to[id.xy] = from[uint2((id.x + 1) % width, id.y)] * 3 + salt;
}

[ingot_compute]
[numthreads(8, 8, 1)]
void invert(Interpolated<float4> input, Filter filter, DirectSpatial<float4> output, ThreadId id) {
    float2 size;
    output.GetDimensions(size.x, size.y);
    let colour = input.SampleLevel(filter, (float2(id.xy) + 0.5) / size, 0);
    output[id.xy] = float4(1 - colour.rgb, colour.a);
}

struct Material {
    BindlessTexture<Texture2D<float4>> colour;
    BindlessTexture<RWTexture2D<float>> mark;
}

[ingot_compute]
[numthreads(64, 1, 1)]
void through_handles(BufRO<Material> materials, Filter filter, BindlessTexture<Texture3D<uint>> volume,
                     Scattered<float> result, ThreadId id) {
    let material = materials[id.x];
    let seen = material.colour.is_null ? -1 : material.colour.get().SampleLevel(filter, float2(0.5), 0).g;
    result[id.x] = seen + volume.get().Load(int4(1, 1, 1, 0));
    let mark = material.mark.get();
    mark[uint2(0, 0)] = mark[uint2(0, 0)] + id.x;
}
