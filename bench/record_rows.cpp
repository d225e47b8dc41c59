/// What it costs to build a large graph and run it once.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/mix_kernel.hpp"
#include "bench/row.hpp"

#include <ingot/scheme.hpp>

namespace ingot::bench {
namespace record_cases {
namespace {

constexpr std::size_t length = 100000;
constexpr std::uint32_t group_size = 64;

class IngotRecording final : public Side {
public:
    explicit IngotRecording(const Device& device)
        : device_(device),
          pipeline_(unwrap(device.create_pipeline({.source = mix_shader(group_size)}))),
          values_(unwrap(device.create_buffer<std::uint32_t>(group_size))) {}

    void verify() override {
        verify_mixing(values_, group_size, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        Scheme scheme(device_, {.fusion = false});
        return timed([&] {
            for (const std::uint32_t word : words_) {
                scheme.node("mix", pipeline_).bind("values", values_).set("word", word).groups(1);
            }
            submit_and_wait(scheme);
        });
    }

private:
    Device device_;
    ComputePipeline pipeline_;
    Buffer values_;
    Words words_ = random_words(length);
};

class CudaRecording final : public Side {
public:
    CudaRecording(const Cuda& cuda, bool is_programmatic)
        : cuda_(cuda),
          is_programmatic_(is_programmatic),
          kernel_(cuda, is_programmatic ? chained_mix_kernel : mix_kernel, "mix_words"),
          values_(cuda, group_size * word_bytes) {}

    void verify() override {
        verify_mixing(values_, group_size, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        KernelGraph graph(cuda_);
        const auto edge = is_programmatic_ ? KernelGraph::Edge::programmatic : KernelGraph::Edge::ordinary;
        return timed([&] {
            for (const std::uint32_t word : words_) {
                graph.add({kernel_, {1}, {group_size}}, edge, values_.address(), word);
            }
            graph.instantiate();
            graph.launch();
            cuda_.synchronize();
        });
    }

private:
    const Cuda& cuda_;
    bool is_programmatic_;
    Kernel kernel_;
    DeviceMemory values_;
    Words words_ = random_words(length);
};

/// Against the faster of the two kinds of edge.
Measurement measure_recording(Machine& machine) {
    const Device& device = machine.cuda_device();
    const auto against = [&](bool is_programmatic) {
        return measure_case(
            device, is_programmatic ? "programmatic edges" : "ordinary edges", {.warm_ups = 0, .samples = 3},
            [&] { return std::make_unique<IngotRecording>(device); },
            [&] { return std::make_unique<CudaRecording>(machine.cuda(), is_programmatic); });
    };
    const Measurement ordinary = against(false);
    return machine.cuda().architecture() >= 90 ? std::ranges::min(ordinary, against(true), {}, &Measurement::speedup)
                                               : ordinary;
}

}  // namespace
}  // namespace record_cases

std::vector<Row> record_rows() { return {{"record.graph", 0.6, record_cases::measure_recording}}; }

}  // namespace ingot::bench
