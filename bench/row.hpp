#pragma once

/// A row is one piece of work done twice: through Ingot, and by hand. Any error travels as a `Failure`.

#include <ingot/device.hpp>

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

namespace ingot::bench {

using Microseconds = std::chrono::duration<double, std::micro>;

class Cuda;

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

struct NotRun {
    std::string reason;
};

struct Row {
    std::string_view name;
    /// The least speedup that meets the target.
    double target = 0;
    Sampling sampling;
    std::function<std::unique_ptr<Side>(const Device&)> ingot;
    std::function<std::unique_ptr<Side>(const Cuda&)> baseline;
    /// Takes the place of the two sides in a row of several cases. It throws `NotRun` if it lacks something.
    std::function<Measurement(const Device&, const Cuda&)> cases{};
};

template <class IngotSide, class BaselineSide>
Row make_row(std::string_view name, double target, Sampling sampling = {}) {
    return {name, target, sampling, [](const Device& device) { return std::make_unique<IngotSide>(device); },
            [](const Cuda& cuda) { return std::make_unique<BaselineSide>(cuda); }};
}

std::vector<Row> list_rows();
std::vector<Row> kernel_rows();
std::vector<Row> compile_rows();
std::vector<Row> bindless_rows();
std::vector<Row> memory_rows();
std::vector<Row> scheme_rows();
std::vector<Row> tensor_rows();

/// The file that `--tccg` names.
inline std::string tccg_table;

/// Every family's rows, in the order that they run.
std::vector<Row> all_rows();

/// Verifies both sides, warms them up, and then samples them in turn.
Measurement measure(const Row& row, const Device& device, const Cuda& cuda);

/// Opens Ingot, with its default options, on the GPU that the baselines use.
Device open_device();

template <class Work>
Microseconds timed(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::steady_clock::now() - start;
}

void submit_and_wait(const Device& device, const CommandList& list);

}  // namespace ingot::bench
