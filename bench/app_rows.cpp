/// A whole frame of the fluid example. On both sides it ends with the example's three copies to the host.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/fluid_kernels.hpp"
#include "bench/kernel_graph.hpp"
#include "bench/row.hpp"
#include "examples/fluid_frame.hpp"

#include <bit>
#include <cmath>
#include <map>

namespace ingot::bench {
namespace app_cases {
namespace {

constexpr std::size_t cells = std::size_t{fluid::size} * fluid::size;
constexpr std::size_t dye_cells = std::size_t{fluid::dye_size} * fluid::dye_size;
constexpr int frames_in_sample = 20;

using Floats = std::vector<float>;

/// The bits of floats from `low` to `high`.
Words random_floats(std::size_t count, float low, float high) {
    Words words = random_words(count);
    for (std::uint32_t& word : words) {
        word = std::bit_cast<std::uint32_t>(std::lerp(low, high, static_cast<float>(word) * 0x1p-32F));
    }
    return words;
}

/// What a frame starts from.
struct Start {
    Words velocity = random_floats(2 * cells, -2, 2);
    Words pressure = random_floats(cells, -1, 1);
    Words dye = random_floats(3 * dye_cells, 0, 1);
    float time = 37;
};

Floats as_floats(std::span<const std::uint32_t> words) {
    Floats values(words.size());
    std::ranges::transform(words, values.begin(), [](std::uint32_t word) { return std::bit_cast<float>(word); });
    return values;
}

template <class Memory>
Floats read_floats(const Memory& source, std::size_t count) {
    Words words(count);
    read_words(source, words);
    return as_floats(words);
}

/// Each from 0 to 1.
Floats channels(std::span<const std::uint32_t> pixels) {
    Floats values(pixels.size_bytes());
    std::ranges::transform(std::as_bytes(pixels), values.begin(),
                           [](std::byte channel) { return static_cast<float>(std::to_integer<int>(channel)) / 255; });
    return values;
}

/// All that a frame leaves, by name.
using Fields = std::map<std::string, Floats>;

/// The two sides are separate programs in separate languages, so each is the other's reference.
class CrossCheck {
public:
    /// `run` does one frame. The first side to come here leaves its results, and the second throws unless it agrees.
    void verify(const std::function<Fields(const Start&)>& run) {
        for (Frame& frame : frames_) {
            const Fields fields = run(frame.start);
            if (frame.fields.empty()) {
                frame.fields = fields;
                continue;
            }
            for (const auto& [name, values] : fields) {
                expect_close(name, values, frame.fields.at(name));
            }
        }
    }

private:
    struct Frame {
        Start start;
        Fields fields;
    };

    static void expect_close(const std::string& name, const Floats& own, const Floats& other) {
        // The sides round differently, which can move a pixel by one step in 255. A NaN is close to nothing.
        const auto close = [](float a, float b) { return std::abs(a - b) <= 0.005F; };
        if (own.size() != other.size()) {
            fail(ErrorCode::driver_failed, "wrong result: the {} has {} values here, and {} on the other side", name,
                 own.size(), other.size());
        }
        if (const auto [a, b] = std::ranges::mismatch(own, other, close); a != own.end()) {
            fail(ErrorCode::driver_failed, "wrong result: value {} of the {} is {} here, and {} on the other side",
                 a - own.begin(), name, *a, *b);
        }
    }

    /// Fields change sides once a frame, so the first two differ, and the third repeats what the first recorded.
    std::array<Frame, 3> frames_;
};

/// Runs frames one at a time, each at a new time and each waited for.
class FluidSide : public Side {
public:
    explicit FluidSide(CrossCheck& check) : check_(check) {}

    void verify() final {
        check_.verify([&](const Start& start) { return run_from(start); });
    }

    Microseconds sample() final {
        const Microseconds total = timed([&] {
            for (int i = 0; i < frames_in_sample; ++i) {
                run(++time_);
            }
        });
        return total / frames_in_sample;
    }

private:
    virtual void run(float time) = 0;
    virtual Fields run_from(const Start& start) = 0;

