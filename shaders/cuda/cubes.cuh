// A cube is six layers, so that shaders can also load and store its faces. The hardware filters inside a face, and this
// file filters across its edges. `at` is a direction and the number of a cube.

// A point of a face, whose coordinates go from 0 to 1.
INGOT_INLINE float3 ingot_on_face(float x, float y, float z) {
    const bool is_z = fabsf(z) >= fmaxf(fabsf(x), fabsf(y));
    const bool is_y = !is_z && fabsf(y) >= fabsf(x);
    const float major = is_z ? z : is_y ? y : x;
    const float side = major < 0.0f ? -1.0f : 1.0f;
    const float scale = __fdividef(0.5f, fabsf(major));
    return {fmaf(is_z ? side * x : is_y ? x : -side * z, scale, 0.5f), fmaf(is_y ? side * z : -y, scale, 0.5f),
            (is_z ? 4.0f : is_y ? 2.0f : 0.0f) + (major < 0.0f ? 1.0f : 0.0f)};
}

// The point of the cube in the direction of a point that lies past its face's edge.
INGOT_INLINE float3 ingot_over_edge(float3 point) {
    const int face = int(point.z);
    const float side = face % 2 != 0 ? -1.0f : 1.0f;
    const float s = 2 * point.x - 1;
    const float t = 2 * point.y - 1;
    return face < 2 ? ingot_on_face(side, -t, -side * s) : face < 4 ? ingot_on_face(s, side, side * t) : ingot_on_face(side * s, -t, side);
}

struct IngotFootprint {
    // With x as the lowest bit.
    float4 texels[4];
};

// The four texels from (x, y) on. At a corner of the cube there are only three, and their mean stands for the fourth.
__device__ __noinline__ IngotFootprint ingot_cube_footprint(IngotTexture texture, float x, float y, float face, float first_layer, u32 level) {
    const float length = float(texture.length(0, level));
    IngotFootprint found;
    float4 sum = {};
    int missing = -1;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        const float3 centre{ingot_centre(x + float(i & 1), length), ingot_centre(y + float(i >> 1), length), face};
        const float3 point = ingot_over_edge(centre);
        const float4 texel = found.texels[i] = ingot_fetch_nearest<ingot_layered>(texture, {point.x, point.y, first_layer + point.z}, level);
        if (fminf(fabsf(centre.x - 0.5f), fabsf(centre.y - 0.5f)) > 0.5f) {
            missing = i;
        } else {
            sum = {sum.x + texel.x, sum.y + texel.y, sum.z + texel.z, sum.w + texel.w};
        }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        if (i == missing && texture.format().type() < ingot_uint) {
            found.texels[i] = {sum.x / 3, sum.y / 3, sum.z / 3, sum.w / 3};
        }
    }
    return found;
}

INGOT_INLINE float4 ingot_sample_cube(IngotTexture texture, u32 sampler, float4 at, float level) {
    const float3 point = ingot_on_face(at.x, at.y, at.z);
    const float first_layer = 6 * ingot_nearest_layer(at.w, texture.layers() / 6);
    const float3 in_layer{point.x, point.y, first_layer + point.z};
    const auto filter = [&](u32 whole) {
        if ((sampler & 3) == 0) {
            return ingot_fetch_nearest<ingot_layered>(texture, in_layer, whole);
        }
        const float length = float(texture.length(0, whole));
        const float x = point.x * length - 0.5f;
        const float y = point.y * length - 0.5f;
        if (fminf(x, y) >= 0.0f && fmaxf(x, y) <= length - 1 && !texture.format().is_packed()) {
            return ingot_fetch<ingot_layered>(texture.field(ingot_clamp), in_layer, texture.first() + whole);
        }
        const IngotFootprint around = ingot_cube_footprint(texture, floorf(x), floorf(y), point.z, first_layer, whole);
        return ingot_mix(ingot_mix(around.texels[0], around.texels[1], x - floorf(x)),
                         ingot_mix(around.texels[2], around.texels[3], x - floorf(x)), y - floorf(y));
    };
    return ingot_complete(ingot_across_levels(texture, sampler, level, filter), texture.format());
}

INGOT_INLINE float4 ingot_gather_cube(IngotTexture texture, u32, float4 at, u32 channel) {
    const float3 point = ingot_on_face(at.x, at.y, at.z);
    const float length = float(texture.length(0, 0));
    constexpr float back = 0.5f - 1.0f / 512;
    const IngotFootprint around = ingot_cube_footprint(texture, floorf(point.x * length - back), floorf(point.y * length - back), point.z,
                                                       6 * ingot_nearest_layer(at.w, texture.layers() / 6), 0);
    const auto texel = [&](int i) { return ingot_channel(ingot_complete(around.texels[i], texture.format()), channel); };
    return {texel(2), texel(3), texel(1), texel(0)};
}
