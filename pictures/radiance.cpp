#include "pictures/codecs.hpp"
#include "support/failure.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_HDR
#define STBI_NO_STDIO
#include <stb/stb_image.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <stb/stb_image_write.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace ingot::pictures {
namespace {

const stbi_uc* start_of(Input file) { return reinterpret_cast<const stbi_uc*>(file.data()); }
int length_of(Input file) { return static_cast<int>(std::min<std::size_t>(file.size(), INT_MAX)); }

}  // namespace

bool is_radiance(Input file) { return stbi_is_hdr_from_memory(start_of(file), length_of(file)) != 0; }

Decoded read_radiance(Input file, std::uint32_t max_side) {
    int width = 0;
    int height = 0;
    if (stbi_info_from_memory(start_of(file), length_of(file), &width, &height, nullptr) == 0 || width <= 0 ||
        height <= 0) {
        fail(ErrorCode::invalid_argument,
             "it is a Radiance picture that is damaged, or not stored as rows of RGBE from the top");
    }
    Decoded picture{static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height), 3, SampleType::f32};
    Decoded::check_size(picture.width, picture.height, max_side);
    // stb takes the end of a file for runs of no pixels, and reads those for ever. So the callback notes that it got
    // that far, and gives it long runs instead. A run of 127 pixels takes eight bytes, so a file under a sixteenth of a
    // byte for each pixel is certain to be cut short.
    struct Source {
        Input rest;
        bool has_run_out = false;
    } source{file, std::uint64_t{picture.width} * picture.height / 16 > file.size()};
    const stbi_io_callbacks callbacks{
        [](void* user, char* into, int wanted) {
            auto& own = *static_cast<Source*>(user);
            const auto got = static_cast<int>(take(own.rest, into, static_cast<std::size_t>(wanted)));
            own.has_run_out = own.has_run_out || got == 0 || (got < wanted && wanted <= 4);
            return got != 0 ? got : static_cast<int>(std::fill_n(into, wanted, '\xff') - into);
        },
        [](void* /*user*/, int /*skipped*/) {},
        [](void* user) { return static_cast<Source*>(user)->rest.empty() ? 1 : 0; }};
    float* pixels =
        source.has_run_out ? nullptr : stbi_loadf_from_callbacks(&callbacks, &source, &width, &height, nullptr, 4);
    picture.pixels = {reinterpret_cast<std::byte*>(pixels), stbi_image_free};
    if (pixels == nullptr || source.has_run_out) {
        fail(ErrorCode::invalid_argument, "it is a damaged Radiance picture ({})",
             source.has_run_out ? "it is cut short" : stbi_failure_reason());
    }
    return picture;
}

Bytes write_radiance(Picture picture) {
    if (picture.bytes.size() > INT_MAX) {
        fail(ErrorCode::limit_exceeded, "{} x {} pixels are too many for a Radiance picture", picture.width,
             picture.height);
    }
    // The format has no negative numbers, and its exponent ends at 127.
    constexpr float largest = 0x1.fep126F;
    std::vector<float> samples(picture.bytes.size() / sizeof(float));
    std::memcpy(samples.data(), picture.bytes.data(), picture.bytes.size());
    picture.bytes = Bytes();
    std::ranges::transform(samples, samples.begin(),
                           [&](float each) { return each > 0 ? std::min(each, largest) : 0; });
    Bytes file;
    const auto append = [](void* into, void* data, int count) {
        const auto* bytes = static_cast<const std::byte*>(data);
        static_cast<Bytes*>(into)->insert(static_cast<Bytes*>(into)->end(), bytes, bytes + count);
    };
    stbi_write_hdr_to_func(append, &file, static_cast<int>(picture.width), static_cast<int>(picture.height), 3,
                           samples.data());
    return file;
}

}  // namespace ingot::pictures
