// A texture is the address of a record, with its first level in bits 0 to 3 and its number of levels, less one, in bits
// 4 to 7. A sampler is `driver::pack` of one. The hardware filters within a level, through one of the record's texture
// objects; the rest is done here, so that any sampler works with any texture.

enum IngotWrap { ingot_repeat, ingot_mirror, ingot_clamp, ingot_border };
// In a layered texture, z is the layer itself.
enum IngotKind { ingot_flat, ingot_layered, ingot_volume };

// The record is as backend/cuda/image.hpp has it. Its first four objects filter linearly, one for each IngotWrap.
struct IngotTexture {
    static constexpr u32 nearest = 4;

    u64 word;

    INGOT_INLINE u64 field(u32 index) const { return ingot_constant((const u64*)ingot_global(word & ~255ULL) + index); }
    INGOT_INLINE u32 first() const { return u32(word) & 15; }
    INGOT_INLINE u32 levels() const { return (u32(word) >> 4 & 15) + 1; }
    INGOT_INLINE IngotFormat format() const { return {u32(field(6) >> 32)}; }
    INGOT_INLINE u64 surface() const { return field(7 + first()); }
    INGOT_INLINE int layers() const { return int(field(6)); }
    INGOT_INLINE int length(int axis, u32 level) const {
        const u32 whole = u32(field(5 + axis / 2) >> (axis % 2 * 32));
        return int(max(whole >> min(first() + level, 31U), 1U));
    }
};

INGOT_INLINE float4 ingot_mix(float4 a, float4 b, float share) {
    return {fmaf(b.x - a.x, share, a.x), fmaf(b.y - a.y, share, a.y), fmaf(b.z - a.z, share, a.z), fmaf(b.w - a.w, share, a.w)};
}

INGOT_INLINE float ingot_channel(float4 texel, u32 channel) {
    return channel == 0 ? texel.x : channel == 1 ? texel.y : channel == 2 ? texel.z : texel.w;
}

// Sampled textures

template <int kind>
INGOT_INLINE float4 ingot_fetch(u64 object, float3 at, u32 level) {
    float4 texel;
    if (kind == ingot_flat) {
        asm("tex.level.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], %7;"
            : "=f"(texel.x), "=f"(texel.y), "=f"(texel.z), "=f"(texel.w)
            : "l"(object), "f"(at.x), "f"(at.y), "f"(float(level)));
    } else if (kind == ingot_layered) {
        asm("tex.level.a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}], %8;"
            : "=f"(texel.x), "=f"(texel.y), "=f"(texel.z), "=f"(texel.w)
            : "l"(object), "r"(int(at.z)), "f"(at.x), "f"(at.y), "f"(float(level)));
    } else {
        asm("tex.level.3d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}], %8;"
            : "=f"(texel.x), "=f"(texel.y), "=f"(texel.z), "=f"(texel.w)
            : "l"(object), "f"(at.x), "f"(at.y), "f"(at.z), "f"(float(level)));
    }
    return texel;
}

INGOT_INLINE float ingot_centre(float texel, float length) { return __fdividef(texel + 0.5f, length); }

INGOT_INLINE float ingot_nearest_layer(float layer, int layers) { return fminf(fmaxf(rintf(layer), 0.0f), float(layers - 1)); }

template <int kind>
INGOT_INLINE float4 ingot_fetch_nearest(IngotTexture texture, float3 at, u32 level) {
    const float4 texel = ingot_fetch<kind>(texture.field(IngotTexture::nearest), at, texture.first() + level);
    return texture.format().is_packed() ? ingot_unpack(__float_as_uint(texel.x), texture.format()) : texel;
}

template <int kind>
INGOT_INLINE float4 ingot_load_texel(IngotTexture texture, int x, int y, int z, u32 level) {
    const float3 at{ingot_centre(x, texture.length(0, level)), ingot_centre(y, texture.length(1, level)),
                    kind == ingot_layered ? float(z) : ingot_centre(z, texture.length(2, level))};
    return ingot_complete(ingot_fetch_nearest<kind>(texture, at, level), texture.format());
}

