// Changing a picture's channels, sample type and transfer function.
#include "pictures/codecs.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace ingot::pictures {
namespace {

using Pixel = std::array<float, 4>;

template <class Sample>
float load_sample(const std::byte* at) {
    Sample sample{};
    std::memcpy(&sample, at, sizeof sample);
    if constexpr (std::is_integral_v<Sample>) {
        return static_cast<float>(sample) / std::numeric_limits<Sample>::max();
    } else {
        return sample;
    }
}

template <class Sample>
void store_sample(std::byte* at, float value) {
    Sample sample{};
    if constexpr (std::is_integral_v<Sample>) {
        sample = static_cast<Sample>(value > 0 ? std::lround(std::min(value, 1.0F) * std::numeric_limits<Sample>::max())
                                               : 0);
    } else {
        sample = value;
    }
    std::memcpy(at, &sample, sizeof sample);
}

float transferred(float value, ColorTransfer transfer) {
    if (transfer == ColorTransfer::srgb_to_linear) {
        return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
    }
    return value <= 0.0031308F ? value * 12.92F : (1.055F * std::pow(value, 1 / 2.4F)) - 0.055F;
}

template <class From, class To>
void convert_pixels(const PictureView& from, Picture& to, ColorTransfer transfer) {
    const std::byte* source = from.bytes.data();
    for (std::size_t at = 0; at < to.bytes.size();) {
        Pixel pixel{0, 0, 0, 1};
        for (std::uint32_t channel = 0; channel < from.channels; ++channel, source += sizeof(From)) {
            pixel[channel] = load_sample<From>(source);
        }
        if (from.channels < 3) {
            pixel = {pixel[0], pixel[0], pixel[0], from.channels == 2 ? pixel[1] : 1};
        }
        const bool is_grey = pixel[0] == pixel[1] && pixel[0] == pixel[2];
        for (std::size_t channel = 0; transfer != ColorTransfer::none && channel < 3; ++channel) {
            pixel[channel] = transferred(pixel[channel], transfer);
        }
        if (to.channels < 3) {
            pixel = {is_grey ? pixel[0] : (0.2126F * pixel[0]) + (0.7152F * pixel[1]) + (0.0722F * pixel[2]), pixel[3]};
        }
        for (std::uint32_t channel = 0; channel < to.channels; ++channel, at += sizeof(To)) {
            store_sample<To>(&to.bytes[at], pixel[channel]);
        }
    }
}

/// Calls `visit` with a sample of the type.
template <class Visit>
void with_sample(SampleType type, const Visit& visit) {
    type == SampleType::u8 ? visit(std::uint8_t{}) : type == SampleType::u16 ? visit(std::uint16_t{}) : visit(float{});
}

void check_pixel(std::uint32_t channels, SampleType type) {
    if (channels < 1 || channels > 4) {
        fail(ErrorCode::invalid_argument, "a picture has 1 to 4 channels, not {}", channels);
    }
    if (type != SampleType::u8 && type != SampleType::u16 && type != SampleType::f32) {
        fail(ErrorCode::invalid_argument, "{} is not a SampleType", static_cast<int>(type));
    }
}

}  // namespace

void check(const PictureView& picture) {
    check_pixel(picture.channels, picture.type);
    const std::size_t pixel_bytes = std::size_t{picture.channels} * size_of(picture.type);
    if (picture.bytes.size() % pixel_bytes != 0 ||
        picture.bytes.size() / pixel_bytes != std::uint64_t{picture.width} * picture.height) {
        fail(ErrorCode::out_of_range, "the picture has {} x {} pixels of {} bytes each, but {} bytes were given",
             picture.width, picture.height, pixel_bytes, picture.bytes.size());
    }
}

Picture convert(const PictureView& picture, const PictureConversion& conversion) {
    check(picture);
    const ColorTransfer transfer = conversion.transfer;
    Picture result{
        .width = picture.width,
        .height = picture.height,
        .channels = conversion.channels != 0 ? conversion.channels : picture.channels,
        .type = conversion.type.value_or(transfer == ColorTransfer::srgb_to_linear ? SampleType::f32 : picture.type)};
    check_pixel(result.channels, result.type);
    if (result.channels == picture.channels && result.type == picture.type && transfer == ColorTransfer::none) {
        result.bytes.assign(picture.bytes.begin(), picture.bytes.end());
        return result;
    }
    result.bytes.resize(std::size_t{result.width} * result.height * result.channels * size_of(result.type));
    with_sample(picture.type, [&]<class From>(From) {
        with_sample(result.type, [&]<class To>(To) { convert_pixels<From, To>(picture, result, transfer); });
    });
    return result;
}

}  // namespace ingot::pictures
