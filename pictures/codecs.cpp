#include "pictures/codecs.hpp"

#include "support/failure.hpp"

#include <algorithm>

namespace ingot::pictures {

void Decoded::check_size(std::uint32_t width, std::uint32_t height, std::uint32_t max_side) {
    if (std::max(width, height) > max_side) {
        fail(ErrorCode::limit_exceeded, "its {} x {} pixels are past the limit of {} on a side", width, height,
             max_side);
    }
    if (std::uint64_t{width} * height > PTRDIFF_MAX / 16) {
        fail(ErrorCode::out_of_memory, "the host has no memory for {} x {} pixels", width, height);
    }
}

Decoded Decoded::blank(std::uint32_t width, std::uint32_t height, std::uint32_t stored_channels, SampleType type) {
    const std::size_t size = std::size_t{4} * size_of(type) * width * height;
    return {
        width, height, stored_channels, type, {static_cast<std::byte*>(::operator new(size)), [](std::byte* pixels) {
                                                   ::operator delete(pixels);
                                               }}};
}

std::size_t take(Input& input, void* into, std::size_t size) {
    size = std::min(size, input.size());
    std::copy_n(input.data(), size, static_cast<std::byte*>(into));
    input = input.subspan(size);
    return size;
}

os::Library load_codec(const char* variable, const std::string& name) {
    if (!os::environment(variable)) {
        if (const Result<os::Library> system = guarded([&] { return os::Library(name); })) {
            return system.value();
        }
    }
    return os::Library(os::find_library(variable, {&name, 1}, {}));
}

}  // namespace ingot::pictures
