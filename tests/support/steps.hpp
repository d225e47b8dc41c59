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

}  // namespace ingot::test
