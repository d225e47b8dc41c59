#pragma once

/// The host's side of the kernels in tests/shaders/steps.slang.

#include "tests/support/harness.hpp"

namespace ingot::test {

/// Lavapipe ends a loop at 65,535 rounds.
inline std::uint32_t slow_rounds(const Gpu& gpu) {
    return gpu.device.adapter().type == AdapterType::cpu ? 60000 : 1000000;
}

inline std::uint32_t slow_result(std::uint32_t state, std::uint32_t rounds) {
    for (std::uint32_t i = 0; i < rounds; ++i) {
        state = (state * state) + i;
    }
    return state;
}

inline CommandList slow_list(const Gpu& gpu, const Buffer& value, const ComputePipeline& slow) {
    return CommandList().add(Dispatch(slow).bind("value", value).set("rounds", slow_rounds(gpu)).groups(1));
}

inline void mix_on_host(std::span<const std::uint32_t> input, std::span<std::uint32_t> output, std::uint32_t salt) {
    for (std::size_t i = 0; i < output.size(); ++i) {
        output[i] = (output[i] * 31) + input[output.size() - 1 - i] + salt;
    }
}

/// Two buffers that a chain of `mix` dispatches takes turns to write, each link with its number as the salt.
class MixChain {
public:
    MixChain(const Gpu& gpu, std::uint32_t words)
        : expected_{sequence(words, 1, 3), sequence(words, 9, 5)},
          buffers_{gpu.buffer(expected_[0]), gpu.buffer(expected_[1])} {}

    const Buffer& input(std::uint32_t link) const { return buffers_.at(link % 2); }
    const Buffer& output(std::uint32_t link) const { return input(link + 1); }

    void check_after(std::uint32_t runs, std::uint32_t links) {
        for (std::uint32_t step = 0; step < runs * links; ++step) {
            const std::uint32_t link = step % links;
            mix_on_host(expected_.at(link % 2), expected_.at((link + 1) % 2), link);
        }
        CHECK(read(buffers_[0]) == expected_[0]);
        CHECK(read(buffers_[1]) == expected_[1]);
    }

private:
    std::array<Words, 2> expected_;
    std::array<Buffer, 2> buffers_;
};

}  // namespace ingot::test
