/// Work that the GPU addresses or sizes for itself.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/mix_kernel.hpp"
#include "bench/row.hpp"
#include "bench/saxpy.hpp"

namespace ingot::bench {
namespace {

using Float4 = std::array<float, 4>;

constexpr const char* saxpy_shader = R"(
import ingot;

struct Operands {
    HandleRO<float4> x;
    Handle<float4> y;
};

[ingot_compute]
[numthreads(256, 1, 1)]
void saxpy(BufRO<Operands> operands, float a, uint count, ThreadId id) {
    if (id.x < count) {
        let arrays = operands[0];
        arrays.y[id.x] = a * arrays.x[id.x] + arrays.y[id.x];
    }
}
)";

constexpr const char* saxpy_kernel = R"(
extern "C" __global__ void saxpy(const float4* __restrict__ x, float4* __restrict__ y, float a, unsigned count) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        const float4 u = x[i];
        const float4 v = y[i];
        y[i] = make_float4(a * u.x + v.x, a * u.y + v.y, a * u.z + v.z, a * u.w + v.w);
    }
}
)";

class IngotSaxpy final : public saxpy::IngotSide {
public:
    explicit IngotSaxpy(const Device& device)
        : IngotSide(device, saxpy_shader, sizeof(Float4)), operands_(create_operands(device, x(), y())) {}

private:
    struct Operands {
        HandleRO<Float4> x;
        Handle<Float4> y;
    };

    static Buffer create_operands(const Device& device, const Buffer& x, const Buffer& y) {
        const Operands operands{unwrap(x.shader_handle<const Float4>()), unwrap(y.shader_handle<Float4>())};
        return unwrap(device.create_buffer(std::span{&operands, 1}));
    }

    std::vector<Binding> bindings() const override { return {operands_.handle()}; }

    Buffer operands_;
};

class CudaSaxpy final : public saxpy::CudaSide {
public:
    explicit CudaSaxpy(const Cuda& cuda) : CudaSide(cuda, saxpy_kernel, sizeof(Float4)) {}
};

/// Even, so that a chain leaves its last counts where the next chain looks for its first.
constexpr std::size_t indirect_length = 100;
constexpr std::uint32_t indirect_group_size = 256;
constexpr std::size_t indirect_elements = std::size_t{271} * indirect_group_size;

/// Each dispatch takes the next one's count, from 240 to 271, from its data, so that the host cannot know it.
constexpr const char* indirect_shader = R"(
import ingot;

[ingot_compute]
[numthreads(256, 1, 1)]
void mix_and_count(Scattered<uint> values, Scattered<uint> next, uint word, ThreadId id) {
    let value = values[id.x] * 1664525u + word;
    values[id.x] = value;
    if (id.x == 0) {
        next[0] = 240 + (value >> 27);
        next[1] = 1;
        next[2] = 1;
    }
}
)";

constexpr const char* indirect_kernel = R"(
extern "C" __global__ void mix_and_count(unsigned* values, unsigned* next, unsigned word) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned value = values[i] * 1664525u + word;
    values[i] = value;
    if (i == 0) {
        next[0] = 240 + (value >> 27);
        next[1] = 1;
        next[2] = 1;
    }
}
)";

template <class Memory>
void verify_indirect(Side& side, const Memory& values, const Memory& counts, const Words& words) {
    Words expected = random_words(indirect_elements);
    std::uint32_t groups = 256;
    write_words(values, expected);
    write_words(counts, Words{groups, 1, 1});
    side.sample();
    for (const std::uint32_t word : words) {
        for (std::uint32_t& value : std::span{expected}.first(std::size_t{groups} * indirect_group_size)) {
            value = mix(value, word);
        }
        groups = 240 + (expected[0] >> 27U);
    }
    expect_words(values, expected);
    expect_words(counts, {groups, 1, 1});
}

class IngotIndirect final : public Side {
public:
    explicit IngotIndirect(const Device& device)
        : device_(device),
          pipeline_(unwrap(device.create_pipeline({.source = indirect_shader}))),
          values_(unwrap(device.create_buffer<std::uint32_t>(indirect_elements))),
          counts_(unwrap(device.create_buffer<std::uint32_t>(3))),
          spare_counts_(unwrap(device.create_buffer<std::uint32_t>(3))) {}

    void verify() override { verify_indirect(*this, values_, counts_, words_); }

    Microseconds sample() override {
        return timed([&] {
            BufferHandle counts = counts_;
            BufferHandle next = spare_counts_;
            list_.reset();
            list_.set_pipeline(pipeline_);
            for (const std::uint32_t word : words_) {
                list_.bind({values_.handle(), next}, {word}).dispatch_indirect(counts);
                std::swap(counts, next);
            }
            submit_and_wait(device_, list_);
        });
    }

private:
    Device device_;
    ComputePipeline pipeline_;
    Buffer values_;
    Buffer counts_;
    Buffer spare_counts_;
    Words words_ = random_words(indirect_length);
    CommandList list_;
};

