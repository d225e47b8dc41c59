#include "bench/algorithm_baselines.hpp"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

struct IsOdd {
    __device__ bool operator()(std::uint32_t value) const { return (value & 1) != 0; }
};

int baseline_algorithm(BaselineAlgorithm algorithm, std::uint64_t scratch, std::size_t* scratch_bytes,
                       const BaselineArrays* arrays, int count, void* stream) {
    const auto words = [](std::uint64_t address) { return reinterpret_cast<std::uint32_t*>(address); };
    void* memory = words(scratch);
    const std::uint32_t* input = words(arrays->input);
    const std::uint32_t* values = words(arrays->values);
    std::uint32_t* output = words(arrays->output);
    const auto on = static_cast<cudaStream_t>(stream);
    switch (algorithm) {
        case BaselineAlgorithm::exclusive_sum:
            return cub::DeviceScan::ExclusiveSum(memory, *scratch_bytes, input, output, count, on);
        case BaselineAlgorithm::select_odd:
            return cub::DeviceSelect::If(memory, *scratch_bytes, input, output, words(arrays->output_count), count,
                                         IsOdd(), on);
        case BaselineAlgorithm::sort_keys:
            return cub::DeviceRadixSort::SortKeys(memory, *scratch_bytes, input, output, count, 0, 32, on);
        default:
            return cub::DeviceRadixSort::SortPairs(memory, *scratch_bytes, input, output, values,
                                                   words(arrays->sorted_values), count, 0, 32, on);
    }
}
