/// What a dispatch costs in a command list.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/mix_kernel.hpp"
#include "bench/row.hpp"
#include "bench/small_chain.hpp"

namespace ingot::bench {
namespace list_cases {
namespace {

using small_chain::elements;
using small_chain::group_size;

constexpr Groups groups{small_chain::groups};
constexpr std::size_t round_trips = 300;

constexpr const char* globals_shader = R"(
StructuredBuffer<uint> source;
RWStructuredBuffer<uint> target;

[shader("compute")]
[numthreads(256, 1, 1)]
void mix_globals(uniform uint word, uint3 id : SV_DispatchThreadID) {
    target[id.x] = source[id.x] * 1664525u + word;
}
)";

constexpr const char* globals_kernel = R"(
struct Globals {
    const unsigned* source;
    unsigned* target;
};
__constant__ Globals globals;

extern "C" __global__ void mix_globals(unsigned word) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    globals.target[i] = globals.source[i] * 1664525u + word;
}
)";

class IngotChain final : public Side {
public:
    explicit IngotChain(const Device& device)
        : device_(device),
          pipeline_(unwrap(device.create_pipeline({.source = mix_shader(group_size)}))),
          values_(unwrap(device.create_buffer<std::uint32_t>(elements))) {}

    void verify() override {
        verify_mixing(values_, elements, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        return timed([&] {
            list_.reset();
            list_.set_pipeline(pipeline_);
            for (const std::uint32_t word : words_) {
                list_.bind({values_.handle()}, {word}).dispatch(groups);
            }
            submit_and_wait(device_, list_);
        });
    }

private:
    Device device_;
    ComputePipeline pipeline_;
    Buffer values_;
    Words words_ = random_words(small_chain::length);
    CommandList list_;
};

class CudaChain final : public Side {
public:
    explicit CudaChain(const Cuda& cuda)
        : cuda_(cuda), kernel_(cuda, mix_kernel, "mix_words"), values_(cuda, elements * word_bytes) {}

    void verify() override {
        verify_mixing(values_, elements, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        return timed([&] {
            for (const std::uint32_t word : words_) {
                cuda_.launch(kernel_, groups, group_size, values_.address(), word);
            }
            cuda_.synchronize();
        });
    }

private:
    const Cuda& cuda_;
    Kernel kernel_;
    DeviceMemory values_;
    Words words_ = random_words(small_chain::length);
};

class IngotGlobals final : public Side {
public:
    explicit IngotGlobals(const Device& device)
        : device_(device),
          pipeline_(unwrap(device.create_pipeline({.source = globals_shader}))),
          values_(unwrap(device.create_buffer<std::uint32_t>(elements))),
          spare_(unwrap(device.create_buffer<std::uint32_t>(elements))) {}

    void verify() override {
        verify_mixing(values_, elements, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        return timed([&] {
            BufferHandle source = values_;
            BufferHandle target = spare_;
            list_.reset();
            list_.set_pipeline(pipeline_);
            for (const std::uint32_t word : words_) {
                list_.bind({source, target}, {word}).dispatch(groups);
                std::swap(source, target);
            }
            submit_and_wait(device_, list_);
        });
    }

private:
    Device device_;
    ComputePipeline pipeline_;
    Buffer values_;
    Buffer spare_;
    Words words_ = random_words(small_chain::length);
    CommandList list_;
};

class CudaGlobals final : public Side {
public:
    explicit CudaGlobals(const Cuda& cuda)
        : cuda_(cuda),
          kernel_(cuda, globals_kernel, "mix_globals"),
          constant_(kernel_.global("globals")),
          values_(cuda, elements * word_bytes),
          spare_(cuda, elements * word_bytes) {}

    void verify() override {
        verify_mixing(values_, elements, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        return timed([&] {
            std::array globals{values_.address(), spare_.address()};
            for (const std::uint32_t word : words_) {
                // The driver takes a small copy from ordinary memory at once, without waiting for the stream.
                BENCH_CUDA(cuMemcpyHtoDAsync, constant_, globals.data(), sizeof(globals), cuda_.stream());
                cuda_.launch(kernel_, groups, group_size, word);
                std::swap(globals[0], globals[1]);
            }
            cuda_.synchronize();
        });
    }

private:
    const Cuda& cuda_;
    Kernel kernel_;
    CUdeviceptr constant_;
    DeviceMemory values_;
    DeviceMemory spare_;
    Words words_ = random_words(small_chain::length);
};

class IngotRoundTrip final : public Side {
public:
    explicit IngotRoundTrip(const Device& device)
        : device_(device),
          pipeline_(unwrap(device.create_pipeline({.source = mix_shader(group_size)}))),
          values_(unwrap(device.create_buffer<std::uint32_t>(elements))) {}

    void verify() override {
        verify_mixing(values_, elements, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        const Microseconds total = timed([&] {
            for (const std::uint32_t word : words_) {
                list_.reset();
                list_.set_pipeline(pipeline_).bind({values_.handle()}, {word}).dispatch(groups);
                submit_and_wait(device_, list_);
            }
        });
        return total / round_trips;
    }

private:
    Device device_;
    ComputePipeline pipeline_;
    Buffer values_;
    Words words_ = random_words(round_trips);
    CommandList list_;
};

class CudaRoundTrip final : public Side {
public:
    explicit CudaRoundTrip(const Cuda& cuda)
        : cuda_(cuda), kernel_(cuda, mix_kernel, "mix_words"), values_(cuda, elements * word_bytes) {}

    void verify() override {
        verify_mixing(values_, elements, words_, [&] { sample(); });
    }

    Microseconds sample() override {
        const Microseconds total = timed([&] {
            for (const std::uint32_t word : words_) {
                cuda_.launch(kernel_, groups, group_size, values_.address(), word);
                cuda_.synchronize();
            }
        });
        return total / round_trips;
    }

private:
    const Cuda& cuda_;
    Kernel kernel_;
    DeviceMemory values_;
    Words words_ = random_words(round_trips);
};

}  // namespace
}  // namespace list_cases

std::unique_ptr<Side> small_chain::list_side(const Device& device) {
    using namespace list_cases;
    return std::make_unique<IngotChain>(device);
}

std::vector<Row> list_rows() {
    using namespace list_cases;
    return {
        make_row<IngotChain, CudaChain>("list.chain", 1.0),
        make_row<IngotGlobals, CudaGlobals>("list.globals", 1.3),
        make_row<IngotRoundTrip, CudaRoundTrip>("list.round_trip", 0.87),
    };
}

}  // namespace ingot::bench