// For the samplers that no texture object matches. Each axis is wrapped here, and the hardware still filters. The
// border takes the share of the filter's footprint that lies outside.
template <int kind>
INGOT_INLINE float4 ingot_filter_unusually(IngotTexture texture, u32 sampler, float3 where, u32 level) {
    const bool linear = (sampler & 3) != 0;
    float at[] = {where.x, where.y, where.z};
    float inside = 1.0f;
    bool repeats = false;
#pragma unroll
    for (int axis = 0; axis < (kind == ingot_volume ? 3 : 2); ++axis) {
        const u32 wrap = sampler >> (4 + 2 * axis) & 3;
        const float length = float(texture.length(axis, level));
        float texel = linear ? at[axis] * length - 0.5f : floorf(at[axis] * length);
        if (wrap <= ingot_mirror) {
            const float period = wrap == ingot_mirror ? 2 * length : length;
            texel -= period * floorf((texel + 0.5f) / period);
            texel = texel > length - 0.5f ? period - 1 - texel : texel;
        } else if (wrap == ingot_border) {
            inside *= __saturatef(fminf(texel + 1, length - texel));
        }
        repeats = repeats || wrap == ingot_repeat;
        at[axis] = (wrap == ingot_repeat ? texel + 0.5f : fminf(fmaxf(texel + 0.5f, 0.5f), length - 0.5f)) / length;
    }
    const float4 texel =
        linear ? ingot_fetch<kind>(texture.field(repeats ? ingot_repeat : ingot_clamp), {at[0], at[1], at[2]}, texture.first() + level)
               : ingot_fetch_nearest<kind>(texture, {at[0], at[1], at[2]}, level);
    const u32 border = sampler >> 10 & 3;
    const float shade = border == 2 ? 1.0f : 0.0f;
    const float4 outside{shade, shade, shade, border != 0 ? 1.0f : 0.0f};
    return inside == 1.0f ? texel : inside == 0.0f ? outside : ingot_mix(outside, texel, inside);
}

// A format that the hardware cannot filter is blended here from its nearest texels. Any other takes one round.
template <int kind>
__device__ __noinline__ float4 ingot_filter_in_code(IngotTexture texture, u32 sampler, float3 where, u32 level) {
    constexpr int axes = kind == ingot_volume ? 3 : 2;
    const bool blends = (sampler & 3) != 0 && texture.format().is_packed();
    float4 sum = {};
#pragma unroll 1
    for (int corner = 0; corner < 1 << axes; ++corner) {
        float at[] = {where.x, where.y, where.z};
        float weight = 1.0f;
#pragma unroll
        for (int axis = 0; blends && axis < axes; ++axis) {
            const float length = float(texture.length(axis, level));
            const float position = at[axis] * length - 0.5f;
            const float texel = floorf(position) + float(corner >> axis & 1);
            weight *= 1.0f - fabsf(position - texel);
            at[axis] = ingot_centre(texel, length);
        }
        if (weight > 0.0f) {
            const float4 texel = ingot_filter_unusually<kind>(texture, blends ? sampler & ~3U : sampler, {at[0], at[1], at[2]}, level);
            if (!blends) {
                return texel;
            }
            sum = {fmaf(texel.x, weight, sum.x), fmaf(texel.y, weight, sum.y), fmaf(texel.z, weight, sum.z), fmaf(texel.w, weight, sum.w)};
        }
    }
    return sum;
}

template <int kind>
INGOT_INLINE bool ingot_has_object(IngotTexture texture, u32 sampler) {
    const u32 wrap = sampler >> 4 & 3;
    const bool is_alike = (sampler >> 4 & (kind == ingot_volume ? 0x3f : 0xf)) == wrap * (kind == ingot_volume ? 0x15 : 0x5);
    return is_alike & !texture.format().is_packed() &
           ((sampler & 3) != 0 ? (wrap != ingot_border) | ((sampler >> 10 & 3) == 0) : wrap == ingot_clamp);
}

