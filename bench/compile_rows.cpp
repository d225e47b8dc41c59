/// From Slang source to something that can be dispatched. Each pipeline is run and checked after it is timed.

#include "bench/compile_rows.hpp"

#include "bench/compilers.hpp"
#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/process.hpp"

namespace ingot::bench {
namespace compile_cases {
namespace {

constexpr Groups groups{16};
constexpr std::uint32_t group_size = 64;
constexpr std::size_t elements = std::size_t{groups.x} * group_size;
/// `compile.cold` counts up from the one after this.
constexpr std::uint32_t cached_variant = 1000;

/// Plain Slang, which both sides can compile. Each variant has different code.
std::string shader_source(std::uint32_t variant) {
    return fmt::format(R"(
[shader("compute")]
[numthreads({}, 1, 1)]
void mix_twice(uniform RWStructuredBuffer<uint> values, uniform uint word, uint3 id : SV_DispatchThreadID) {{
    values[id.x] = (values[id.x] * 1664525u + word) * 1664525u + {}u;
}}
)",
                       group_size, variant);
}

Microseconds time_pipeline(const Device& device, std::uint32_t variant) {
    const ShaderDesc shader{.source = shader_source(variant)};
    const auto start = std::chrono::steady_clock::now();
    const ComputePipeline pipeline = unwrap(device.create_pipeline(shader));
    const Microseconds time = std::chrono::steady_clock::now() - start;

    const Buffer values = create_bytes(device, elements * word_bytes);
    const std::uint32_t word = random_words(1)[0];
    verify_mixing(values, elements, {word, variant}, [&] {
        CommandList list;
        list.set_pipeline(pipeline).bind({values.handle()}, {word}).dispatch(groups);
        submit_and_wait(device, list);
    });
    return time;
}

/// How Slang passes a structured buffer to a CUDA kernel.
struct SlangBuffer {
    CUdeviceptr data = 0;
    std::size_t count = 0;
};

/// The time includes Slang's start-up if `slang` is empty.
Microseconds time_module(const Cuda& cuda, std::optional<SlangPtx>& slang, std::uint32_t variant) {
    const std::string source = shader_source(variant);
    const auto start = std::chrono::steady_clock::now();
    SlangPtx& compiler = slang ? *slang : slang.emplace();
    const Kernel kernel(compiler.compile(source, "mix_twice"), "mix_twice");
    const Microseconds time = std::chrono::steady_clock::now() - start;

    const DeviceMemory values(cuda, elements * word_bytes);
    const std::uint32_t word = random_words(1)[0];
    verify_mixing(values, elements, {word, variant},
                  [&] { cuda.launch(kernel, groups, group_size, SlangBuffer{values.address(), elements}, word); });
    return time;
}

class IngotCold final : public Side {
public:
    explicit IngotCold(const Device& device) : device_(device) {}

    void verify() override { sample(); }
    Microseconds sample() override { return time_pipeline(device_, ++variant_); }

private:
    Device device_;
    std::uint32_t variant_ = cached_variant;
};

class CudaCold final : public Side {
public:
    explicit CudaCold(const Cuda& cuda) : cuda_(cuda) {}

    void verify() override { sample(); }
    Microseconds sample() override { return time_module(cuda_, slang_, ++variant_); }

private:
    const Cuda& cuda_;
    std::optional<SlangPtx> slang_;
    std::uint32_t variant_ = cached_variant;
};

Microseconds sample_in_new_process(const char* side) {
    std::string printed;
    if (const auto end = run_self({first_pipeline_option, side}, [&](const std::string& line) { printed = line; })) {
        fail(ErrorCode::driver_failed, "the new process {}", *end);
    }
    return Microseconds{std::stod(printed)};
}

class IngotCached final : public Side {
public:
    explicit IngotCached(const Device& device) : device_(device) {}

    /// This also fills the disk cache.
    void verify() override { time_pipeline(device_, cached_variant); }
    Microseconds sample() override { return sample_in_new_process("ingot"); }

private:
    Device device_;
};

class CudaCached final : public Side {
public:
    explicit CudaCached(const Cuda& cuda) : cuda_(cuda) {}

    /// This also brings the compilers' files into memory.
    void verify() override {
        std::optional<SlangPtx> slang;
        time_module(cuda_, slang, cached_variant);
    }
    Microseconds sample() override { return sample_in_new_process("baseline"); }

private:
    const Cuda& cuda_;
};

}  // namespace
}  // namespace compile_cases

Microseconds time_first_pipeline(std::string_view side) {
    using namespace compile_cases;
    if (side == "ingot") {
        return time_pipeline(open_cuda_device(), cached_variant);
    }
    const Cuda cuda;
    std::optional<SlangPtx> slang;
    return time_module(cuda, slang, cached_variant);
}

std::vector<Row> compile_rows() {
    using namespace compile_cases;
    return {
        make_row<IngotCold, CudaCold>("compile.cold", 2.0, {.warm_ups = 0, .samples = 7}),
        make_row<IngotCached, CudaCached>("compile.cached", 400, {.warm_ups = 0, .samples = 3}),
    };
}

}  // namespace ingot::bench
