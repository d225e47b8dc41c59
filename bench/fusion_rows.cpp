/// A chain of eight separately written pointwise shaders.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/row.hpp"

#include <ingot/scheme.hpp>

#include <bit>

namespace ingot::bench {
namespace fusion_cases {
namespace {

constexpr std::uint32_t group_size = 256;
/// A sample is the mean of this many replays, so that the wait for the last one counts for little.
constexpr int replays = 32;

/// Each rounds once, so that all sides have the same bits. The text is both Slang and CUDA C++.
struct Stage {
    const char* text;
    float (*on_host)(float x, float k);
    float k;
};
constexpr std::array<Stage, 8> stages{{
    {"x * k", [](float x, float k) { return x * k; }, 2.7F},
    {"x + k", [](float x, float k) { return x + k; }, -1.1F},
    {"max(x, k)", [](float x, float k) { return std::max(x, k); }, -0.9F},
    {"x * x", [](float x, float /*k*/) { return x * x; }, 0},
    {"k - x", [](float x, float k) { return k - x; }, 0.8F},
    {"abs(x)", [](float x, float /*k*/) { return std::abs(x); }, 0},
    {"min(x, k)", [](float x, float k) { return std::min(x, k); }, 1.5F},
    {"x * k", [](float x, float k) { return x * k; }, 0.3F},
}};

template <class Memory>
class ChainSide : public Side {
public:
    void verify() final {
        Words tile = random_words(std::min<std::size_t>(tile_words, count_));
        for (std::uint32_t& word : tile) {
            word = std::bit_cast<std::uint32_t>(static_cast<float>(word) * 0x1p-32F);
        }
        write_tiled(input_, tile, count_ * word_bytes);
        run(1);
        for (const Stage& stage : stages) {
            for (std::uint32_t& word : tile) {
                word = std::bit_cast<std::uint32_t>(stage.on_host(std::bit_cast<float>(word), stage.k));
            }
        }
        expect_tiled(output_, tile, count_ * word_bytes);
    }

    Microseconds sample() final {
        return timed([&] { run(replays); }) / replays;
    }

protected:
    template <class Allocate>
    ChainSide(std::uint32_t count, const Allocate& allocate)
        : count_(count), input_(allocate(count * word_bytes)), output_(allocate(count * word_bytes)) {}

    /// Replays the chain, and waits.
    virtual void run(int times) = 0;

    std::uint32_t count_;
    Memory input_;
    Memory output_;
};

class IngotChain final : public ChainSide<Buffer> {
public:
    IngotChain(const Device& device, std::uint32_t count, bool fuses)
        : ChainSide(count, [&](std::uint64_t bytes) { return create_bytes(device, bytes); }),
          scheme_(device, {.fusion = fuses}) {
        Resource from = input_;
        for (const Stage& stage : stages) {
            const std::string source = fmt::format(R"(import ingot;
                [ingot_compute] [numthreads({}, 1, 1)]
                void stage(BufRO<float> from, Scattered<float> to, float k, uint count, ThreadId id) {{
                    if (id.x < count) {{ let x = from[id.x]; to[id.x] = {}; }}
                }})",
                                                   group_size, stage.text);
            const Resource to =
                &stage == &stages.back() ? Resource(output_) : scheme_.transient<float>(count, {.zeroed = false});
            Node node =
                scheme_.node(stage.text, unwrap(device.create_pipeline({source}))).bind("from", from).bind("to", to);
            node.set("k", stage.k).set("count", count).threads(count);
            from = to;
        }
        unwrap(scheme_.wait_for_fusion());
    }

private:
    void run(int times) override {
        for (int i = 1; i < times; ++i) {
            unwrap(scheme_.submit());
        }
        submit_and_wait(scheme_);
    }

    Scheme scheme_;
};

class CudaChain final : public ChainSide<DeviceMemory> {
public:
    CudaChain(const Cuda& cuda, std::uint32_t count)
        : ChainSide(count, [&](std::uint64_t bytes) { return DeviceMemory(cuda, bytes); }), cuda_(cuda) {}

private:
    static std::string source() {
        std::string text;
        for (std::size_t i = 0; i < stages.size(); ++i) {
            text += fmt::format(R"(
                extern "C" __global__ void stage{}(const float* __restrict__ from, float* __restrict__ to, float k, unsigned count) {{
                    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
                    if (i < count) {{ const float x = from[i]; to[i] = {}; }}
                }})",
                                i, stages.at(i).text);
        }
        return text;
    }

    void launch_all() const {
        CUdeviceptr from = input_.address();
        for (std::size_t i = 0; i < stages.size(); ++i) {
            const CUdeviceptr to = i + 1 == stages.size() ? output_.address() : between_.at(i % 2).address();
            cuda_.launch(kernels_.sibling(fmt::format("stage{}", i).c_str()), {count_ / group_size}, group_size, from,
                         to, stages.at(i).k, count_);
            from = to;
        }
    }

    void run(int times) override {
        for (int i = 0; i < times; ++i) {
            graph_.launch();
        }
        cuda_.synchronize();
    }

    const Cuda& cuda_;
    Kernel kernels_{cuda_, source(), "stage0"};
    std::array<DeviceMemory, 2> between_{DeviceMemory(cuda_, count_* word_bytes),
                                         DeviceMemory(cuda_, count_* word_bytes)};
    Graph graph_{cuda_, [this] { launch_all(); }};
};

constexpr Sampling sampling{.warm_ups = 2, .samples = 15};

Row cuda_row(std::string_view name, double target, std::uint32_t count) {
    return {name, target, [=](Machine& machine) {
                const Device& device = machine.cuda_device();
                return measure(
                    device, sampling, [&] { return std::make_unique<IngotChain>(device, count, true); },
                    [&] { return std::make_unique<CudaChain>(machine.cuda(), count); });
            }};
}

Measurement measure_on_vulkan(Machine& machine) {
    machine.cuda();  // On a CPU it would take minutes.
    const Device& device = machine.vulkan_device();
    return measure(
        device, sampling, [&] { return std::make_unique<IngotChain>(device, 1U << 26, true); },
        [&] { return std::make_unique<IngotChain>(device, 1U << 26, false); });
}

}  // namespace
}  // namespace fusion_cases

std::vector<Row> fusion_rows() {
    using namespace fusion_cases;
    return {cuda_row("fusion.large", 6, 1U << 26),
            cuda_row("fusion.small", 4, 1U << 16),
            {"fusion.vulkan", 6, measure_on_vulkan}};
}

}  // namespace ingot::bench
