/// What one small tensor operation costs the host.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/row.hpp"

#include <ingot/tensor_ops.hpp>

namespace ingot::bench {
namespace eager_cases {
namespace {

constexpr std::uint32_t add_count = 1000;
constexpr std::uint32_t add_length = 1024;

constexpr const char* add_kernel = R"(
extern "C" __global__ void add(const unsigned* a, const unsigned* b, unsigned* sum, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        sum[i] = a[i] + b[i];
    }
}
)";

/// The adds take turns with two totals, each of which is the other plus the step.
template <class Memory, class Run>
void verify_adds(const Memory& total, const Memory& step, const Run& run) {
    Words expected = random_words(add_length);
    const Words steps = random_words(add_length);
    write_words(total, expected);
    write_words(step, steps);
    run();
    std::ranges::transform(expected, steps, expected.begin(),
                           [](std::uint32_t x, std::uint32_t y) { return x + (add_count * y); });
    expect_words(total, expected);
}

class IngotAdds final : public Side {
public:
    explicit IngotAdds(const Device& device) : device_(device), totals_{make(), make()}, step_(make()) {}

    void verify() override {
        verify_adds(unwrap(totals_[0].buffer()), unwrap(step_.buffer()), [&] { sample(); });
    }

    Microseconds sample() override {
        return timed([&] {
            for (std::uint32_t i = 0; i < add_count; ++i) {
                unwrap(ops::add(totals_[i % 2], step_, {.out = totals_[1 - (i % 2)]}));
            }
            unwrap(device_.wait_idle());
        });
    }

private:
    Tensor make() const { return unwrap(Tensor::zeros(device_, DType::u32, {add_length})); }

    Device device_;
    std::array<Tensor, 2> totals_;
    Tensor step_;
};

class CudaAdds final : public Side {
public:
    explicit CudaAdds(const Cuda& cuda)
        : cuda_(cuda), add_(cuda, add_kernel, "add"), totals_{make(), make()}, step_(make()) {}

    void verify() override {
        verify_adds(totals_[0], step_, [&] { sample(); });
    }

    Microseconds sample() override {
        return timed([&] {
            for (std::uint32_t i = 0; i < add_count; ++i) {
                cuda_.launch(add_, {add_length / 256}, 256, totals_[i % 2].address(), step_.address(),
                             totals_[1 - (i % 2)].address(), add_length);
            }
            cuda_.synchronize();
        });
    }

private:
    DeviceMemory make() const { return {cuda_, add_length * word_bytes}; }

    const Cuda& cuda_;
    Kernel add_;
    std::array<DeviceMemory, 2> totals_;
    DeviceMemory step_;
};

}  // namespace
}  // namespace eager_cases

std::vector<Row> eager_rows() { return {make_row<eager_cases::IngotAdds, eager_cases::CudaAdds>("tensor.eager", 0.7)}; }

}  // namespace ingot::bench
