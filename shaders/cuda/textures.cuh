// A texture is the address of a record, with its first level in bits 0 to 3 and its number of levels, less one, in bits
// 4 to 7. A sampler is `driver::pack` of one. The hardware filters within a level, through one of the record's texture
// objects; the rest is done here, so that any sampler works with any texture. Texels travel as four floats, which for
// an integer format hold its bits.

enum IngotFormat {
    ingot_r8, ingot_rg8, ingot_rgba8, ingot_srgba8, ingot_bgra8,
    ingot_r16f, ingot_rgba16f, ingot_r32f, ingot_r32u, ingot_rgba32f
};
enum IngotWrap { ingot_repeat, ingot_mirror, ingot_clamp, ingot_border };

// The record is as backend/cuda/image.hpp has it. Its first four objects filter linearly, one for each IngotWrap.
struct IngotTexture {
    static constexpr u32 nearest = 4;

    u64 word;

    INGOT_INLINE u64 field(u32 index) const { return ingot_constant((const u64*)ingot_global(word & ~255ULL) + index); }
    INGOT_INLINE u32 first() const { return u32(word) & 15; }
    INGOT_INLINE u32 levels() const { return (u32(word) >> 4 & 15) + 1; }
    INGOT_INLINE u32 format() const { return u32(field(6) >> 32); }
    INGOT_INLINE u64 surface() const { return field(7 + first()); }
    INGOT_INLINE int length(int axis, u32 level) const {
        const u32 whole = u32(field(5 + axis / 2) >> (axis % 2 * 32));
        return int(max(whole >> min(first() + level, 31U), 1U));
    }
};

// Puts the channels in order, and fills in those that the format lacks.
INGOT_INLINE float4 ingot_complete(float4 texel, u32 format, bool may_swap = true) {
    constexpr u32 singles = 1 << ingot_r8 | 1 << ingot_r16f | 1 << ingot_r32f | 1 << ingot_r32u;
    const bool single = (singles >> format & 1) != 0;
    const bool narrow = single || format == ingot_rg8;
    const bool swapped = may_swap && format == ingot_bgra8;
    const float one = format == ingot_r32u ? __uint_as_float(1) : 1.0f;
    return {swapped ? texel.z : texel.x, single ? 0.0f : texel.y, narrow ? 0.0f : swapped ? texel.x : texel.z,
            narrow ? one : texel.w};
}

INGOT_INLINE float4 ingot_mix(float4 a, float4 b, float share) {
    return {fmaf(b.x - a.x, share, a.x), fmaf(b.y - a.y, share, a.y), fmaf(b.z - a.z, share, a.z), fmaf(b.w - a.w, share, a.w)};
}

// Sampled textures

template <int axes>
INGOT_INLINE float4 ingot_fetch(u64 object, float3 at, u32 level) {
    float4 texel;
    if (axes == 2) {
        asm("tex.level.2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6}], %7;"
            : "=f"(texel.x), "=f"(texel.y), "=f"(texel.z), "=f"(texel.w)
            : "l"(object), "f"(at.x), "f"(at.y), "f"(float(level)));
    } else {
        asm("tex.level.3d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}], %8;"
            : "=f"(texel.x), "=f"(texel.y), "=f"(texel.z), "=f"(texel.w)
            : "l"(object), "f"(at.x), "f"(at.y), "f"(at.z), "f"(float(level)));
    }
    return texel;
}

INGOT_INLINE float ingot_centre(float texel, float length) { return __fdividef(texel + 0.5f, length); }

template <int axes>
INGOT_INLINE float4 ingot_load_texel(IngotTexture texture, int x, int y, int z, u32 level) {
    const float3 at{ingot_centre(x, texture.length(0, level)), ingot_centre(y, texture.length(1, level)),
                    ingot_centre(z, texture.length(2, level))};
    return ingot_complete(ingot_fetch<axes>(texture.field(IngotTexture::nearest), at, texture.first() + level), texture.format());
}

