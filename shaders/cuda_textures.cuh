// Follows cuda_prelude.cuh in shaders that use textures, and takes the place of Slang's own texture calls.
//
// A texture is the address of an IngotImage, with its first level in bits 0 to 3 and its number of levels, less one, in
// bits 4 to 7. A sampler is `driver::pack` of one. The hardware filters within a level; the rest is done here, so that
// any sampler works with any texture.

// As backend/cuda/image.cpp writes it.
struct IngotImage {
    unsigned long long nearest, linear_clamp, linear_repeat;
    unsigned width, height, depth, format;
    unsigned long long surfaces[16];
};

enum IngotFormat {
    ingot_r8, ingot_rg8, ingot_rgba8, ingot_srgba8, ingot_bgra8,
    ingot_r16f, ingot_rgba16f, ingot_r32f, ingot_r32u, ingot_rgba32f
};
enum IngotWrap { ingot_repeat, ingot_mirror, ingot_clamp, ingot_border };

struct IngotTexture {
    unsigned long long word;

    // The record never changes, so the compiler may share and hoist these loads.
    __device__ __forceinline__ unsigned long long field(unsigned index) const {
        return ingot_load_invariant((const unsigned long long*)(word & ~255ULL) + index);
    }
    __device__ __forceinline__ unsigned first() const { return unsigned(word) & 15; }
    __device__ __forceinline__ unsigned levels() const { return (unsigned(word) >> 4 & 15) + 1; }
    __device__ __forceinline__ unsigned format() const { return unsigned(field(4) >> 32); }
    __device__ __forceinline__ unsigned long long surface() const { return field(5 + first()); }
    __device__ __forceinline__ int length(int axis, unsigned level) const {
        const unsigned whole = unsigned(field(3 + axis / 2) >> (axis % 2 * 32));
        return int(max(whole >> (first() + level), 1U));
    }
};

__device__ __forceinline__ uint4 ingot_extent(unsigned long long word, unsigned level) {
    const IngotTexture texture{word};
    return make_uint4(texture.length(0, level), texture.length(1, level), texture.length(2, level), texture.levels());
}

// Texels travel as four floats, which for an integer format hold its bits.

template <class T> struct IngotScalar { using Type = decltype(T::x); };
template <> struct IngotScalar<float> { using Type = float; };
template <> struct IngotScalar<unsigned> { using Type = unsigned; };
#ifdef SLANG_CUDA_ENABLE_HALF
template <> struct IngotScalar<__half> { using Type = __half; };
__device__ __forceinline__ void ingot_convert(__half from, float& to) { to = __half2float(from); }
__device__ __forceinline__ void ingot_convert(float from, __half& to) { to = __float2half(from); }
#endif
__device__ __forceinline__ void ingot_convert(float from, float& to) { to = from; }
__device__ __forceinline__ void ingot_convert(unsigned from, float& to) { to = __uint_as_float(from); }
__device__ __forceinline__ void ingot_convert(float from, unsigned& to) { to = __float_as_uint(from); }

template <class From, class To>
__device__ __forceinline__ To ingot_texel_as(const From& texel) {
    using In = typename IngotScalar<From>::Type;
    using Out = typename IngotScalar<To>::Type;
    To result = {};
#pragma unroll
    for (unsigned i = 0; i < sizeof(From) / sizeof(In) && i < sizeof(To) / sizeof(Out); ++i) {
        ingot_convert(((const In*)&texel)[i], ((Out*)&result)[i]);
    }
    return result;
}

// Puts the channels in order, and fills in those that the format lacks.
__device__ __forceinline__ float4 ingot_complete(float4 texel, unsigned format) {
    constexpr unsigned single = 1 << ingot_r8 | 1 << ingot_r16f | 1 << ingot_r32f | 1 << ingot_r32u;
    if (format == ingot_bgra8) {
        return make_float4(texel.z, texel.y, texel.x, texel.w);
    }
    if ((single >> format & 1) != 0 || format == ingot_rg8) {
        const float one = format == ingot_r32u ? __uint_as_float(1) : 1.0f;
        return make_float4(texel.x, format == ingot_rg8 ? texel.y : 0.0f, 0.0f, one);
    }
    return texel;
}

// Sampled textures

template <int axes>
__device__ __forceinline__ float4 ingot_fetch(unsigned long long object, const float* at, unsigned level) {
    return axes == 2 ? tex2DLod<float4>(object, at[0], at[1], float(level))
                     : tex3DLod<float4>(object, at[0], at[1], at[2], float(level));
}

