// Converts texels by their format. They travel as four floats, which for an integer format hold its bits.

// These have the numbers of support/texture_format.hpp.
enum IngotChannelType { ingot_unorm, ingot_srgb, ingot_snorm, ingot_real, ingot_uint, ingot_sint };
enum IngotPacking { ingot_rgba, ingot_bgra, ingot_depth, ingot_rgb10a2, ingot_rg11b10, ingot_blocks };

// As backend/cuda/image.cpp packs it.
struct IngotFormat {
    u32 word;

    INGOT_INLINE u32 channels() const { return word & 255; }
    INGOT_INLINE u32 bytes() const { return word >> 8 & 255; }
    INGOT_INLINE u32 type() const { return word >> 16 & 255; }
    INGOT_INLINE u32 packing() const { return word >> 24; }
    // The hardware gives such a texel as one word, and cannot filter it.
    INGOT_INLINE bool is_packed() const { return packing() - ingot_rgb10a2 < 2; }
    INGOT_INLINE u32 bits(u32 channel) const {
        return packing() == ingot_rgb10a2   ? (channel == 3 ? 2 : 10)
               : packing() == ingot_rg11b10 ? (channel == 2 ? 10 : 11)
                                            : 8 * bytes() >> channels() / 2;
    }
};

constexpr u32 ingot_rgba8 = 4 | 4 << 8 | ingot_unorm << 16;
constexpr u32 ingot_rgba16f = 4 | 8 << 8 | ingot_real << 16;

// Puts the channels in order, and fills in those that the format lacks.
INGOT_INLINE float4 ingot_complete(float4 texel, IngotFormat format, bool may_swap = true) {
    const u32 channels = format.channels();
    const bool swapped = may_swap && format.packing() == ingot_bgra;
    const float one = format.type() >= ingot_uint ? __uint_as_float(1) : 1.0f;
    return {swapped ? texel.z : texel.x, channels < 2 ? 0.0f : texel.y, channels < 3 ? 0.0f : swapped ? texel.x : texel.z,
            channels < 4 ? one : texel.w};
}

INGOT_INLINE float ingot_decode(u32 field, u32 bits, u32 type) {
    const u32 most = ~0U >> (32 - bits);
    const int extended = int(field << (32 - bits)) >> (32 - bits);
    field &= most;
    return type == ingot_uint || bits == 32 ? __uint_as_float(field)
           : type == ingot_sint             ? __int_as_float(extended)
           : type == ingot_real             ? ingot_from_half(bits == 16 ? field : field << (15 - bits))
           : type == ingot_snorm            ? fmaxf(float(extended) / float(most >> 1), -1.0f)
                                            : float(field) / float(most);
}

// An integer is clamped to its channel's range. A float of 10 or 11 bits is the top of a half, less its sign.
INGOT_INLINE u32 ingot_encode(float value, u32 bits, u32 type) {
    const u32 most = ~0U >> (32 - bits);
    const int highest = int(most >> 1);
    if (type == ingot_real && bits < 16) {
        const u32 half = value != value ? 0x7fff : ingot_to_half(isinf(value) && value > 0 ? value : fminf(fmaxf(value, 0.0f), 65504.0f));
        return (half & 0x7fff) >> (15 - bits);
    }
    return most & (type == ingot_uint    ? min(__float_as_uint(value), most)
                   : type == ingot_sint  ? u32(max(min(__float_as_int(value), highest), ~highest))
                   : type == ingot_real  ? ingot_to_half(value)
                   : type == ingot_snorm ? u32(__float2int_rn((value != value ? 0.0f : fminf(fmaxf(value, -1.0f), 1.0f)) * float(highest)))
                                         : __float2uint_rn(__saturatef(value) * float(most)));
}

// These two are for a texel of up to 64 bits whose channels have fewer than 32, in the order in which they are stored.
__device__ __noinline__ float4 ingot_unpack(u64 word, IngotFormat format) {
    float channels[4];
#pragma unroll
    for (u32 i = 0; i < 4; ++i) {
        channels[i] = ingot_decode(u32(word), format.bits(i), format.type());
        word >>= format.bits(i);
    }
    return {channels[0], channels[1], channels[2], channels[3]};
}

__device__ __noinline__ u64 ingot_pack(float4 texel, IngotFormat format) {
    const float channels[] = {texel.x, texel.y, texel.z, texel.w};
    u64 word = 0;
#pragma unroll
    for (int i = 3; i >= 0; --i) {
        word = word << format.bits(i) | ingot_encode(channels[i], format.bits(i), format.type());
    }
    return word;
}
