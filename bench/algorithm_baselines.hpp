#pragma once

/// What nvcc builds from algorithm_baselines.cu, as a library of its own.

#include <cstddef>
#include <cstdint>

extern "C" {

enum class BaselineAlgorithm { exclusive_sum, select_odd, sort_keys, sort_pairs };

/// The addresses of arrays of 32-bit words. An algorithm ignores those that it has no use for.
struct BaselineArrays {
    std::uint64_t input;
    std::uint64_t values;
    std::uint64_t output;
    std::uint64_t sorted_values;
    std::uint64_t output_count;
};

/// Calls CUB, and returns 0 or a status of the CUDA runtime. With no scratch memory, it only says how much it needs.
int baseline_algorithm(BaselineAlgorithm algorithm, std::uint64_t scratch, std::size_t* scratch_bytes,
                       const BaselineArrays* arrays, int count, void* stream);
}