template <int axes>
__device__ __forceinline__ float4 ingot_fetch_texel(IngotTexture texture, const int* texel, unsigned level) {
    float at[3] = {};
#pragma unroll
    for (int axis = 0; axis < axes; ++axis) {
        at[axis] = __fdividef(float(texel[axis]) + 0.5f, float(texture.length(axis, level)));
    }
    return ingot_fetch<axes>(texture.field(0), at, texture.first() + level);
}

template <class T, int axes>
__device__ __forceinline__ T ingot_load_texel(unsigned long long word, int x, int y, int z, int level) {
    const IngotTexture texture{word};
    const int texel[] = {x, y, z};
    return ingot_texel_as<float4, T>(ingot_complete(ingot_fetch_texel<axes>(texture, texel, level), texture.format()));
}

__device__ __forceinline__ unsigned ingot_wrap_of(unsigned sampler, int axis) { return sampler >> (4 + 2 * axis) & 3; }

// Negative for the border.
__device__ __forceinline__ int ingot_wrap(int texel, int length, unsigned wrap) {
    if (texel >= 0 && texel < length) {
        return texel;
    }
    if (wrap >= ingot_clamp) {
        return wrap == ingot_border ? -1 : texel < 0 ? 0 : length - 1;
    }
    const int period = wrap == ingot_mirror ? 2 * length : length;
    const int phase = (texel % period + period) % period;
    return phase < length ? phase : period - 1 - phase;
}

// Texel by texel, for what the three texture objects cannot do.
template <int axes>
__device__ __noinline__ float4 ingot_filter_by_hand(IngotTexture texture, unsigned sampler, float3 where,
                                                    unsigned level) {
    const float at[] = {where.x, where.y, where.z};
    const bool linear = (sampler & 3) != 0;
    const unsigned border = sampler >> 10 & 3;
    float4 sum = {};
    for (int corner = 0; corner < (linear ? 1 << axes : 1); ++corner) {
        int texel[3] = {};
        float weight = 1.0f;
#pragma unroll
        for (int axis = 0; axis < axes; ++axis) {
            const int length = texture.length(axis, level);
            const float position = at[axis] * float(length) - (linear ? 0.5f : 0.0f);
            const float low = floorf(position);
            const int step = corner >> axis & 1;
            weight *= !linear ? 1.0f : step != 0 ? position - low : 1.0f - (position - low);
            texel[axis] = ingot_wrap(int(low) + step, length, ingot_wrap_of(sampler, axis));
        }
        const float shade = border == 2 ? 1.0f : 0.0f;
        if (weight != 0.0f) {
            const float4 value = (texel[0] | texel[1] | texel[2]) < 0
                                     ? make_float4(shade, shade, shade, border != 0 ? 1.0f : 0.0f)
                                     : ingot_fetch_texel<axes>(texture, texel, level);
            sum = sum + value * make_float4(weight, weight, weight, weight);
        }
    }
    return sum;
}

template <int axes>
__device__ __forceinline__ float4 ingot_filter(IngotTexture texture, unsigned sampler, float3 where, unsigned level) {
    const unsigned wraps = sampler >> 4 & (axes == 2 ? 0xf : 0x3f);
    const bool linear = (sampler & 3) != 0;
    const float at[] = {where.x, where.y, where.z};
    if (wraps == (axes == 2 ? 0xa : 0x2a)) {
        return ingot_fetch<axes>(texture.field(linear ? 1 : 0), at, texture.first() + level);
    }
    if (wraps == 0 && linear) {
        return ingot_fetch<axes>(texture.field(2), at, texture.first() + level);
    }
    return ingot_filter_by_hand<axes>(texture, sampler, where, level);
}

template <class T, int axes>
__device__ __forceinline__ T ingot_sample_levels(IngotTexture texture, SamplerState state, float3 at, float level) {
    const auto sampler = unsigned((unsigned long long)state);
    level = fminf(fmaxf(level, 0.0f), float(texture.levels() - 1));
    level = (sampler >> 2 & 3) != 0 ? level : ceilf(level - 0.5f);
    const float low = floorf(level);
    const float share = level - low;
    float4 texel = ingot_filter<axes>(texture, sampler, at, unsigned(low));
    if (share != 0.0f) {
        const float4 next = ingot_filter<axes>(texture, sampler, at, unsigned(low) + 1);
        texel = texel + (next - texel) * make_float4(share, share, share, share);
    }
    return ingot_texel_as<float4, T>(ingot_complete(texel, texture.format()));
}