// Whether one of the texture's objects matches the sampler, and gives the channels in order.
template <int kind>
INGOT_INLINE bool ingot_samples_directly(IngotTexture texture, u32 sampler) {
    return ingot_has_object<kind>(texture, sampler) & (texture.format().packing() != ingot_bgra);
}

template <int kind>
INGOT_INLINE float4 ingot_filter(IngotTexture texture, u32 sampler, float3 at, u32 level, bool direct) {
    const bool linear = (sampler & 3) != 0;
    const u64 object = texture.field(linear ? sampler >> 4 & 3 : IngotTexture::nearest);
    return direct || ingot_has_object<kind>(texture, sampler) ? ingot_fetch<kind>(object, at, texture.first() + level)
                                                              : ingot_filter_in_code<kind>(texture, sampler, at, level);
}

// Blends what `filter` gives for one or two whole levels.
template <class Filter>
INGOT_INLINE float4 ingot_across_levels(IngotTexture texture, u32 sampler, float level, const Filter& filter) {
    u32 low = 0;
    float share = 0.0f;
    if (level > 0.0f) {
        level = fminf(level, float(texture.levels() - 1));
        level = (sampler >> 2 & 3) != 0 ? level : ceilf(level - 0.5f);
        low = u32(level);
        share = level - float(low);
    }
    float4 texel = filter(low);
    if (share != 0.0f) {
        texel = ingot_mix(texel, filter(low + 1), share);
    }
    return texel;
}

// `direct` is a constant, which says that `ingot_samples_directly` is known to hold.
template <int kind>
INGOT_INLINE float4 ingot_sample(IngotTexture texture, u32 sampler, float3 at, float level, bool direct = false) {
    at.z = kind == ingot_layered ? ingot_nearest_layer(at.z, texture.layers()) : at.z;
    const float4 texel =
        ingot_across_levels(texture, sampler, level, [&](u32 whole) { return ingot_filter<kind>(texture, sampler, at, whole, direct); });
    return ingot_complete(texel, texture.format(), !direct);
}

template <int kind>
__device__ __noinline__ float4 ingot_sample_out_of_line(IngotTexture texture, u32 sampler, float3 at, float level) {
    return ingot_sample<kind>(texture, sampler, at, level);
}

// For a pair that the kernel tested at its start. The rare copy of the shader makes calls, so that it does not raise
// the number of registers that the usual copy gets.
template <int kind>
INGOT_INLINE float4 ingot_sample_tested(IngotTexture texture, u32 sampler, float3 at, float level, bool direct) {
    return direct ? ingot_sample<kind>(texture, sampler, at, level, true) : ingot_sample_out_of_line<kind>(texture, sampler, at, level);
}

// `at` is a corner where four texels meet.
template <int kind>
INGOT_INLINE float4 ingot_gather(IngotTexture texture, u32 sampler, float3 at, u32 channel) {
    const float layer = kind == ingot_layered ? ingot_nearest_layer(at.z, texture.layers()) : 0.0f;
    const float x = ingot_centre(0.0f, texture.length(0, 0));
    const float y = ingot_centre(0.0f, texture.length(1, 0));
    const auto texel = [&](float across, float down) {
        const float4 own = ingot_filter<kind>(texture, sampler & ~3U, {at.x + across, at.y + down, layer}, 0, false);
        return ingot_channel(ingot_complete(own, texture.format()), channel);
    };
    return {texel(-x, y), texel(x, y), texel(x, -y), texel(-x, -y)};
}

// Storage images. A surface moves raw bytes, and takes x in bytes.

template <int kind>
struct IngotTexelPlace {
    u64 surface;
    int x, y, z;