    CrossCheck& check_;
    float time_ = 0;
};

class IngotFluid final : public FluidSide {
public:
    IngotFluid(const Device& device, CrossCheck& check)
        : FluidSide(check), fluid_(fluid::build_frame(device, {.fusion = false})) {}

private:
    Submission submit(float time) {
        fluid_.time.set(time);
        return unwrap(fluid_.scheme.submit());
    }

    void run(float time) override { unwrap(submit(time).wait()); }

    Fields run_from(const Start& start) override {
        write_words(fluid_.velocity.buffer(), start.velocity);
        write_words(fluid_.pressure.buffer(), start.pressure);
        write_words(fluid_.dye.buffer(), start.dye);
        const Submission submission = submit(start.time);
        return {{"picture", channels(unwrap(fluid_.pixels.claim(submission).read<std::uint32_t>()))},
                {"divergence", unwrap(fluid_.divergence_before.claim(submission).read<float>())},
                {"residue", unwrap(fluid_.divergence_after.claim(submission).read<float>())},
                {"velocity", read_floats(fluid_.velocity.buffer(), 2 * cells)},
                {"pressure", read_floats(fluid_.pressure.buffer(), cells)},
                {"dye", read_floats(fluid_.dye.buffer(), 3 * dye_cells)}};
    }

    fluid::Frame fluid_;
};

/// A field that is written from its own last value.
struct Pair {
    Pair(const Cuda& cuda, std::size_t words) : current(cuda, words * word_bytes), next(cuda, words * word_bytes) {}
    void swap() { std::swap(current, next); }

    DeviceMemory current;
    DeviceMemory next;
};

/// A field with a copy in pinned host memory.
class Withdrawn {
public:
    Withdrawn(const Cuda& cuda, std::size_t words) : words_(words), memory_(cuda, words * word_bytes) {
        BENCH_CUDA(cuMemAllocHost, host_.out(), words * word_bytes);
    }

    CUdeviceptr address() const { return memory_.address(); }
    void withdraw(CUstream stream) const {
        BENCH_CUDA(cuMemcpyDtoHAsync, host_.get(), address(), words_ * word_bytes, stream);
    }
    std::span<const std::uint32_t> host() const { return {static_cast<const std::uint32_t*>(host_.get()), words_}; }

private:
    std::size_t words_;
    DeviceMemory memory_;
    Unique<void*, &CudaApi::cuMemFreeHost> host_;
};

/// A frame is launched on a stream, or if it is tuned, replayed as a graph with programmatic edges.
class CudaFluid final : public FluidSide {
public:
    CudaFluid(const Cuda& cuda, CrossCheck& check, bool is_tuned)
        : FluidSide(check), cuda_(is_tuned ? cuda.with_programmatic_edges() : cuda), is_tuned_(is_tuned) {}

private:
    /// The fields change sides once a frame, so there are two of these.
    struct Recorded {
        KernelGraph graph;
        bool is_complete = false;
    };

    template <class... Arguments>
    void pass(CUfunction kernel, std::uint32_t side, Arguments... arguments) {
        constexpr GroupSize group{32, 8};
        const KernelGraph::Launch launch{kernel, {side / group.x, side / group.y}, group};
        Recorded& recorded = recorded_.at(frame_ % 2);
        if (!is_tuned_) {
            cuda_.launch(kernel, launch.groups, group, arguments...);
        } else if (!recorded.is_complete) {
            // Starting early pays only for grids that leave room on the GPU.
            recorded.graph.add(launch,
                               side == fluid::size ? KernelGraph::Edge::programmatic : KernelGraph::Edge::ordinary,
                               arguments...);
        } else if ((std::is_same_v<Arguments, float> || ...)) {
            recorded.graph.update(passes_, launch, arguments...);
        }
        ++passes_;
    }

