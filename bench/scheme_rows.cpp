/// What it costs to run a recorded scheme again.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/indirect_chain.hpp"
#include "bench/mix_kernel.hpp"
#include "bench/row.hpp"
#include "bench/small_chain.hpp"

#include <ingot/scheme.hpp>

#include <deque>

namespace ingot::bench {
namespace scheme_cases {
namespace {

using small_chain::group_size;

/// Independent chains of dependent dispatches, each chain on a buffer of its own.
struct Chains {
    std::size_t lanes;
    std::size_t length;
    std::uint32_t groups;

    std::size_t elements() const { return std::size_t{groups} * group_size; }
};

constexpr Chains small_grids{.lanes = 1, .length = small_chain::length, .groups = small_chain::groups};
constexpr Chains large_grids{.lanes = 1, .length = 1000, .groups = 4096};
constexpr Chains narrow_lanes{.lanes = 8, .length = 128, .groups = 1};

template <class Memory>
struct Lane {
    Memory values;
    /// One for each dispatch.
    Words words;
};

/// Checks that a sample of `side` mixes each lane with the words that it has by then.
template <class Memory>
void verify_lanes(Side& side, const std::vector<Lane<Memory>>& lanes, std::size_t elements) {
    const Words start = random_words(elements);
    for (const Lane<Memory>& lane : lanes) {
        write_words(lane.values, start);
    }
    side.sample();
    for (const Lane<Memory>& lane : lanes) {
        expect_words(lane.values, mixed(start, lane.words));
    }
}

/// Times `work`, and throws unless it is exactly this many replays and patches of `scheme`, with no recording.
template <class Work>
Microseconds timed_submissions(const Scheme& scheme, const SchemeCounters& expected, const Work& work) {
    const SchemeCounters before = scheme.counters();
    const Microseconds time = timed(work);
    const SchemeCounters after = scheme.counters();
    const std::uint64_t recordings = after.recordings - before.recordings;
    const std::uint64_t patches = after.patches - before.patches;
    const std::uint64_t replays = after.replays - before.replays;
    if (recordings != 0 || patches != expected.patches || replays != expected.replays) {
        fail(ErrorCode::driver_failed, "a sample was {} recordings, {} patches and {} replays, not 0, {} and {}",
             recordings, patches, replays, expected.patches, expected.replays);
    }
    return time;
}

enum class Change { none, one_scalar };

template <Chains chains, Change change = Change::none>
class IngotChains final : public Side {
public:
    explicit IngotChains(const Device& device) : scheme_(device, {.fusion = false}) {
        const auto pipeline = unwrap(device.create_pipeline({.source = mix_shader(group_size)}));
        for (std::size_t i = 0; i < chains.lanes; ++i) {
            const auto values = unwrap(device.create_buffer<std::uint32_t>(chains.elements()));
            lanes_.push_back({values, random_words(chains.length)});
            for (const std::uint32_t word : lanes_.back().words) {
                nodes_.push_back(scheme_.node("mix", pipeline).bind(values).set("word", word).groups(chains.groups));
            }
        }
        submit_and_wait(scheme_);
    }

    void verify() override { verify_lanes(*this, lanes_, chains.elements()); }

    Microseconds sample() override {
        if (change == Change::none) {
            return timed_submissions(scheme_, {.replays = 1}, [&] { submit_and_wait(scheme_); });
        }
        const std::size_t middle = chains.length / 2;
        const std::uint32_t word = ++lanes_.front().words[middle];
        return timed_submissions(scheme_, {.patches = 1}, [&] {
            nodes_[middle].set("word", word);
            submit_and_wait(scheme_);
        });
    }

private:
    std::vector<Lane<Buffer>> lanes_;
    Scheme scheme_;
    std::vector<Node> nodes_;
};

std::vector<Lane<DeviceMemory>> create_lanes(const Cuda& cuda, const Chains& chains) {
    std::vector<Lane<DeviceMemory>> lanes;
    lanes.reserve(chains.lanes);
    for (std::size_t i = 0; i < chains.lanes; ++i) {
        lanes.push_back({DeviceMemory(cuda, chains.elements() * word_bytes), random_words(chains.length)});
    }
    return lanes;
}

template <Chains chains>
class CudaChains final : public Side {
public:
    explicit CudaChains(const Cuda& cuda)
        : cuda_(cuda),
          kernel_(cuda, mix_kernel, "mix_words"),
          lanes_(create_lanes(cuda, chains)),
          graph_(cuda, [this] { launch_all(); }) {}

