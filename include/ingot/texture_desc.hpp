#pragma once

#include <ingot/export.hpp>
#include <ingot/result.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// Shaders see the `uint` and `sint` formats as `uint` and `int`, and every other format as floats. They cannot write
/// the sRGB, depth and compressed formats. Later releases may add formats.
enum class TextureFormat {
    r8_unorm,
    rg8_unorm,
    rgba8_unorm,
    rgba8_srgb,  ///< Shaders read the sRGB formats as linear values.
    bgra8_unorm,
    r16_float,
    rgba16_float,
    r32_float,
    r32_uint,
    rgba32_float,
    r8_snorm,
    r8_uint,
    r8_sint,
    rg8_snorm,
    rg8_uint,
    rg8_sint,
    rgba8_snorm,
    rgba8_uint,
    rgba8_sint,
    bgra8_srgb,
    r16_unorm,
    r16_snorm,
    r16_uint,
    r16_sint,
    rg16_unorm,
    rg16_snorm,
    rg16_uint,
    rg16_sint,
    rg16_float,
    rgba16_unorm,
    rgba16_snorm,
    rgba16_uint,
    rgba16_sint,
    r32_sint,
    rg32_uint,
    rg32_sint,
    rg32_float,
    rgba32_uint,
    rgba32_sint,
    rgb10a2_unorm,  ///< In the packed formats, red has the lowest bits.
    rgb10a2_uint,
    rg11b10_float,
    d16_unorm,  ///< Depth is in the red channel.
    d32_float,
    bc1_unorm,  ///< The compressed formats have blocks of 4 x 4 texels.
    bc1_srgb,
    bc2_unorm,
    bc2_srgb,
    bc3_unorm,
    bc3_srgb,
    bc4_unorm,
    bc4_snorm,
    bc5_unorm,
    bc5_snorm,
    bc6h_ufloat,
    bc6h_sfloat,
    bc7_unorm,
    bc7_srgb,
};

/// The enumerator's name.
INGOT_API std::string_view to_string(TextureFormat format);
/// The format that has this name. The error lists the names.
INGOT_API Result<TextureFormat> texture_format_named(std::string_view name);
/// For a compressed format, these are the bytes of a block.
INGOT_API std::uint32_t texel_bytes(TextureFormat format);
/// The width and height of a block in texels: 4 for a compressed format, and otherwise 1.
INGOT_API std::uint32_t block_length(TextureFormat format);
INGOT_API std::uint32_t channel_count(TextureFormat format);

/// What a device can do with a format. Copies and clears work on every format that can be sampled.
struct FormatSupport {
    bool sample = false;
    bool linear_filter = false;
    /// Whether a shader can store, and load, through a `RWTexture`.
    bool store = false;
    bool load = false;
    bool render_target = false;
};

/// A size in texels.
struct Extent {
    std::uint32_t width = 1;
    std::uint32_t height = 1;
    std::uint32_t depth = 1;

    friend bool operator==(const Extent&, const Extent&) = default;
};

/// Each level is half the size of the level before, rounded down, and at least 1.
INGOT_API Extent mip_extent(Extent size, std::uint32_t mip);

/// As a size or a count of levels, this means all the texels or levels that are left.
inline constexpr std::uint32_t remaining = 0xffffffff;

struct TextureDesc {
    Extent size{};
    TextureFormat format = TextureFormat::rgba8_unorm;
    /// 1, 2 or 3. A cube has 2.
    std::uint32_t dimensions = 2;
    /// `remaining` goes down to one texel.
    std::uint32_t mip_levels = 1;
    /// Lets an engine's renderer draw into the texture.
    bool render_target = false;
    /// Lets another device on the same GPU import the texture.
    bool shareable = false;
    /// Appears in errors.
    std::string name{};
    /// Makes an array of 1D or 2D layers, or of cubes. `size.depth` counts the layers, and `z` names one.
    bool layered = false;
    /// A cube has six square layers, which face +x, -x, +y, -y, +z and -z. An array of cubes has six for each cube.
    bool cube = false;

    /// The size of a level. Every level has all the layers.
    INGOT_API Extent mip_extent(std::uint32_t mip) const;
};

/// Some of a texture's levels, with a handle and a slot of their own. A view keeps the texels alive if the texture is
/// destroyed first. A shader writes the first level of a texture or view.
struct TextureViewDesc {
    std::uint32_t first_mip = 0;
    std::uint32_t mip_levels = remaining;
    std::string name{};
};

/// One texel of one level.
struct TexelPosition {
    std::uint32_t mip = 0;
    std::uint32_t x = 0;
    std::uint32_t y = 0;
    std::uint32_t z = 0;

    friend bool operator==(const TexelPosition&, const TexelPosition&) = default;
};

/// A box in one level; by default all of the first level. In a compressed texture it has only whole blocks, but where
/// it ends at the level's edge.
struct TextureRegion {
    TexelPosition origin{};
    Extent size{remaining, remaining, remaining};
};

/// How a region's texels lie in a buffer or in host memory, in bytes. Each field is a multiple of the texel's size, and
/// the slice pitch is a multiple of the row pitch. A pitch of zero leaves no gaps. If all three fields are zero, host
/// data must have exactly the region's size. For a compressed format, a row is a row of blocks.
struct TexelLayout {
    std::uint64_t offset = 0;
    std::uint64_t row_pitch = 0;
    std::uint64_t slice_pitch = 0;
};

/// A region that was read back.
struct TextureData {
    TextureFormat format = TextureFormat::rgba8_unorm;
    Extent size{};
    std::uint64_t row_pitch = 0;
    std::uint64_t slice_pitch = 0;
    std::vector<std::byte> bytes{};
};

/// Red, green, blue and alpha as a shader would read them.
using Color = std::array<double, 4>;

enum class Filter { nearest, linear };

/// What lies outside a texture.
enum class Wrap { repeat, mirror, clamp, border };

enum class BorderColor { transparent_black, opaque_black, opaque_white };

/// When a comparison gives 1. With `less`, it does so if the shader's reference is less than the texel.
enum class Compare { never, less, equal, less_equal, greater, not_equal, greater_equal, always };

/// A value that is bound to a `SamplerState` or a `SamplerComparisonState`. It needs no creating or destroying.
struct Sampler {
    Filter filter = Filter::linear;
    Filter mip_filter = Filter::linear;
    /// Along x, y and z.
    std::array<Wrap, 3> wrap{Wrap::clamp, Wrap::clamp, Wrap::clamp};
    BorderColor border = BorderColor::transparent_black;
    /// Matters only to `SampleCmp` and `GatherCmp`.
    Compare compare = Compare::less_equal;

    /// The same mode along every axis.
    static constexpr Sampler of(Filter both, Wrap mode) { return {both, both, {mode, mode, mode}}; }

    friend bool operator==(const Sampler&, const Sampler&) = default;
};

}  // namespace ingot
