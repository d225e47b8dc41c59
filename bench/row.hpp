#pragma once

/// A row is one piece of work done twice: through Ingot, and by hand. Any error travels as a `Failure`.

#include "bench/machine.hpp"

#include <ingot/device.hpp>
#include <ingot/scheme.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::bench {

using Microseconds = std::chrono::duration<double, std::micro>;

/// One way of doing a row's work. Each call leaves the GPU idle.
class Side {
public:
    Side() = default;
    Side(const Side&) = delete;
    Side(Side&&) = delete;
    Side& operator=(const Side&) = delete;
    Side& operator=(Side&&) = delete;
    virtual ~Side() = default;

    /// Does the work on random data, and throws if the result is wrong. Called once, before any sample.
    virtual void verify() = 0;
    /// Does the work again, and returns what it took.
    virtual Microseconds sample() = 0;
};

struct Sampling {
    int warm_ups = 3;
    int samples = 31;
};

struct Timing {
    double median_us = 0;
    /// The interquartile range over the median.
    double spread = 0;
};

struct Measurement {
    Timing ingot;
    Timing baseline;

    double speedup() const { return baseline.median_us / ingot.median_us; }
};

using MakeSide = std::function<std::unique_ptr<Side>()>;

/// Empties the pool of Ingot's `device`, verifies both sides, warms them up, and then samples them in turn.
Measurement measure(const Device& device, Sampling sampling, const MakeSide& ingot, const MakeSide& baseline);

/// Measures one case of a row that has several, and prints the case's times and speedup on standard error.
Measurement measure_case(const Device& device, const std::string& name, Sampling sampling, const MakeSide& ingot,
                         const MakeSide& baseline);

struct Row {
    std::string_view name;
    /// The least speedup that meets the target.
    double target = 0;
    /// Throws `NotRun` if the row lacks something.
    std::function<Measurement(Machine&)> run;
};

/// A row on CUDA.
template <class IngotSide, class BaselineSide>
Row make_row(std::string_view name, double target, Sampling sampling = {}) {
    return {name, target, [sampling](Machine& machine) {
                return measure(
                    machine.cuda_device(), sampling, [&] { return std::make_unique<IngotSide>(machine.cuda_device()); },
                    [&] { return std::make_unique<BaselineSide>(machine.cuda()); });
            }};
}

std::vector<Row> list_rows();
std::vector<Row> kernel_rows();
std::vector<Row> compile_rows();
std::vector<Row> bindless_rows();
std::vector<Row> memory_rows();
std::vector<Row> scheme_rows();
std::vector<Row> record_rows();
std::vector<Row> interop_rows();
std::vector<Row> tensor_rows();
std::vector<Row> eager_rows();
std::vector<Row> decode_rows();
std::vector<Row> checked_rows();
std::vector<Row> vulkan_rows();
std::vector<Row> app_rows();
std::vector<Row> everyday_rows();
std::vector<Row> texture_rows();
std::vector<Row> algorithm_rows();
std::vector<Row> fusion_rows();
std::vector<Row> loop_rows();

/// The file that `--tccg` names.
inline std::string tccg_table;

/// Every family's rows, in the order that they run.
std::vector<Row> all_rows();

template <class Work>
Microseconds timed(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::steady_clock::now() - start;
}

void submit_and_wait(const Device& device, const CommandList& list);
void submit_and_wait(Scheme& scheme);

}  // namespace ingot::bench