// For the samplers that no texture object matches. Each axis is wrapped here, and the hardware still filters. The
// border takes the share of the filter's footprint that lies outside.
template <int axes>
__device__ __noinline__ float4 ingot_filter_unusually(IngotTexture texture, u32 sampler, float3 where, u32 level) {
    const bool linear = (sampler & 3) != 0;
    float at[] = {where.x, where.y, where.z};
    float inside = 1.0f;
    bool repeats = false;
#pragma unroll
    for (int axis = 0; axis < axes; ++axis) {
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
    const u64 object = texture.field(!linear ? IngotTexture::nearest : repeats ? ingot_repeat : ingot_clamp);
    const float4 texel = ingot_fetch<axes>(object, {at[0], at[1], at[2]}, texture.first() + level);
    const u32 border = sampler >> 10 & 3;
    const float shade = border == 2 ? 1.0f : 0.0f;
    const float4 outside{shade, shade, shade, border != 0 ? 1.0f : 0.0f};
    return inside == 1.0f ? texel : inside == 0.0f ? outside : ingot_mix(outside, texel, inside);
}

template <int axes>
INGOT_INLINE bool ingot_has_object(u32 sampler) {
    const u32 wrap = sampler >> 4 & 3;
    const bool is_alike = (sampler >> 4 & (axes == 2 ? 0xf : 0x3f)) == wrap * (axes == 2 ? 0x5 : 0x15);
    return is_alike & ((sampler & 3) != 0 ? (wrap != ingot_border) | ((sampler >> 10 & 3) == 0) : wrap == ingot_clamp);
}

// Whether one of the texture's objects matches the sampler, and gives the channels in order.
template <int axes>
INGOT_INLINE bool ingot_samples_directly(IngotTexture texture, u32 sampler) {
    return ingot_has_object<axes>(sampler) & (texture.format() != ingot_bgra8);
}

template <int axes>
INGOT_INLINE float4 ingot_filter(IngotTexture texture, u32 sampler, float3 at, u32 level, bool direct) {
    const u64 object = texture.field((sampler & 3) != 0 ? sampler >> 4 & 3 : IngotTexture::nearest);
    if (direct || ingot_has_object<axes>(sampler)) {
        return ingot_fetch<axes>(object, at, texture.first() + level);
    }
    return ingot_filter_unusually<axes>(texture, sampler, at, level);
}

// `direct` is a constant, which says that `ingot_samples_directly` is known to hold.
template <int axes>
INGOT_INLINE float4 ingot_sample(IngotTexture texture, u32 sampler, float3 at, float level, bool direct) {
    u32 low = 0;
    float share = 0.0f;
    if (level > 0.0f) {
        level = fminf(level, float(texture.levels() - 1));
        level = (sampler >> 2 & 3) != 0 ? level : ceilf(level - 0.5f);
        low = u32(level);
        share = level - float(low);
    }
    float4 texel = ingot_filter<axes>(texture, sampler, at, low, direct);
    if (share != 0.0f) {
        texel = ingot_mix(texel, ingot_filter<axes>(texture, sampler, at, low + 1, direct), share);
    }
    return ingot_complete(texel, texture.format(), !direct);
}

// Storage images. A surface moves raw bytes, and takes x in bytes.

template <int axes>
struct IngotTexelPlace {
    u64 surface;
    int x, y, z;

    template <class Raw>
    INGOT_INLINE Raw read() const {
        Raw raw;
        axes == 2 ? surf2Dread(&raw, surface, x * int(sizeof raw), y, cudaBoundaryModeZero)
                  : surf3Dread(&raw, surface, x * int(sizeof raw), y, z, cudaBoundaryModeZero);
        return raw;
    }
    template <class Raw>
    INGOT_INLINE void write(Raw raw) const {
        axes == 2 ? surf2Dwrite(raw, surface, x * int(sizeof raw), y, cudaBoundaryModeZero)
                  : surf3Dwrite(raw, surface, x * int(sizeof raw), y, z, cudaBoundaryModeZero);
    }
};

INGOT_INLINE float ingot_from_byte(u32 bits) { return float(bits & 255) / 255.0f; }
INGOT_INLINE u32 ingot_to_byte(float value) { return __float2uint_rn(__saturatef(value) * 255.0f); }
INGOT_INLINE u32 ingot_to_halves(float low, float high) { return ingot_to_half(low) | u32(ingot_to_half(high)) << 16; }

template <int axes>
INGOT_INLINE float4 ingot_load_image(IngotTexture texture, int x, int y, int z) {
    const IngotTexelPlace<axes> place{texture.surface(), x, y, z};
    const u32 format = texture.format();
    float4 texel = {};
    if (format <= ingot_bgra8) {
        const u32 bits = format == ingot_r8    ? place.template read<u8>()
                         : format == ingot_rg8 ? place.template read<u16>()
                                               : place.template read<u32>();
        texel = {ingot_from_byte(bits), ingot_from_byte(bits >> 8), ingot_from_byte(bits >> 16), ingot_from_byte(bits >> 24)};
    } else if (format == ingot_r16f) {
        texel.x = ingot_from_half(place.template read<u16>());
    } else if (format == ingot_rgba16f) {
        const uint2 bits = place.template read<uint2>();
        texel = {ingot_from_half(bits.x), ingot_from_half(bits.x >> 16), ingot_from_half(bits.y), ingot_from_half(bits.y >> 16)};
    } else if (format == ingot_rgba32f) {
        texel = place.template read<float4>();
    } else {
        texel.x = place.template read<float>();
    }
    return ingot_complete(texel, format);
}

template <int axes>
INGOT_INLINE void ingot_store_image(IngotTexture texture, int x, int y, int z, float4 texel) {
    const IngotTexelPlace<axes> place{texture.surface(), x, y, z};
    const u32 format = texture.format();
    if (format <= ingot_bgra8) {
        const bool swapped = format == ingot_bgra8;
        const u32 bits = ingot_to_byte(swapped ? texel.z : texel.x) | ingot_to_byte(texel.y) << 8 |
                         ingot_to_byte(swapped ? texel.x : texel.z) << 16 | ingot_to_byte(texel.w) << 24;
        format == ingot_r8 ? place.write(u8(bits)) : format == ingot_rg8 ? place.write(u16(bits)) : place.write(bits);
    } else if (format == ingot_r16f) {
        place.write(ingot_to_half(texel.x));
    } else if (format == ingot_rgba16f) {
        place.write(uint2{ingot_to_halves(texel.x, texel.y), ingot_to_halves(texel.z, texel.w)});
    } else if (format == ingot_rgba32f) {
        place.write(texel);
    } else {
        place.write(texel.x);
    }
}