    void run(float time) override {
        passes_ = 0;
        add_passes(time);
        if (Recorded& recorded = recorded_.at(frame_++ % 2); is_tuned_) {
            if (!std::exchange(recorded.is_complete, true)) {
                recorded.graph.instantiate();
            }
            recorded.graph.launch();
        }
        for (const Withdrawn* field : {&pixels_, &divergence_, &residue_}) {
            field->withdraw(cuda_.stream());
        }
        cuda_.synchronize();
    }

    void add_passes(float time) {
        using fluid::dye_size;
        using fluid::size;
        pass(find_curl_, size, velocity_.current.address(), curl_.address());
        pass(stir_, size, curl_.address(), velocity_.current.address(), time);
        pass(advect_, size, velocity_.current.address(), velocity_.next.address());
        velocity_.swap();

        pass(find_divergence_, size, velocity_.current.address(), divergence_.address());
        for (std::uint32_t i = 0; i < fluid::pressure_iterations; ++i) {
            pass(relax_, size, divergence_.address(), pressure_.current.address(), pressure_.next.address());
            pressure_.swap();
        }
        pass(project_, size, pressure_.current.address(), velocity_.current.address());
        pass(find_divergence_, size, velocity_.current.address(), residue_.address());

        pass(carry_, dye_size, velocity_.current.address(), dye_.current.address(), dye_.next.address(), time);
        dye_.swap();
        pass(shade_, dye_size, dye_.current.address(), pixels_.address());
    }

    Fields run_from(const Start& start) override {
        write_words(velocity_.current, start.velocity);
        write_words(pressure_.current, start.pressure);
        write_words(dye_.current, start.dye);
        run(start.time);
        return {{"picture", channels(pixels_.host())},
                {"divergence", as_floats(divergence_.host())},
                {"residue", as_floats(residue_.host())},
                {"velocity", read_floats(velocity_.current, 2 * cells)},
                {"pressure", read_floats(pressure_.current, cells)},
                {"dye", read_floats(dye_.current, 3 * dye_cells)}};
    }

    const Cuda& cuda_;
    bool is_tuned_;
    std::array<Recorded, 2> recorded_{Recorded{KernelGraph(cuda_)}, Recorded{KernelGraph(cuda_)}};
    std::size_t frame_ = 0;
    std::size_t passes_ = 0;
    // The assembler can move a load through a restricted pointer above the wait.
    Kernel find_curl_{cuda_,
                      std::string(is_tuned_ ? "#define __restrict__\n#define FOLLOW_CHAIN " BENCH_FOLLOW_CHAIN
                                            : "#define FOLLOW_CHAIN") +
                          fluid_kernels,
                      "find_curl"};
    CUfunction stir_ = find_curl_.sibling("stir");
    CUfunction advect_ = find_curl_.sibling("advect");
    CUfunction find_divergence_ = find_curl_.sibling("find_divergence");
    CUfunction relax_ = find_curl_.sibling("relax");
    CUfunction project_ = find_curl_.sibling("project");
    CUfunction carry_ = find_curl_.sibling("carry");
    CUfunction shade_ = find_curl_.sibling("shade");
    Pair velocity_{cuda_, 2 * cells};
    Pair pressure_{cuda_, cells};
    Pair dye_{cuda_, 3 * dye_cells};
    DeviceMemory curl_{cuda_, cells* word_bytes};
    Withdrawn divergence_{cuda_, cells};
    Withdrawn residue_{cuda_, cells};
    Withdrawn pixels_{cuda_, dye_cells};
};

Measurement measure_fluid(Machine& machine, bool is_tuned) {
    const Device& device = machine.cuda_device();
    CrossCheck check;
    return measure(
        device, {}, [&] { return std::make_unique<IngotFluid>(device, check); },
        [&] { return std::make_unique<CudaFluid>(machine.cuda(), check, is_tuned); });
}

}  // namespace
}  // namespace app_cases

std::vector<Row> app_rows() {
    using namespace app_cases;
    return {{"app.fluid", 1.9, [](Machine& machine) { return measure_fluid(machine, false); }},
            {"tuned.fluid", 0.95, [](Machine& machine) { return measure_fluid(machine, true); }}};
}

}  // namespace ingot::bench
