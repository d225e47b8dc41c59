#pragma once

/// What the indirect rows share: a chain of dispatches that size each other, its check, and its baseline.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/row.hpp"

namespace ingot::bench {

/// Even, so that a chain leaves its last counts where the next chain looks for its first.
inline constexpr std::size_t indirect_length = 100;
inline constexpr std::uint32_t indirect_group_size = 256;
inline constexpr std::size_t indirect_elements = std::size_t{271} * indirect_group_size;

/// Each dispatch takes the next one's count, from 240 to 271, from its data, so that the host cannot know it.
inline constexpr const char* indirect_shader = R"(
import ingot;

[ingot_compute]
[numthreads(256, 1, 1)]
void mix_and_count(Scattered<uint> values, Scattered<uint> next, uint word, ThreadId id) {
    let value = values[id.x] * 1664525u + word;
    values[id.x] = value;
    if (id.x == 0) {
        next[0] = 240 + (value >> 27);
        next[1] = 1;
        next[2] = 1;
    }
}
)";

inline constexpr const char* indirect_kernel = R"(
extern "C" __global__ void mix_and_count(unsigned* values, unsigned* next, unsigned word) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned value = values[i] * 1664525u + word;
    values[i] = value;
    if (i == 0) {
        next[0] = 240 + (value >> 27);
        next[1] = 1;
        next[2] = 1;
    }
}
)";

/// Checks that a sample of `side` is one dispatch for each of `words`.
template <class Memory>
void verify_indirect(Side& side, const Memory& values, const Memory& counts, const Words& words) {
    Words expected = random_words(indirect_elements);
    std::uint32_t groups = 256;
    write_words(values, expected);
    write_words(counts, Words{groups, 1, 1});
    side.sample();
    for (const std::uint32_t word : words) {
        for (std::uint32_t& value : std::span{expected}.first(std::size_t{groups} * indirect_group_size)) {
            value = mix(value, word);
        }
        groups = 240 + (expected[0] >> 27U);
    }
    expect_words(values, expected);
    expect_words(counts, {groups, 1, 1});
}

/// Reads each dispatch's counts back, and then launches it. A sample is the time of one chain.
class CudaIndirect : public Side {
public:
    /// `words` has one word for each dispatch, of one or more whole chains.
    explicit CudaIndirect(const Cuda& cuda, Words words = random_words(indirect_length))
        : cuda_(cuda),
          kernel_(cuda, indirect_kernel, "mix_and_count"),
          values_(cuda, indirect_elements * word_bytes),
          counts_(cuda, sizeof(Groups)),
          spare_counts_(cuda, sizeof(Groups)),
          words_(std::move(words)) {
        BENCH_CUDA(cuMemAllocHost, pinned_.out(), sizeof(Groups));
    }

    void verify() final { verify_indirect(*this, values_, counts_, words_); }

    Microseconds sample() final {
        const Microseconds total = timed([&] {
            CUdeviceptr counts = counts_.address();
            CUdeviceptr next = spare_counts_.address();
            auto* groups = static_cast<Groups*>(pinned_.get());
            for (const std::uint32_t word : words_) {
                BENCH_CUDA(cuMemcpyDtoHAsync, groups, counts, sizeof(Groups), cuda_.stream());
                cuda_.synchronize();
                cuda_.launch(kernel_, *groups, indirect_group_size, values_.address(), next, word);
                std::swap(counts, next);
            }
            cuda_.synchronize();
        });
        return total * indirect_length / words_.size();
    }

private:
    const Cuda& cuda_;
    Kernel kernel_;
    DeviceMemory values_;
    DeviceMemory counts_;
    DeviceMemory spare_counts_;
    Unique<void*, &CudaApi::cuMemFreeHost> pinned_;
    Words words_;
};

}  // namespace ingot::bench
