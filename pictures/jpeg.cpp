#include "pictures/codecs.hpp"
#include "support/failure.hpp"

#include <turbojpeg.h>

namespace ingot::pictures {
namespace {

#define INGOT_JPEG_FUNCTION(name) decltype(&tj##name) name = library.get<decltype(tj##name)>("tj" #name)

struct JpegApi {
    os::Library library = load_codec("INGOT_JPEG_LIBRARY", INGOT_JPEG_FILE_NAME);
    INGOT_JPEG_FUNCTION(Compress2);
    INGOT_JPEG_FUNCTION(Decompress2);
    INGOT_JPEG_FUNCTION(DecompressHeader3);
    INGOT_JPEG_FUNCTION(Destroy);
    INGOT_JPEG_FUNCTION(Free);
    INGOT_JPEG_FUNCTION(GetErrorStr2);
    INGOT_JPEG_FUNCTION(InitCompress);
    INGOT_JPEG_FUNCTION(InitDecompress);
};

#undef INGOT_JPEG_FUNCTION

/// Never destroyed, so that a picture can be saved during the exit.
const JpegApi& jpeg() {
    static const auto* const api = new JpegApi;
    return *api;
}

using JpegState = std::unique_ptr<void, decltype(&tjDestroy)>;

}  // namespace

bool is_jpeg(Input file) { return file.size() >= 2 && file[0] == std::byte{0xff} && file[1] == std::byte{0xd8}; }

Decoded read_jpeg(Input file, std::uint32_t max_side) {
    const JpegState decoder(jpeg().InitDecompress(), jpeg().Destroy);
    const auto* start = reinterpret_cast<const unsigned char*>(file.data());
    const auto refuse = [&] {
        fail(ErrorCode::invalid_argument, "it is a JPEG file that is damaged, or of a kind that cannot be read ({})",
             jpeg().GetErrorStr2(decoder.get()));
    };
    int width = 0;
    int height = 0;
    int sampling = 0;
    int colours = 0;
    if (jpeg().DecompressHeader3(decoder.get(), start, file.size(), &width, &height, &sampling, &colours) != 0) {
        refuse();
    }
    if (width == 0) {
        fail(ErrorCode::invalid_argument, "it is a damaged JPEG file, which holds no picture");
    }
    Decoded::check_size(static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height), max_side);
    Decoded picture = Decoded::blank(static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height),
                                     colours == TJCS_GRAY ? 1 : 3, SampleType::u8);
    if (jpeg().Decompress2(decoder.get(), start, file.size(), reinterpret_cast<unsigned char*>(picture.pixels.get()),
                           width, 0, height, TJPF_RGBA,
                           TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS) != 0) {
        refuse();
    }
    return picture;
}

Bytes write_jpeg(const PictureView& picture, int quality) {
    constexpr std::uint32_t longest_side = 65500;
    Decoded::check_size(picture.width, picture.height, longest_side);
    if (quality < 1 || quality > 100) {
        fail(ErrorCode::invalid_argument, "a JPEG file's quality is from 1 to 100, not {}", quality);
    }
    const JpegState encoder(jpeg().InitCompress(), jpeg().Destroy);
    const bool is_grey = picture.channels == 1;
    unsigned char* data = nullptr;
    unsigned long size = 0;
    const int status = jpeg().Compress2(encoder.get(), reinterpret_cast<const unsigned char*>(picture.bytes.data()),
                                        static_cast<int>(picture.width), 0, static_cast<int>(picture.height),
                                        is_grey ? TJPF_GRAY : TJPF_RGB, &data, &size,
                                        is_grey ? TJSAMP_GRAY : TJSAMP_444, quality, TJFLAG_ACCURATEDCT);
    const std::unique_ptr<unsigned char, decltype(&tjFree)> owner(data, jpeg().Free);
    if (status != 0) {
        fail(ErrorCode::invalid_argument, "it cannot be stored as a JPEG file ({})",
             jpeg().GetErrorStr2(encoder.get()));
    }
    const std::span bytes = std::as_bytes(std::span(data, size));
    return {bytes.begin(), bytes.end()};
}

}  // namespace ingot::pictures
