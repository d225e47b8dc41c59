#pragma once

/// The three file formats. Each function throws its errors.

#include "support/os.hpp"

#include <ingot/picture.hpp>

#include <memory>

namespace ingot::pictures {

using Bytes = std::vector<std::byte>;
using Input = std::span<const std::byte>;

/// Pixels of four channels. Their memory starts untouched, so a header that promises more than its file has costs none.
struct Decoded {
    /// Throws if a side is longer than `max_side`.
    static void check_size(std::uint32_t width, std::uint32_t height, std::uint32_t max_side);
    static Decoded blank(std::uint32_t width, std::uint32_t height, std::uint32_t stored_channels, SampleType type);

    std::span<std::byte> bytes() const { return {pixels.get(), std::size_t{4} * size_of(type) * width * height}; }

    std::uint32_t width = 0;
    std::uint32_t height = 0;
    /// How many channels the file has.
    std::uint32_t stored_channels = 4;
    SampleType type = SampleType::u8;
    std::shared_ptr<std::byte> pixels{};
};

bool is_png(Input file);
Decoded read_png(Input file, std::uint32_t max_side);
/// Takes integers.
Bytes write_png(const PictureView& picture);

bool is_jpeg(Input file);
Decoded read_jpeg(Input file, std::uint32_t max_side);
/// Takes one or three channels of `u8`.
Bytes write_jpeg(const PictureView& picture, int quality);

bool is_radiance(Input file);
Decoded read_radiance(Input file, std::uint32_t max_side);
/// Takes three channels of floats.
Bytes write_radiance(Picture picture);

/// Throws unless the picture's members are valid, and agree with each other.
void check(const PictureView& picture);
Picture convert(const PictureView& picture, const PictureConversion& conversion);

/// Takes up to `size` bytes off the input, and says how many there were.
std::size_t take(Input& input, void* into, std::size_t size);

/// The file that `variable` names, or else the system's library, or else the copy that was installed with Ingot.
/// Debian's static codecs cannot go into a shared library, and linking the shared ones would make every program need
/// them, and see their symbols.
os::Library load_codec(const char* variable, const std::string& name);

}  // namespace ingot::pictures