    template <class Raw>
    INGOT_INLINE Raw read() const {
        Raw raw;
        kind == ingot_flat      ? surf2Dread(&raw, surface, x * int(sizeof raw), y, cudaBoundaryModeZero)
        : kind == ingot_layered ? surf2DLayeredread(&raw, surface, x * int(sizeof raw), y, z, cudaBoundaryModeZero)
                                : surf3Dread(&raw, surface, x * int(sizeof raw), y, z, cudaBoundaryModeZero);
        return raw;
    }
    template <class Raw>
    INGOT_INLINE void write(Raw raw) const {
        kind == ingot_flat      ? surf2Dwrite(raw, surface, x * int(sizeof raw), y, cudaBoundaryModeZero)
        : kind == ingot_layered ? surf2DLayeredwrite(raw, surface, x * int(sizeof raw), y, z, cudaBoundaryModeZero)
                                : surf3Dwrite(raw, surface, x * int(sizeof raw), y, z, cudaBoundaryModeZero);
    }
};

INGOT_INLINE float ingot_from_byte(u32 bits) { return float(bits & 255) / 255.0f; }
INGOT_INLINE u32 ingot_to_byte(float value) { return __float2uint_rn(__saturatef(value) * 255.0f); }
INGOT_INLINE u32 ingot_to_halves(float low, float high) { return ingot_to_half(low) | u32(ingot_to_half(high)) << 16; }
INGOT_INLINE bool ingot_has_words(IngotFormat format) { return format.bytes() == 4 * format.channels(); }

// The commonest formats come first, and are converted in line.
template <int kind>
INGOT_INLINE float4 ingot_load_image(IngotTexture texture, int x, int y, int z) {
    const IngotTexelPlace<kind> place{texture.surface(), x, y, z};
    const IngotFormat format = texture.format();
    if (format.word == ingot_rgba8) {
        const u32 bits = place.template read<u32>();
        return {ingot_from_byte(bits), ingot_from_byte(bits >> 8), ingot_from_byte(bits >> 16), ingot_from_byte(bits >> 24)};
    }
    if (format.bytes() == 16) {
        return place.template read<float4>();
    }
    const uint2 bits = format.bytes() == 8   ? place.template read<uint2>()
                       : format.bytes() == 4 ? uint2{place.template read<u32>()}
                       : format.bytes() == 2 ? uint2{place.template read<u16>()}
                                             : uint2{place.template read<u8>()};
    if (format.word == ingot_rgba16f) {
        return {ingot_from_half(bits.x), ingot_from_half(bits.x >> 16), ingot_from_half(bits.y), ingot_from_half(bits.y >> 16)};
    }
    return ingot_complete(ingot_has_words(format) ? float4{__uint_as_float(bits.x), __uint_as_float(bits.y)}
                                                  : ingot_unpack(bits.x | u64(bits.y) << 32, format),
                          format);
}

template <int kind>
INGOT_INLINE void ingot_store_image(IngotTexture texture, int x, int y, int z, float4 texel) {
    const IngotTexelPlace<kind> place{texture.surface(), x, y, z};
    const IngotFormat format = texture.format();
    if (format.word == ingot_rgba8) {
        place.write(ingot_to_byte(texel.x) | ingot_to_byte(texel.y) << 8 | ingot_to_byte(texel.z) << 16 | ingot_to_byte(texel.w) << 24);
    } else if (format.word == ingot_rgba16f) {
        place.write(uint2{ingot_to_halves(texel.x, texel.y), ingot_to_halves(texel.z, texel.w)});
    } else if (format.bytes() == 16) {
        place.write(texel);
    } else {
        const u64 bits = ingot_has_words(format) ? __float_as_uint(texel.x) | u64(__float_as_uint(texel.y)) << 32
                                                 : ingot_pack(ingot_complete(texel, format), format);
        format.bytes() == 8   ? place.write(uint2{u32(bits), u32(bits >> 32)})
        : format.bytes() == 4 ? place.write(u32(bits))
        : format.bytes() == 2 ? place.write(u16(bits))
                              : place.write(u8(bits));
    }
}
