/// Scans, selections and sorts beside CUB's. Both sides replay a recording, and only Ingot reads its count on the GPU.

#include "bench/algorithm_baselines.hpp"
#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/process.hpp"

#include "bench/row.hpp"

#include <ingot/algorithms.hpp>

#include <numeric>

namespace ingot::bench {
namespace algorithm_cases {
namespace {

/// A sample is the mean of this many replays, so that the wait for the last one counts for little.
constexpr int replays = 16;
constexpr std::uint32_t large = 1U << 24;

struct Baselines {
    os::Library library{own_path().parent_path().parent_path() / INGOT_LIBRARY_FOLDER / "libingot-bench-algorithm.so"};
    BENCH_FUNCTION(baseline_algorithm);
};

const Baselines& baselines() {
    static const Result<Baselines> loaded = guarded([] { return Baselines(); });
    if (!loaded) {
        throw NotRun{"its baseline needs a CUDA toolkit: " + loaded.error().message};
    }
    return loaded.value();
}

/// Random inputs, and what the standard library makes of them.
struct Case {
    Case(BaselineAlgorithm which, std::uint32_t size)
        : algorithm(which), count(size), input(random_words(size)), values(random_words(size)) {
        if (algorithm == BaselineAlgorithm::exclusive_sum) {
            std::exclusive_scan(input.begin(), input.end(), std::back_inserter(output), 0U);
        } else if (algorithm == BaselineAlgorithm::select_odd) {
            std::ranges::copy_if(input, std::back_inserter(output), [](std::uint32_t each) { return each % 2 != 0; });
        } else {
            sort();
        }
    }

    void sort() {
        std::vector<std::uint64_t> keys_and_indices(count);
        for (std::uint32_t i = 0; i < count; ++i) {
            keys_and_indices[i] = std::uint64_t{input[i]} << 32 | i;
        }
        std::ranges::sort(keys_and_indices);
        for (const std::uint64_t each : keys_and_indices) {
            output.push_back(static_cast<std::uint32_t>(each >> 32));
            if (algorithm == BaselineAlgorithm::sort_pairs) {
                sorted_values.push_back(values[each & UINT32_MAX]);
            }
        }
    }

    std::string name() const {
        constexpr std::array names{"scan", "select", "sort_keys", "sort_pairs"};
        return fmt::format("{} of {}", names.at(static_cast<std::size_t>(algorithm)), count);
    }

    BaselineAlgorithm algorithm;
    std::uint32_t count;
    Words input;
    Words values;
    Words output;
    Words sorted_values;
};

/// `Memory` is a buffer of Ingot's, or the baseline's own.
template <class Memory>
class AlgorithmSide : public Side {
public:
    void verify() final {
        write_words(input_, work_.input);
        write_words(values_, work_.values);
        write_words(output_, work_.values);
        run(1);
        expect_words(output_, work_.output);
        expect_words(sorted_values_, work_.sorted_values);
        if (work_.algorithm == BaselineAlgorithm::select_odd) {
            expect_words(output_count_, Words{static_cast<std::uint32_t>(work_.output.size())});
        }
    }

    /// The GPU takes long to change between Vulkan's context and CUDA's, which the first replay keeps out of the time.
    Microseconds sample() final {
        run(1);
        return timed([&] { run(replays); }) / replays;
    }

protected:
    template <class Allocate>
    AlgorithmSide(const Case& work, const Allocate& allocate)
        : work_(work),
          input_(allocate(work.count * word_bytes)),
          values_(allocate(work.count * word_bytes)),
          output_(allocate(work.count * word_bytes)),
          sorted_values_(allocate(work.count * word_bytes)),
          output_count_(allocate(word_bytes)) {}

    /// Replays the work, and waits.
    virtual void run(int times) = 0;

