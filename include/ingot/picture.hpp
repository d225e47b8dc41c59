#pragma once

/// Pictures to and from PNG, JPEG and Radiance files. These calls need no device, and are thread-safe.

#include <ingot/elements.hpp>
#include <ingot/result.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

namespace ingot {

/// An integer's whole range stands for 0 to 1. Samples are in native byte order.
enum class SampleType { u8, u16, f32 };

constexpr std::uint32_t size_of(SampleType type) {
    return type == SampleType::u8 ? 1 : type == SampleType::u16 ? 2 : 4;
}

/// Pixels that somebody else owns, in rows from the top, with no gaps. One to four channels are grey, grey and alpha,
/// RGB, and RGBA. Alpha is not premultiplied.
struct PictureView {
    /// Takes pixels of any type, such as a struct of four floats, or words that each pack four bytes.
    template <Elements Range>
    PictureView(const Range& pixels, std::uint32_t own_width, std::uint32_t own_height, std::uint32_t own_channels,
                SampleType own_type)
        : bytes(std::as_bytes(std::span(pixels))),
          width(own_width),
          height(own_height),
          channels(own_channels),
          type(own_type) {}
    /// Takes samples, which give the type.
    template <Elements Range, class Sample = std::remove_const_t<detail::ElementOf<Range>>>
        requires std::is_same_v<Sample, std::uint8_t> || std::is_same_v<Sample, std::uint16_t> ||
                 std::is_same_v<Sample, float>
    PictureView(const Range& samples, std::uint32_t own_width, std::uint32_t own_height, std::uint32_t own_channels)
        : PictureView(samples, own_width, own_height, own_channels,
                      sizeof(Sample) == 1   ? SampleType::u8
                      : sizeof(Sample) == 2 ? SampleType::u16
                                            : SampleType::f32) {}

    std::span<const std::byte> bytes;
    std::uint32_t width;
    std::uint32_t height;
    std::uint32_t channels;
    SampleType type;
};

/// Pixels that are laid out as a `PictureView` says.
struct Picture {
    std::vector<std::byte> bytes{};
    std::uint32_t width = 0;
    std::uint32_t height = 0;
    std::uint32_t channels = 4;
    SampleType type = SampleType::u8;

    operator PictureView() const { return {bytes, width, height, channels, type}; }
};

/// A change of the colour channels. Alpha is always linear.
enum class ColorTransfer { none, srgb_to_linear, linear_to_srgb };

/// What a picture is turned into. On the way to integers, values are clamped to [0, 1] and rounded, and NaN gives zero.
struct PictureConversion {
    /// Zero keeps the picture's own number of channels. Grey is repeated, colour turns grey by the weights of Rec. 709,
    /// and new alpha is opaque.
    std::uint32_t channels = 0;
    /// By default the picture keeps its own type, except that `srgb_to_linear` gives floats.
    std::optional<SampleType> type{};
    ColorTransfer transfer = ColorTransfer::none;
};

INGOT_API Result<Picture> convert_picture(const PictureView& picture, const PictureConversion& conversion);

struct PictureLoadOptions {
    /// These three are as in `PictureConversion`. The default of four channels suits a texture.
    std::uint32_t channels = 4;
    std::optional<SampleType> type{};
    ColorTransfer transfer = ColorTransfer::none;
    /// A picture with a longer side is refused before it is decoded.
    std::uint32_t max_side = 32768;
};

/// These take a file of any of the three formats, whatever its name says, and refuse one that is damaged. They apply no
/// colour profile or rotation. A Radiance picture holds floats, a PNG file of 16 bits `u16`, and any other file `u8`.
INGOT_API Result<Picture> load_picture(const std::filesystem::path& path, const PictureLoadOptions& options = {});
INGOT_API Result<Picture> decode_picture(std::span<const std::byte> file, const PictureLoadOptions& options = {});

/// A PNG file keeps `u16` samples, and stores all others in 8 bits. The other two formats have no alpha.
enum class PictureFormat { png, jpeg, radiance };

struct PictureSaveOptions {
    /// By default, the extension .png, .jpg, .jpeg or .hdr gives the format, and with no file name the format is PNG.
    std::optional<PictureFormat> format{};
    /// Ask for `linear_to_srgb` to show a renderer's linear colours rightly in a PNG or JPEG file.
    ColorTransfer transfer = ColorTransfer::none;
    /// From 1 to 100.
    int jpeg_quality = 90;
};

/// Replaces the file in one step, so a save that fails or is interrupted leaves the old file.
INGOT_API Result<void> save_picture(const PictureView& picture, const std::filesystem::path& path,
                                    const PictureSaveOptions& options = {});
/// Returns the contents of a file.
INGOT_API Result<std::vector<std::byte>> encode_picture(const PictureView& picture,
                                                        const PictureSaveOptions& options = {});

}  // namespace ingot
