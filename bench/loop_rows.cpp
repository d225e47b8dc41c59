/// A group of rounds whose count is in GPU memory.

#include "bench/data.hpp"
#include "bench/mix_kernel.hpp"
#include "bench/row.hpp"

#include <ingot/scheme.hpp>

namespace ingot::bench {
namespace loop_cases {
namespace {

constexpr std::uint32_t most_rounds = 200;
constexpr std::uint32_t groups = 256;
constexpr std::uint32_t group_size = 256;
constexpr std::size_t elements = std::size_t{groups} * group_size;

/// The first word of `counts` is the count, and the second is how many rounds of a WHILE node are left.
constexpr const char* kernels = R"(
extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(unsigned long long condition, unsigned value);

__device__ void mix_one(unsigned* values, unsigned word) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = values[i] * 1664525u + word;
}

extern "C" __global__ void start_loop(unsigned* counts, unsigned most, unsigned long long condition) {
    const unsigned left = min(counts[0], most);
    counts[1] = left;
    cudaGraphSetConditional(condition, left != 0);
}

extern "C" __global__ void loop_round(unsigned* values, unsigned word, unsigned* counts, unsigned long long condition) {
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        cudaGraphSetConditional(condition, --counts[1] != 0);
    }
    mix_one(values, word);
}

extern "C" __global__ void unrolled_round(unsigned* values, unsigned word, const volatile unsigned* counts, unsigned round) {
    asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
    const bool runs = round < counts[0];
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (runs) {
        mix_one(values, word);
    }
}
)";

template <class Memory>
class LoopSide : public Side {
public:
    void verify() final {
        write_words(counts_, Words{rounds_, 0});
        verify_mixing(values_, elements, Words(rounds_, word_), [&] { sample(); });
    }

protected:
    template <class Allocate>
    LoopSide(std::uint32_t rounds, const Allocate& allocate)
        : rounds_(rounds), values_(allocate(elements * word_bytes)), counts_(allocate(2 * word_bytes)) {}

    std::uint32_t rounds_;
    std::uint32_t word_ = random_words(1)[0];
    Memory values_;
    Memory counts_;
};

class IngotLoop final : public LoopSide<Buffer> {
public:
    IngotLoop(const Device& device, std::uint32_t rounds)
        : LoopSide(rounds, [&](std::uint64_t bytes) { return create_bytes(device, bytes); }),
          scheme_(device, {.fusion = false}) {
        const ComputePipeline pipeline = unwrap(device.create_pipeline({mix_shader(group_size)}));
        scheme_.repeat(GpuCount(counts_, 0, most_rounds), [&](const Repeat& /*round*/) {
            scheme_.node("mix", pipeline).bind(values_).set("word", word_).groups(groups);
        });
    }

    Microseconds sample() override {
        return timed([&] { submit_and_wait(scheme_); });
    }

private:
    Scheme scheme_;
};

enum class Way { while_node, unrolled };

class CudaLoop final : public LoopSide<DeviceMemory> {
public:
    CudaLoop(const Cuda& cuda, std::uint32_t rounds, Way way)
        : LoopSide(rounds, [&](std::uint64_t bytes) { return DeviceMemory(cuda, bytes); }),
          cuda_(cuda.with_programmatic_edges()) {
        if (way == Way::while_node) {
            const CUgraphConditionalHandle condition = graph_.create_condition();
            graph_.add({start_}, KernelGraph::Edge::none, counts_.address(), most_rounds, condition);
            graph_.add_while(condition, {start_.sibling("loop_round"), {groups}, {group_size}}, values_.address(),
                             word_, counts_.address(), condition);
        }
        for (std::uint32_t round = 0; way == Way::unrolled && round < most_rounds; ++round) {
            graph_.add({start_.sibling("unrolled_round"), {groups}, {group_size}}, KernelGraph::Edge::programmatic,
                       values_.address(), word_, counts_.address(), round);
        }
        graph_.instantiate();
    }

    Microseconds sample() override {
        return timed([&] {
            graph_.launch();
            cuda_.synchronize();
        });
    }

private:
    const Cuda& cuda_;
    Kernel start_{cuda_, kernels, "start_loop"};
    KernelGraph graph_{cuda_};
};

/// The worst of the four is the worse count against its better baseline.
Measurement worst_case(Machine& machine) {
    const Device& device = machine.cuda_device();
    std::vector<Measurement> all;
    for (const std::uint32_t rounds : {1U, most_rounds}) {
        for (const Way way : {Way::while_node, Way::unrolled}) {
            all.push_back(measure_case(
                device, fmt::format("{} of {}, {}", rounds, most_rounds, way == Way::unrolled ? "unrolled" : "WHILE"),
                {}, [&] { return std::make_unique<IngotLoop>(device, rounds); },
                [&] { return std::make_unique<CudaLoop>(machine.cuda(), rounds, way); }));
        }
    }
    return std::ranges::min(all, {}, &Measurement::speedup);
}

}  // namespace
}  // namespace loop_cases

std::vector<Row> loop_rows() { return {{"loop.gpu_count", 0.8, loop_cases::worst_case}}; }

}  // namespace ingot::bench
