/// Work that the GPU addresses or sizes for itself.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/indirect_chain.hpp"
#include "bench/mix_kernel.hpp"
#include "bench/row.hpp"
#include "bench/saxpy.hpp"

#include <ingot/scheme.hpp>

namespace ingot::bench {
namespace bindless_cases {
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

class ReplayedBatch final : public Side {
public:
    explicit ReplayedBatch(const Device& device)
        : values_(unwrap(device.create_buffer<std::uint32_t>(batch_items * item_elements))),
          scheme_(device, {.fusion = false}) {
        const auto pipeline = unwrap(device.create_pipeline({.source = mix_shader(item_elements)}));
        std::vector<Dispatch> items;
        for (std::size_t i = 0; i < batch_items; ++i) {
            views_.push_back(unwrap(values_.view({.offset = i * item_bytes, .size = item_bytes})));
            items.push_back(Dispatch(pipeline).bind("values", views_.back()).set("word", words_[i]).groups(1));
        }
        scheme_.batch("mix", items);
    }

    void verify() override { verify_batch(*this, values_, words_); }

    Microseconds sample() override {
        return timed([&] { submit_and_wait(scheme_); });
    }

private:
    Buffer values_;
    std::vector<Buffer> views_;
    Words words_ = random_words(batch_items);
    Scheme scheme_;
};

constexpr const char* table_kernel = R"(
struct alignas(16) Item { unsigned* values; unsigned word; };
extern "C" __global__ void mix_items(const Item* __restrict__ items) {
    const Item item = items[blockIdx.x];
    item.values[threadIdx.x] = item.values[threadIdx.x] * 1664525u + item.word;
}
)";

/// One kernel, whose groups read their arguments from a table.
class TunedBatch final : public Side {
public:
    explicit TunedBatch(const Cuda& cuda) : cuda_(cuda) {
        Words table;
        for (std::size_t i = 0; i < batch_items; ++i) {
            const CUdeviceptr address = values_.address() + (i * item_bytes);
            table.insert(table.end(), {static_cast<std::uint32_t>(address), static_cast<std::uint32_t>(address >> 32),
                                       words_[i], 0});
        }
        write_words(table_, table);
    }

    void verify() override { verify_batch(*this, values_, words_); }

    Microseconds sample() override {
        return timed([&] {
            cuda_.launch(kernel_, {batch_items}, item_elements, table_.address());
            cuda_.synchronize();
        });
    }

private:
    const Cuda& cuda_;
    Kernel kernel_{cuda_, table_kernel, "mix_items"};
    DeviceMemory values_{cuda_, batch_items* item_bytes};
    DeviceMemory table_{cuda_, batch_items * 4 * word_bytes};
    Words words_ = random_words(batch_items);
};

}  // namespace
}  // namespace bindless_cases

std::vector<Row> bindless_rows() {
    using namespace bindless_cases;
    return {
        make_row<IngotSaxpy, CudaSaxpy>("bindless.saxpy", 0.97, saxpy::sampling),
        make_row<IngotIndirect, CudaIndirect>("bindless.indirect", 3.0),
        make_row<IngotBatch, CudaBatch>("bindless.batch", 12, {.warm_ups = 2, .samples = 15}),
        make_row<ReplayedBatch, TunedBatch>("tuned.batch", 0.8),
    };
}

}  // namespace ingot::bench
