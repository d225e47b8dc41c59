#include "bench/row.hpp"

#include "bench/cuda.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::bench {
namespace {

double quantile(const std::vector<double>& sorted, double fraction) {
    const double position = fraction * static_cast<double>(sorted.size() - 1);
    const auto below = static_cast<std::size_t>(position);
    const std::size_t above = std::min(below + 1, sorted.size() - 1);
    return sorted[below] + ((position - static_cast<double>(below)) * (sorted[above] - sorted[below]));
}

/// Collects one side's samples, and names the side in its errors.
class Sampler {
public:
    template <class Make>
    Sampler(const char* name, const Make& make) : name_(name) {
        attempt([&] {
            side_ = make();
            side_->verify();
        });
    }

    void sample(bool keep) {
        attempt([&] {
            const Microseconds time = side_->sample();
            if (keep) {
                samples_.push_back(time.count());
            }
        });
    }

    Timing timing() {
        std::ranges::sort(samples_);
        const double median = quantile(samples_, 0.5);
        return {median, (quantile(samples_, 0.75) - quantile(samples_, 0.25)) / median};
    }

private:
    template <class Step>
    void attempt(const Step& step) const {
        explained(step, [&] { return name_; });
    }

    const char* name_;
    std::unique_ptr<Side> side_;
    std::vector<double> samples_;
};

}  // namespace

std::vector<Row> all_rows() {
    std::vector<Row> rows;
    for (const auto& family :
         {list_rows(), kernel_rows(), compile_rows(), bindless_rows(), memory_rows(), scheme_rows(), tensor_rows()}) {
        rows.insert(rows.end(), family.begin(), family.end());
    }
    return rows;
}

Measurement measure(const Row& row, const Device& device, const Cuda& cuda) {
    if (row.cases) {
        return row.cases(device, cuda);
    }
    // No row may profit from memory that an earlier one left in the pool.
    unwrap(device.wait_idle());
    unwrap(device.trim_memory());

    Sampler ingot("Ingot", [&] { return row.ingot(device); });
    Sampler baseline("baseline", [&] { return row.baseline(cuda); });
    for (int round = -row.sampling.warm_ups; round < row.sampling.samples; ++round) {
        ingot.sample(round >= 0);
        baseline.sample(round >= 0);
    }
    return {ingot.timing(), baseline.timing()};
}

Device open_device() {
    const auto uuid = baseline_gpu_uuid();
    const auto backend = unwrap(open_backend({.name = "cuda"}));
    const auto adapter = std::ranges::find(backend->adapters(), uuid, &AdapterInfo::uuid);
    if (adapter == backend->adapters().end()) {
        fail(ErrorCode::unsupported, "Ingot has no adapter for the first CUDA device");
    }
    return unwrap(Device::open_on(backend, {.adapter = adapter->index}));
}

void submit_and_wait(const Device& device, const CommandList& list) {
    unwrap(device.wait(unwrap(device.submit(list))));
}

}  // namespace ingot::bench
