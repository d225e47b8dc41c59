/// What it costs to give Vulkan an array that CUDA wrote.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/row.hpp"
#include "bench/vulkan.hpp"
#include "support/basics.hpp"

namespace ingot::bench {
namespace interop_cases {
namespace {

constexpr std::uint64_t bytes = 256 * mib;
constexpr std::uint32_t group_size = 256;
constexpr std::uint32_t write_groups = bytes / (4 * word_bytes) / group_size;
/// A thread of the sum loads 32 vectors, which keeps memory busy and the atomics few.
constexpr std::uint32_t sum_groups = write_groups / 32;

constexpr const char* write_shader = R"(
import ingot;

[ingot_compute]
[numthreads(256, 1, 1)]
void write_values(Scattered<uint4> values, uint word, ThreadId id) {
    const uint4 mixed = (4 * id.x + uint4(0, 1, 2, 3)) * 1664525u + word;
    values[id.x] = mixed * (mixed >> 15);
}
)";

constexpr const char* write_kernel = R"(
__device__ unsigned value(unsigned index, unsigned word) {
    const unsigned mixed = index * 1664525u + word;
    return mixed * (mixed >> 15);
}

extern "C" __global__ void write_values(uint4* values, unsigned word) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    values[i] = make_uint4(value(4 * i, word), value(4 * i + 1, word), value(4 * i + 2, word), value(4 * i + 3, word));
}
)";

constexpr const char* sum_shader = R"(
import ingot;

[ingot_compute]
[numthreads(256, 1, 1)]
void add_to_total(BufRO<uint4> values, Scattered<Interlocked<uint>> total, GroupId group, GroupThreadId thread) {
    const uint first = group.x * 256 * 32 + thread.x;
    uint4 sums = 0;
    [ForceUnroll]
    for (uint i = 0; i < 32; ++i) {
        sums += values[first + i * 256];
    }
    const uint sum = WaveActiveSum(sums.x + sums.y + sums.z + sums.w);
    if (WaveIsFirstLane()) {
        InterlockedAdd(total[0], sum);
    }
}
)";

const Words sum_code{
#include "sum.comp.inc"
};

/// Of the array that is written from `word`. It wraps.
std::uint32_t expected_sum(std::uint32_t word) {
    std::uint32_t sum = 0;
    for (std::uint32_t i = 0; i < bytes / word_bytes; ++i) {
        const std::uint32_t value = mix(i, word);
        sum += value * (value >> 15U);
    }
    return sum;
}

/// Checks that `run(word)` adds the array's sum to `total`. Later rounds would show a sum of an earlier round's array.
template <class Memory, class Run>
void verify_sums(const Memory& total, const Run& run) {
    for (const std::uint32_t word : random_words(3)) {
        write_words(total, Words{0});
        run(word);
        expect_words(total, {expected_sum(word)});
    }
}

class IngotHandoff final : public Side {
public:
    IngotHandoff(const Device& cuda, const Device& vulkan)
        : cuda_(cuda),
          vulkan_(vulkan),
          write_(unwrap(cuda.create_pipeline({.source = write_shader}))),
          sum_(unwrap(vulkan.create_pipeline({.source = sum_shader}))),
          values_(unwrap(
              vulkan.create_buffer({.size = bytes, .flags = BufferFlags::shareable | BufferFlags::uninitialized}))),
          cuda_values_(unwrap(cuda.share(values_))),
          total_(unwrap(vulkan.create_buffer<std::uint32_t>(1))),
          written_(unwrap(vulkan.create_timeline({.shareable = true}))),
          cuda_written_(unwrap(cuda.share(written_))) {}

    void verify() override {
        verify_sums(total_, [&](std::uint32_t word) { run(word); });
    }

