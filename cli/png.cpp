#include "cli/png.hpp"

#include "cli/failure.hpp"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_NO_STDIO
#define STBI_MAX_DIMENSIONS 32768
#include <stb/stb_image.h>
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image_write.h>

#include <climits>
#include <memory>

namespace ingot::cli {

TextureData read_png(const std::filesystem::path& path) {
    const Bytes file = read_file(path);
    int width = 0;
    int height = 0;
    const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
        stbi_load_from_memory(reinterpret_cast<const stbi_uc*>(file.data()),
                              static_cast<int>(std::min<std::size_t>(file.size(), INT_MAX)), &width, &height, nullptr,
                              4),
        stbi_image_free);
    if (!pixels) {
        const char* reason = stbi_failure_reason();
        fail("{} is no PNG file of up to {} pixels a side ({})", path.string(), STBI_MAX_DIMENSIONS,
             reason != nullptr ? reason : "damaged");
    }
    const Extent size{static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height)};
    const auto bytes = std::as_bytes(std::span(pixels.get(), std::size_t{4} * size.width * size.height));
    return {.size = size, .bytes = {bytes.begin(), bytes.end()}};
}

Bytes encode_png(std::span<const std::uint8_t> pixels, Extent size) {
    Bytes file;
    const auto append = [](void* into, void* data, int count) {
        const auto* bytes = static_cast<const std::byte*>(data);
        static_cast<Bytes*>(into)->insert(static_cast<Bytes*>(into)->end(), bytes, bytes + count);
    };
    if (pixels.size() > INT_MAX / 2 ||
        stbi_write_png_to_func(append, &file, static_cast<int>(size.width), static_cast<int>(size.height), 4,
                               pixels.data(), 0) == 0) {
        fail("{} x {} pixels are too many for a PNG file; save a .npy file", size.width, size.height);
    }
    return file;
}

}  // namespace ingot::cli
