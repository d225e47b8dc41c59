#include "bench/data.hpp"

#include <random>

namespace ingot::bench {

Words random_words(std::size_t count) {
    std::mt19937 generator(std::random_device{}());
    Words words(count);
    std::ranges::generate(words, [&] { return static_cast<std::uint32_t>(generator()); });
    return words;
}

Words mixed(Words values, std::span<const std::uint32_t> words) {
    // Mixing is affine, so the whole sequence is known from what it makes of 0 and 1.
    std::uint32_t zero = 0;
    std::uint32_t one = 1;
    for (const std::uint32_t word : words) {
        zero = mix(zero, word);
        one = mix(one, word);
    }
    for (std::uint32_t& value : values) {
        value = (value * (one - zero)) + zero;
    }
    return values;
}

void expect_equal(std::span<const std::uint32_t> actual, std::span<const std::uint32_t> expected,
                  std::uint64_t first_word) {
    if (!std::equal(expected.begin(), expected.end(), actual.begin())) {
        const auto [found, wanted] = std::ranges::mismatch(actual, expected);
        fail(ErrorCode::driver_failed, "wrong result: word {} is {:#010x}, not {:#010x}",
             first_word + static_cast<std::uint64_t>(found - actual.begin()), *found, *wanted);
    }
}

Buffer create_bytes(const Device& device, std::uint64_t bytes) {
    return unwrap(device.create_buffer({.size = bytes, .flags = BufferFlags::uninitialized}));
}

void write_words(const Buffer& target, std::span<const std::uint32_t> words, std::uint64_t first_word) {
    unwrap(target.write(words, first_word * word_bytes));
}

void read_words(const Buffer& source, std::span<std::uint32_t> words, std::uint64_t first_word) {
    unwrap(source.read(words, first_word * word_bytes));
}

}  // namespace ingot::bench
