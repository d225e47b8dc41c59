#pragma once

/// The smallest useful kernel, in both languages: each thread mixes one element with a word.

#include "bench/kernel_graph.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace ingot::bench {

inline std::string mix_shader(std::uint32_t group_size) {
    return fmt::format(R"(
import ingot;

[ingot_compute]
[numthreads({}, 1, 1)]
void mix_words(Scattered<uint> values, uint word, ThreadId id) {{
    values[id.x] = values[id.x] * 1664525u + word;
}}
)",
                       group_size);
}

inline constexpr const char* mix_kernel = R"(
extern "C" __global__ void mix_words(unsigned* values, unsigned word) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[i] * 1664525u + word;
}
)";

/// The same, for the two ends of a programmatic edge.
inline constexpr const char* chained_mix_kernel = R"(
extern "C" __global__ void mix_words(unsigned* values, unsigned word) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
)" BENCH_FOLLOW_CHAIN R"(
    values[i] = values[i] * 1664525u + word;
}
)";

}  // namespace ingot::bench