    Microseconds sample() override {
        const Microseconds time = timed([&] { run(word_); });
        unwrap(cuda_.wait_idle());
        return time;
    }

private:
    void run(std::uint32_t word) {
        ++round_;
        list_.reset();
        list_.set_pipeline(write_).bind({cuda_values_.handle()}, {word}).dispatch({write_groups});
        unwrap(cuda_.submit(list_, {.shared_signals = {cuda_written_.at(round_)}}));
        list_.reset();
        list_.set_pipeline(sum_).bind({values_.handle(), total_.handle()}).dispatch({sum_groups});
        unwrap(vulkan_.wait(unwrap(vulkan_.submit(list_, {.shared_waits = {written_.at(round_)}}))));
    }

    Device cuda_;
    Device vulkan_;
    ComputePipeline write_;
    ComputePipeline sum_;
    Buffer values_;
    Buffer cuda_values_;
    Buffer total_;
    SharedTimeline written_;
    SharedTimeline cuda_written_;
    std::uint64_t round_ = 0;
    std::uint32_t word_ = random_words(1)[0];
    CommandList list_;
};

/// Both drivers pin the same pages, so the host itself copies nothing.
class HostHandoff final : public Side {
public:
    HostHandoff(const Cuda& cuda, Vulkan& vulkan)
        : cuda_(cuda),
          vulkan_(vulkan.device()),
          write_(cuda, write_kernel, "write_values"),
          cuda_values_(cuda, bytes),
          staging_(vulkan.import_host_buffer(bytes)),
          total_(vulkan, word_bytes),
          copy_and_sum_(record_copy_and_sum(vulkan)) {
        BENCH_CUDA(cuMemHostRegister, staging_.host, bytes, 0);
        *pinned_.out() = staging_.host;
    }

    void verify() override {
        verify_sums(total_, [&](std::uint32_t word) { run(word); });
    }

    Microseconds sample() override {
        return timed([&] { run(word_); });
    }

private:
    VkCommandBuffer record_copy_and_sum(Vulkan& vulkan) const {
        const VulkanBuffer values = vulkan_.create_buffer(bytes, false);
        const std::array arguments{values.address, total_.address()};
        const VulkanKernel sum = vulkan.create_kernel(sum_code, sizeof(arguments));
        const auto body = [&](VkCommandBuffer commands) {
            const VkBufferCopy whole{0, 0, bytes};
            engine::full_barrier(commands);
            vkCmdCopyBuffer(commands, staging_.buffer, values.buffer, 1, &whole);
            barrier_before_dispatch(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT);
            sum.bind(commands);
            sum.push(commands, 0, arguments);
            vkCmdDispatch(commands, sum_groups, 1, 1);
        };
        return vulkan_.record(body, VK_NULL_HANDLE, 0);
    }

    void run(std::uint32_t word) const {
        cuda_.launch(write_, {write_groups}, group_size, cuda_values_.address(), word);
        BENCH_CUDA(cuMemcpyDtoHAsync, pinned_.get(), cuda_values_.address(), bytes, cuda_.stream());
        cuda_.synchronize();
        vulkan_.run(copy_and_sum_);
    }

    const Cuda& cuda_;
    engine::HeadlessVulkan& vulkan_;
    Kernel write_;
    DeviceMemory cuda_values_;
    VulkanBuffer staging_;
    Unique<void*, &CudaApi::cuMemHostUnregister> pinned_;
    VulkanMemory total_;
    VkCommandBuffer copy_and_sum_;
    std::uint32_t word_ = random_words(1)[0];
};

Measurement measure_handoff(Machine& machine) {
    const Device& writer = machine.cuda_device();
    const Device& reader = machine.vulkan_device();
    for (const AdapterInfo& adapter : {writer.adapter(), reader.adapter()}) {
        if (!adapter.capabilities.shared_memory || !adapter.capabilities.shared_timelines) {
            throw NotRun{fmt::format("the {} device cannot share memory and timelines", adapter.backend)};
        }
    }
    return measure(
        writer, {}, [&] { return std::make_unique<IngotHandoff>(writer, reader); },
        [&] { return std::make_unique<HostHandoff>(machine.cuda(), machine.vulkan()); });
}

}  // namespace
}  // namespace interop_cases

std::vector<Row> interop_rows() {
    using namespace interop_cases;
    return {{"interop.handoff", 15, measure_handoff}};
}

}  // namespace ingot::bench
