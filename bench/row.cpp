#include "bench/row.hpp"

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
class SideSampler {
public:
    SideSampler(const char* name, const MakeSide& make) : name_(name) {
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
         {list_rows(), kernel_rows(), compile_rows(), bindless_rows(), memory_rows(), scheme_rows(), record_rows(),
          interop_rows(), tensor_rows(), eager_rows(), decode_rows(), checked_rows(), vulkan_rows(), app_rows(),
          everyday_rows(), texture_rows(), algorithm_rows(), fusion_rows(), loop_rows()}) {
        rows.insert(rows.end(), family.begin(), family.end());
    }
    return rows;
}

Measurement measure(const Device& device, Sampling sampling, const MakeSide& ingot, const MakeSide& baseline) {
    // No row may profit from memory that an earlier one left in the pool.
    unwrap(device.wait_idle());
    unwrap(device.trim_memory());

    SideSampler ours("Ingot", ingot);
    SideSampler theirs("baseline", baseline);
    for (int round = -sampling.warm_ups; round < sampling.samples; ++round) {
        ours.sample(round >= 0);
        theirs.sample(round >= 0);
    }
    return {ours.timing(), theirs.timing()};
}

Measurement measure_case(const Device& device, const std::string& name, Sampling sampling, const MakeSide& ingot,
                         const MakeSide& baseline) {
    const Measurement times =
        explained([&] { return measure(device, sampling, ingot, baseline); }, [&] { return name; });
    fmt::print(stderr, "  {:<42} {:>10.2f} {:>10.2f} {:>7.3f}\n", name, times.ingot.median_us, times.baseline.median_us,
               times.speedup());
    return times;
}

void submit_and_wait(const Device& device, const CommandList& list) {
    unwrap(device.wait(unwrap(device.submit(list))));
}

void submit_and_wait(Scheme& scheme) { unwrap(unwrap(scheme.submit()).wait()); }

}  // namespace ingot::bench
