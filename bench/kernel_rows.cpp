/// How fast compiled Slang runs, with and without bounds checks.

#include "bench/row.hpp"
#include "bench/saxpy.hpp"

namespace ingot::bench {
namespace kernel_cases {
namespace {

constexpr const char* saxpy_shader = R"(
import ingot;

[ingot_compute]
[numthreads(256, 1, 1)]
void saxpy(BufRO<float> x, Scattered<float> y, float a, uint count, ThreadId id) {
    if (id.x < count) {
        y[id.x] = a * x[id.x] + y[id.x];
    }
}
)";

constexpr const char* saxpy_kernel = R"(
extern "C" __global__ void saxpy(const float* __restrict__ x, float* __restrict__ y, float a, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        y[i] = a * x[i] + y[i];
    }
}
)";

class IngotSaxpy final : public saxpy::IngotSide {
public:
    explicit IngotSaxpy(const Device& device) : IngotSide(device, saxpy_shader, sizeof(float)) {}

private:
    std::vector<Binding> bindings() const override { return {x().handle(), y().handle()}; }
};

class CudaSaxpy final : public saxpy::CudaSide {
public:
    explicit CudaSaxpy(const Cuda& cuda) : CudaSide(cuda, saxpy_kernel, sizeof(float)) {}
};

Measurement measure_checked(Machine& machine) {
    const Device& unchecked = machine.cuda_device();
    const Device checked = open_cuda_device({.checked = true});
    return measure(
        unchecked, saxpy::sampling, [&] { return std::make_unique<IngotSaxpy>(checked); },
        [&] { return std::make_unique<IngotSaxpy>(unchecked); });
}

}  // namespace
}  // namespace kernel_cases

std::vector<Row> kernel_rows() {
    using namespace kernel_cases;
    return {make_row<IngotSaxpy, CudaSaxpy>("kernel.saxpy", 0.97, saxpy::sampling)};
}

std::vector<Row> checked_rows() {
    using namespace kernel_cases;
    return {{"checked.saxpy", 0.9, measure_checked}};
}

}  // namespace ingot::bench