template <class T>
__device__ __forceinline__ T ingot_sample(unsigned long long word, SamplerState sampler, float2 at, float level) {
    return ingot_sample_levels<T, 2>({word}, sampler, make_float3(at.x, at.y, 0.0f), level);
}

template <class T>
__device__ __forceinline__ T ingot_sample(unsigned long long word, SamplerState sampler, float3 at, float level) {
    return ingot_sample_levels<T, 3>({word}, sampler, at, level);
}

// Storage images. A surface moves raw bytes, and takes x in bytes.

template <int axes>
struct IngotTexelPlace {
    unsigned long long surface;
    int x, y, z;

    template <class Raw>
    __device__ __forceinline__ Raw read() const {
        Raw raw;
        axes == 2 ? surf2Dread(&raw, surface, x * int(sizeof raw), y, cudaBoundaryModeZero)
                  : surf3Dread(&raw, surface, x * int(sizeof raw), y, z, cudaBoundaryModeZero);
        return raw;
    }
    template <class Raw>
    __device__ __forceinline__ void write(Raw raw) const {
        axes == 2 ? surf2Dwrite(raw, surface, x * int(sizeof raw), y, cudaBoundaryModeZero)
                  : surf3Dwrite(raw, surface, x * int(sizeof raw), y, z, cudaBoundaryModeZero);
    }
};

__device__ __forceinline__ float ingot_from_byte(unsigned bits) { return float(bits & 255) / 255.0f; }
__device__ __forceinline__ unsigned ingot_to_byte(float value) { return __float2uint_rn(__saturatef(value) * 255.0f); }

__device__ __forceinline__ float ingot_from_half(unsigned bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((unsigned short)bits));
    return value;
}

__device__ __forceinline__ unsigned ingot_to_half(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

template <class T, int axes>
__device__ __forceinline__ T ingot_load_image(unsigned long long word, int x, int y, int z) {
    const IngotTexture texture{word};
    const IngotTexelPlace<axes> place{texture.surface(), x, y, z};
    const unsigned format = texture.format();
    float4 texel = {};
    if (format <= ingot_bgra8) {
        const unsigned bits = format == ingot_r8    ? place.template read<unsigned char>()
                              : format == ingot_rg8 ? place.template read<unsigned short>()
                                                    : place.template read<unsigned>();
        texel = make_float4(ingot_from_byte(bits), ingot_from_byte(bits >> 8), ingot_from_byte(bits >> 16),
                            ingot_from_byte(bits >> 24));
    } else if (format == ingot_r16f) {
        texel.x = ingot_from_half(place.template read<unsigned short>());
    } else if (format == ingot_rgba16f) {
        const uint2 bits = place.template read<uint2>();
        texel = make_float4(ingot_from_half(bits.x), ingot_from_half(bits.x >> 16), ingot_from_half(bits.y),
                            ingot_from_half(bits.y >> 16));
    } else if (format == ingot_rgba32f) {
        texel = place.template read<float4>();
    } else {
        texel.x = place.template read<float>();
    }
    return ingot_texel_as<float4, T>(ingot_complete(texel, format));
}

template <class T, int axes>
__device__ __forceinline__ void ingot_store_image(const T& value, unsigned long long word, int x, int y, int z) {
    const IngotTexture texture{word};
    const IngotTexelPlace<axes> place{texture.surface(), x, y, z};
    const unsigned format = texture.format();
    const float4 texel = ingot_complete(ingot_texel_as<T, float4>(value), format);
    if (format <= ingot_bgra8) {
        const unsigned bits = ingot_to_byte(texel.x) | ingot_to_byte(texel.y) << 8 | ingot_to_byte(texel.z) << 16 |
                              ingot_to_byte(texel.w) << 24;
        format == ingot_r8    ? place.write((unsigned char)bits)
        : format == ingot_rg8 ? place.write((unsigned short)bits)
                              : place.write(bits);
    } else if (format == ingot_r16f) {
        place.write((unsigned short)ingot_to_half(texel.x));
    } else if (format == ingot_rgba16f) {
        place.write(make_uint2(ingot_to_half(texel.x) | ingot_to_half(texel.y) << 16,
                               ingot_to_half(texel.z) | ingot_to_half(texel.w) << 16));
    } else if (format == ingot_rgba32f) {
        place.write(texel);
    } else {
        place.write(texel.x);
    }
}
