#pragma once

/// What the saxpy rows share: `y = a * x + y` on two arrays of floats, one element to a thread.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/row.hpp"
#include "support/basics.hpp"

#include <bit>

namespace ingot::bench::saxpy {

inline constexpr std::uint64_t bytes = gib;
inline constexpr std::uint32_t group_size = 256;
inline constexpr float factor = 1.5F;
inline constexpr int launches = 8;
inline constexpr Sampling sampling{.warm_ups = 2, .samples = 15};

/// Checks that `run` is one saxpy. The inputs have 20 bits, so the result is exact whether or not it is fused.
template <class Memory, class Run>
void verify(const Memory& x, const Memory& y, const Run& run) {
    Words x_tile = random_words(tile_words);
    Words y_tile = random_words(tile_words);
    Words expected(tile_words);
    for (std::size_t i = 0; i < tile_words; ++i) {
        const float x_value = (static_cast<float>(x_tile[i] >> 12U) * 0x1p-19F) - 1;
        const float y_value = (static_cast<float>(y_tile[i] >> 12U) * 0x1p-19F) - 1;
        x_tile[i] = std::bit_cast<std::uint32_t>(x_value);
        y_tile[i] = std::bit_cast<std::uint32_t>(y_value);
        expected[i] = std::bit_cast<std::uint32_t>((factor * x_value) + y_value);
    }
    write_tiled(x, x_tile, bytes);
    write_tiled(y, y_tile, bytes);
    run();
    expect_tiled(y, expected, bytes);
}

/// Runs a shader whose words are `a` and the count of elements.
class IngotSide : public Side {
public:
    void verify() final {
        saxpy::verify(x_, y_, [&] { run(1); });
    }
    Microseconds sample() final {
        return timed([&] { run(launches); }) / launches;
    }

protected:
    IngotSide(const Device& device, const char* shader, std::uint32_t stride)
        : device_(device),
          pipeline_(unwrap(device.create_pipeline({.source = shader}))),
          x_(create_bytes(device, bytes)),
          y_(create_bytes(device, bytes)),
          count_(static_cast<std::uint32_t>(bytes / stride)) {}

    const Buffer& x() const { return x_; }
    const Buffer& y() const { return y_; }
    virtual std::vector<Binding> bindings() const = 0;

private:
    void run(int times) {
        const std::array words{std::bit_cast<std::uint32_t>(factor), count_};
        list_.reset();
        list_.set_pipeline(pipeline_).bind(bindings(), words);
        for (int i = 0; i < times; ++i) {
            list_.dispatch({count_ / group_size});
        }
        submit_and_wait(device_, list_);
    }

    Device device_;
    ComputePipeline pipeline_;
    Buffer x_;
    Buffer y_;
    std::uint32_t count_;
    CommandList list_;
};

/// Runs a kernel `saxpy(x, y, a, count)`.
class CudaSide : public Side {
public:
    void verify() final {
        saxpy::verify(x_, y_, [&] { run(1); });
    }
    Microseconds sample() final {
        return timed([&] { run(launches); }) / launches;
    }

protected:
    CudaSide(const Cuda& cuda, const char* kernel, std::uint32_t stride)
        : cuda_(cuda),
          kernel_(cuda, kernel, "saxpy"),
          x_(cuda, bytes),
          y_(cuda, bytes),
          count_(static_cast<std::uint32_t>(bytes / stride)) {}

private:
    void run(int times) const {
        for (int i = 0; i < times; ++i) {
            cuda_.launch(kernel_, {count_ / group_size}, group_size, x_.address(), y_.address(), factor, count_);
        }
        cuda_.synchronize();
    }

    const Cuda& cuda_;
    Kernel kernel_;
    DeviceMemory x_;
    DeviceMemory y_;
    std::uint32_t count_;
};

}  // namespace ingot::bench::saxpy