    const Case& work_;
    Memory input_;
    Memory values_;
    Memory output_;
    Memory sorted_values_;
    Memory output_count_;
};

class IngotSide final : public AlgorithmSide<Buffer> {
public:
    IngotSide(const Device& device, const Case& work)
        : AlgorithmSide(work, [&](std::uint64_t bytes) { return create_bytes(device, bytes); }),
          scheme_(device, {.fusion = false}) {
        unwrap(add(unwrap(device.create_buffer(Words{work.count}))));
    }

private:
    Result<void> add(const Buffer& count) const {
        const algorithms::Array input = algorithms::as<std::uint32_t>(input_);
        algorithms::Options options{.count = {count}};
        switch (work_.algorithm) {
            case BaselineAlgorithm::exclusive_sum:
                return algorithms::exclusive_scan(scheme_, input, output_, {}, options);
            case BaselineAlgorithm::select_odd:
                options.shader = {"bool is_odd(uint value) { return (value & 1) != 0; }"};
                return algorithms::select(scheme_, input, output_, output_count_, {.predicate = "is_odd"}, options);
            case BaselineAlgorithm::sort_keys: return algorithms::sort(scheme_, input, output_, {}, options);
            default:
                return algorithms::sort_pairs(scheme_, input, algorithms::as<std::uint32_t>(values_), output_,
                                              sorted_values_, {}, options);
        }
    }

    void run(int times) override {
        for (int i = 1; i < times; ++i) {
            unwrap(scheme_.submit());
        }
        submit_and_wait(scheme_);
    }

    Scheme scheme_;
};

class CubSide final : public AlgorithmSide<DeviceMemory> {
public:
    CubSide(const Cuda& cuda, const Case& work)
        : AlgorithmSide(work, [&](std::uint64_t bytes) { return DeviceMemory(cuda, bytes); }),
          cuda_(cuda),
          scratch_(cuda, call(0)),
          graph_(cuda, [&] { call(scratch_.address()); }) {}

private:
    /// Returns the bytes of scratch memory that CUB needs.
    std::size_t call(CUdeviceptr scratch) {
        const BaselineArrays arrays{input_.address(), values_.address(), output_.address(), sorted_values_.address(),
                                    output_count_.address()};
        if (const int status = baselines().baseline_algorithm(work_.algorithm, scratch, &scratch_bytes_, &arrays,
                                                              static_cast<int>(work_.count), cuda_.stream());
            status != 0) {
            fail(ErrorCode::driver_failed, "CUB failed with status {}", status);
        }
        return scratch_bytes_;
    }

    void run(int times) override {
        for (int i = 0; i < times; ++i) {
            graph_.launch();
        }
        cuda_.synchronize();
    }

    const Cuda& cuda_;
    std::size_t scratch_bytes_ = 0;
    DeviceMemory scratch_;
    Graph graph_;
};

/// The worst of the algorithms at the sizes.
Row algorithm_row(std::string_view name, double target, const std::vector<BaselineAlgorithm>& which, const Words& sizes,
                  const Device& (Machine::*open)() = &Machine::cuda_device) {
    return {name, target, [=](Machine& machine) {
                const Cuda& cuda = machine.cuda();
                baselines();
                const Device& device = (machine.*open)();
                std::vector<Measurement> all;
                for (const std::uint32_t size : sizes) {
                    for (const BaselineAlgorithm algorithm : which) {
                        const Case work(algorithm, size);
                        all.push_back(measure_case(
                            device, work.name(), {}, [&] { return std::make_unique<IngotSide>(device, work); },
                            [&] { return std::make_unique<CubSide>(cuda, work); }));
                    }
                }
                return std::ranges::min(all, {}, &Measurement::speedup);
            }};
}

}  // namespace
}  // namespace algorithm_cases

std::vector<Row> algorithm_rows() {
    using namespace algorithm_cases;
    using enum BaselineAlgorithm;
    const std::vector all{exclusive_sum, select_odd, sort_keys, sort_pairs};
    return {
        algorithm_row("algorithm.scan", 0.9, {exclusive_sum}, {large}),
        algorithm_row("algorithm.select", 0.9, {select_odd}, {large}),
        algorithm_row("algorithm.sort_keys", 0.9, {sort_keys}, {large}),
        algorithm_row("algorithm.sort_pairs", 0.85, {sort_pairs}, {large}),
        algorithm_row("algorithm.small", 0.85, all, {1U << 16, 1U << 20}),
        algorithm_row("algorithm.vulkan", 0.75, all, {large}, &Machine::vulkan_device),
    };
}

}  // namespace ingot::bench