class CudaIndirect final : public Side {
public:
    explicit CudaIndirect(const Cuda& cuda)
        : cuda_(cuda),
          kernel_(cuda, indirect_kernel, "mix_and_count"),
          values_(cuda, indirect_elements * word_bytes),
          counts_(cuda, sizeof(Groups)),
          spare_counts_(cuda, sizeof(Groups)) {
        BENCH_CUDA(cuMemAllocHost, pinned_.out(), sizeof(Groups));
    }

    void verify() override { verify_indirect(*this, values_, counts_, words_); }

    Microseconds sample() override {
        return timed([&] {
            CUdeviceptr counts = counts_.address();
            CUdeviceptr next = spare_counts_.address();
            auto* groups = static_cast<Groups*>(pinned_.get());
            for (const std::uint32_t word : words_) {
                BENCH_CUDA(cuMemcpyDtoHAsync, groups, counts, sizeof(Groups), cuda_.stream());
                cuda_.synchronize();
                cuda_.launch(kernel_, *groups, indirect_group_size, values_.address(), next, word);
                std::swap(counts, next);
            }
            cuda_.synchronize();
        });
    }

private:
    const Cuda& cuda_;
    Kernel kernel_;
    DeviceMemory values_;
    DeviceMemory counts_;
    DeviceMemory spare_counts_;
    Unique<void*, &CudaApi::cuMemFreeHost> pinned_;
    Words words_ = random_words(indirect_length);
};

constexpr std::size_t batch_items = 10000;
/// Each item is one group, with an element for each thread.
constexpr std::uint32_t item_elements = 64;
constexpr std::uint64_t item_bytes = item_elements * word_bytes;

template <class Memory>
void verify_batch(Side& side, const Memory& values, const Words& words) {
    Words expected = random_words(batch_items * item_elements);
    write_words(values, expected);
    side.sample();
    for (std::size_t i = 0; i < expected.size(); ++i) {
        expected[i] = mix(expected[i], words[i / item_elements]);
    }
    expect_words(values, expected);
}

class IngotBatch final : public Side {
public:
    explicit IngotBatch(const Device& device)
        : device_(device),
          pipeline_(unwrap(device.create_pipeline({.source = mix_shader(item_elements)}))),
          values_(unwrap(device.create_buffer<std::uint32_t>(batch_items * item_elements))),
          bindings_(batch_items) {
        for (std::size_t i = 0; i < batch_items; ++i) {
            views_.push_back(unwrap(values_.view({.offset = i * item_bytes, .size = item_bytes})));
            bindings_[i] = views_.back().handle();
            items_.push_back({.bindings = {&bindings_[i], 1}, .words = {&words_[i], 1}, .groups = {1}});
        }
    }

    void verify() override { verify_batch(*this, values_, words_); }

    Microseconds sample() override {
        return timed([&] {
            list_.reset();
            list_.set_pipeline(pipeline_).dispatch_batch(items_);
            submit_and_wait(device_, list_);
        });
    }

private:
    Device device_;
    ComputePipeline pipeline_;
    Buffer values_;
    std::vector<Buffer> views_;
    std::vector<Binding> bindings_;
    Words words_ = random_words(batch_items);
    std::vector<BatchItem> items_;
    CommandList list_;
};

class CudaBatch final : public Side {
public:
    explicit CudaBatch(const Cuda& cuda)
        : cuda_(cuda), kernel_(cuda, mix_kernel, "mix_words"), values_(cuda, batch_items * item_bytes) {
        for (std::size_t i = 0; i < batch_items; ++i) {
            addresses_.push_back(values_.address() + (i * item_bytes));
        }
    }

    void verify() override { verify_batch(*this, values_, words_); }

    Microseconds sample() override {
        return timed([&] {
            for (std::size_t i = 0; i < batch_items; ++i) {
                cuda_.launch(kernel_, {1}, item_elements, addresses_[i], words_[i]);
            }
            cuda_.synchronize();
        });
    }

private:
    const Cuda& cuda_;
    Kernel kernel_;
    DeviceMemory values_;
    std::vector<CUdeviceptr> addresses_;
    Words words_ = random_words(batch_items);
};

}  // namespace

std::vector<Row> bindless_rows() {
    return {
        make_row<IngotSaxpy, CudaSaxpy>("bindless.saxpy", 0.95, saxpy::sampling),
        make_row<IngotIndirect, CudaIndirect>("bindless.indirect", 1.5),
        make_row<IngotBatch, CudaBatch>("bindless.batch", 10, {.warm_ups = 2, .samples = 15}),
    };
}

}  // namespace ingot::bench
