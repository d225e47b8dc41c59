// The public calls, which choose a file format.
#include <ingot/picture.hpp>

#include "pictures/codecs.hpp"
#include "support/failure.hpp"
#include "support/pending_file.hpp"
#include "support/text.hpp"

namespace ingot {
namespace pictures {
namespace {

Decoded read_any(Input file, const PictureLoadOptions& options) {
    if (is_png(file)) {
        return read_png(file, options.max_side);
    }
    if (is_jpeg(file)) {
        return read_jpeg(file, options.max_side);
    }
    if (!is_radiance(file)) {
        fail(ErrorCode::invalid_argument, "it is no PNG, JPEG or Radiance picture, or its header is damaged");
    }
    if (options.transfer == ColorTransfer::srgb_to_linear) {
        fail(ErrorCode::invalid_argument, "a Radiance picture is linear, so it cannot be taken as sRGB");
    }
    return read_radiance(file, options.max_side);
}

Picture decode(Input file, const PictureLoadOptions& options) {
    const Decoded decoded = read_any(file, options);
    return convert(
        {decoded.bytes(), decoded.width, decoded.height, 4, decoded.type},
        {options.channels != 0 ? options.channels : decoded.stored_channels, options.type, options.transfer});
}

Bytes encode(const PictureView& picture, PictureFormat format, const PictureSaveOptions& options) {
    check(picture);
    if (picture.bytes.empty()) {
        fail(ErrorCode::invalid_argument, "a file cannot hold a picture of {} x {} pixels", picture.width,
             picture.height);
    }
    const auto as = [&](std::uint32_t channels, SampleType type) {
        return convert(picture, {channels, type, options.transfer});
    };
    switch (format) {
        case PictureFormat::png:
            return write_png(as(picture.channels, picture.type == SampleType::u16 ? SampleType::u16 : SampleType::u8));
        case PictureFormat::jpeg:
            return write_jpeg(as(picture.channels < 3 ? 1 : 3, SampleType::u8), options.jpeg_quality);
        case PictureFormat::radiance: return write_radiance(as(3, SampleType::f32));
    }
    fail(ErrorCode::invalid_argument, "{} is not a PictureFormat", static_cast<int>(format));
}

PictureFormat format_of(const std::filesystem::path& path) {
    const std::string extension = lower_case(path.extension().string());
    if (extension == ".png") {
        return PictureFormat::png;
    }
    if (extension == ".jpg" || extension == ".jpeg") {
        return PictureFormat::jpeg;
    }
    if (extension != ".hdr") {
        fail(ErrorCode::invalid_argument, "its name must end in .png, .jpg, .jpeg or .hdr, unless a format is given");
    }
    return PictureFormat::radiance;
}

}  // namespace
}  // namespace pictures

Result<Picture> convert_picture(const PictureView& picture, const PictureConversion& conversion) {
    return guarded([&] { return pictures::convert(picture, conversion); });
}

Result<Picture> decode_picture(std::span<const std::byte> file, const PictureLoadOptions& options) {
    return guarded([&] { return pictures::decode(file, options); });
}

Result<Picture> load_picture(const std::filesystem::path& path, const PictureLoadOptions& options) {
    return guarded([&] {
        const std::string file = os::read_file(path);
        return explained([&] { return unwrap(decode_picture(std::as_bytes(std::span(file)), options)); },
                         [&] { return path.string(); });
    });
}

Result<std::vector<std::byte>> encode_picture(const PictureView& picture, const PictureSaveOptions& options) {
    return guarded([&] { return pictures::encode(picture, options.format.value_or(PictureFormat::png), options); });
}

Result<void> save_picture(const PictureView& picture, const std::filesystem::path& path,
                          const PictureSaveOptions& options) {
    return guarded([&] {
        const pictures::Bytes contents = explained(
            [&] {
                return pictures::encode(picture, options.format ? *options.format : pictures::format_of(path), options);
            },
            [&] { return path.string(); });
        os::PendingFile file(path);
        file.write(contents);
        file.commit();
    });
}

}  // namespace ingot