    void verify() override { verify_lanes(*this, lanes_, chains.elements()); }

    Microseconds sample() override {
        return timed([&] {
            graph_.launch();
            cuda_.synchronize();
        });
    }

private:
    void launch_all() const {
        for (const Lane<DeviceMemory>& lane : lanes_) {
            for (const std::uint32_t word : lane.words) {
                cuda_.launch(kernel_, {chains.groups}, group_size, lane.values.address(), word);
            }
        }
    }

    const Cuda& cuda_;
    Kernel kernel_;
    std::vector<Lane<DeviceMemory>> lanes_;
    Graph graph_;
};

/// A branch of programmatic edges for each lane.
template <Chains chains>
class TunedChains final : public Side {
public:
    explicit TunedChains(const Cuda& cuda) : cuda_(cuda.with_programmatic_edges()) {
        for (const Lane<DeviceMemory>& lane : lanes_) {
            for (auto edge = KernelGraph::Edge::none; const std::uint32_t word : lane.words) {
                graph_.add({kernel_, {chains.groups}, {group_size}},
                           std::exchange(edge, KernelGraph::Edge::programmatic), lane.values.address(), word);
            }
        }
        graph_.instantiate();
    }

    void verify() override { verify_lanes(*this, lanes_, chains.elements()); }

    Microseconds sample() override {
        return timed([&] {
            graph_.launch();
            cuda_.synchronize();
        });
    }

private:
    const Cuda& cuda_;
    Kernel kernel_{cuda_, chained_mix_kernel, "mix_words"};
    std::vector<Lane<DeviceMemory>> lanes_ = create_lanes(cuda_, chains);
    KernelGraph graph_{cuda_};
};

constexpr std::size_t frames = 24;
constexpr std::size_t frames_in_flight = 3;
constexpr std::size_t changed_dispatch = indirect_length / 2;

/// The words of a sample's frames, one frame after another. Frames differ in one dispatch's word alone.
Words frame_words() {
    Words frame = random_words(indirect_length);
    Words words;
    for (std::size_t i = 0; i < frames; ++i) {
        ++frame[changed_dispatch];
        words.insert(words.end(), frame.begin(), frame.end());
    }
    return words;
}

class IngotFrames final : public Side {
public:
    explicit IngotFrames(const Device& device)
        : values_(unwrap(device.create_buffer<std::uint32_t>(indirect_elements))),
          counts_(unwrap(device.create_buffer<std::uint32_t>(3))),
          spare_counts_(unwrap(device.create_buffer<std::uint32_t>(3))),
          scheme_(device, {.fusion = false}) {
        const auto pipeline = unwrap(device.create_pipeline({.source = indirect_shader}));
        BufferHandle counts = counts_;
        BufferHandle next = spare_counts_;
        // The last frame is recorded, so that a sample's first is a change too.
        for (const std::uint32_t word : std::span{words_}.last(indirect_length)) {
            nodes_.push_back(scheme_.node("mix", pipeline).bind(values_).bind(next).set("word", word).indirect(counts));
            std::swap(counts, next);
        }
        write_words(counts_, Words{1, 1, 1});
        submit_and_wait(scheme_);
    }

    void verify() override { verify_indirect(*this, values_, counts_, words_); }

    Microseconds sample() override {
        return timed_submissions(scheme_, {.patches = frames}, [&] { run_frames(); }) / frames;
    }

private:
    void run_frames() {
        std::deque<Submission> in_flight;
        for (std::size_t frame = 0; frame < frames; ++frame) {
            if (in_flight.size() == frames_in_flight) {
                unwrap(in_flight.front().wait());
                in_flight.pop_front();
            }
            nodes_[changed_dispatch].set("word", words_[(frame * indirect_length) + changed_dispatch]);
            in_flight.push_back(unwrap(scheme_.submit()));
        }
        for (const Submission& submission : in_flight) {
            unwrap(submission.wait());
        }
    }

    Buffer values_;
    Buffer counts_;
    Buffer spare_counts_;
    Words words_ = frame_words();
    Scheme scheme_;
    std::vector<Node> nodes_;
};

class CudaFrames final : public CudaIndirect {
public:
    explicit CudaFrames(const Cuda& cuda) : CudaIndirect(cuda, frame_words()) {}
};

/// `indirect_kernel` for a grid of any size, which reads its count on the GPU. A grid of this many groups is faster if
/// it does not start the next one early.
constexpr const char* resident_kernel = R"(
extern "C" __global__ void mix_and_count(unsigned* values, const unsigned* counts, unsigned* next, unsigned word) {
    asm volatile("griddepcontrol.wait;" ::: "memory");
    const unsigned groups = counts[0];
    for (unsigned group = blockIdx.x; group < groups; group += gridDim.x) {
        const unsigned i = group * 256 + threadIdx.x;
        const unsigned value = values[i] * 1664525u + word;
        values[i] = value;
        if (i == 0) {
            next[0] = 240 + (value >> 27);
            next[1] = 1;
            next[2] = 1;
        }
    }
}
)";

/// A graph of grids that fill the GPU, and loop over the groups.
class TunedFrames final : public Side {
public:
    explicit TunedFrames(const Cuda& cuda) : cuda_(cuda.with_programmatic_edges()) {
        const auto processors = static_cast<std::uint32_t>(cuda.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
        const auto threads =
            static_cast<std::uint32_t>(cuda.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR));
        launch_.groups.x = processors * (threads / indirect_group_size);
        for (std::size_t i = 0; i < indirect_length; ++i) {
            graph_.add(launch_, i != 0 ? KernelGraph::Edge::programmatic : KernelGraph::Edge::none, values_.address(),
                       counts_of(i), counts_of(i + 1), words_[i]);
        }
        graph_.instantiate();
    }

    void verify() override { verify_indirect(*this, values_, counts_[0], words_); }

    Microseconds sample() override {
        const Microseconds total = timed([&] {
            for (std::size_t frame = 0; frame < frames; ++frame) {
                graph_.update(changed_dispatch, launch_, values_.address(), counts_of(changed_dispatch),
                              counts_of(changed_dispatch + 1), words_[(frame * indirect_length) + changed_dispatch]);
                graph_.launch();
            }
            cuda_.synchronize();
        });
        return total / frames;
    }

private:
    CUdeviceptr counts_of(std::size_t dispatch) const { return counts_.at(dispatch % 2).address(); }

    const Cuda& cuda_;
    Kernel kernel_{cuda_, resident_kernel, "mix_and_count"};
    KernelGraph::Launch launch_{kernel_, {}, {indirect_group_size}};
    DeviceMemory values_{cuda_, indirect_elements* word_bytes};
    std::array<DeviceMemory, 2> counts_{DeviceMemory(cuda_, sizeof(Groups)), DeviceMemory(cuda_, sizeof(Groups))};
    Words words_ = frame_words();
    KernelGraph graph_{cuda_};
};

}  // namespace
}  // namespace scheme_cases

std::unique_ptr<Side> small_chain::scheme_side(const Device& device) {
    using namespace scheme_cases;
    return std::make_unique<IngotChains<small_grids>>(device);
}

std::unique_ptr<Side> small_chain::patched_side(const Device& device) {
    using namespace scheme_cases;
    return std::make_unique<IngotChains<small_grids, Change::one_scalar>>(device);
}

std::vector<Row> scheme_rows() {
    using namespace scheme_cases;
    return {
        make_row<IngotChains<small_grids>, CudaChains<small_grids>>("scheme.chain_small", 1.45),
        make_row<IngotChains<large_grids>, CudaChains<large_grids>>("scheme.chain_large", 0.97),
        make_row<IngotChains<narrow_lanes>, CudaChains<narrow_lanes>>("scheme.lanes", 5.5),
        make_row<IngotChains<small_grids, Change::one_scalar>, CudaChains<small_grids>>("scheme.update", 1.4),
        make_row<IngotFrames, CudaFrames>("scheme.indirect", 7, {.warm_ups = 2, .samples = 15}),
        make_row<IngotChains<small_grids>, TunedChains<small_grids>>("tuned.chain_small", 0.95),
        make_row<IngotChains<narrow_lanes>, TunedChains<narrow_lanes>>("tuned.lanes", 0.9),
        make_row<IngotFrames, TunedFrames>("tuned.indirect", 0.9, {.warm_ups = 2, .samples = 15}),
    };
}

}  // namespace ingot::bench
