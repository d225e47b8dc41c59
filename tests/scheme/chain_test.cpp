// A backend may start a kernel before the one that it depends on has ended, most readily when the grids are small. So
// chains of kernels that read what the last one wrote must give the same bits however they are submitted.
#include "tests/support/scheme_steps.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <random>

namespace ingot::test::chain_test {
namespace {

constexpr std::uint32_t steps = 50;
constexpr std::uint32_t group_size = 64;

/// An entry point of chains.slang.
struct Kernel {
    const char* entry;
    std::uint32_t element_words;
};

constexpr Kernel gravity{"gravity", 8};
constexpr Kernel stencil{"stencil", 4};
constexpr Kernel bytes{"bytes", 4};
constexpr Kernel keyed{"keyed", 4};
constexpr Kernel handles{"handles", 2};
constexpr Kernel slice{"slice", 1};

/// Takes turns among some kernels, each of which reads one of two buffers and writes the other.
class Chain {
public:
    Chain(const Gpu& gpu, std::vector<Kernel> kernels, std::uint32_t words)
        : gpu_(gpu),
          kernels_(std::move(kernels)),
          start_(words),
          sides_{ok(gpu.device.create_buffer({.size = std::uint64_t{4} * words})),
                 ok(gpu.device.create_buffer({.size = std::uint64_t{4} * words}))} {
        for (const Kernel& kernel : kernels_) {
            pipelines_.push_back(gpu.load("chains.slang", kernel.entry));
        }
        // Every kernel can start from floats between 0 and 1.
        std::mt19937 random(1);
        std::ranges::generate(
            start_, [&] { return std::bit_cast<std::uint32_t>(static_cast<float>(random() >> 8U) * 0x1p-24F); });
    }

    void check() {
        const Words expected = result_of([&] {
            for (std::uint32_t step = 0; step < steps; ++step) {
                for (const Dispatch& dispatch : dispatches(step)) {
                    gpu_.run(dispatch);
                }
            }
        });
        CHECK(expected != start_);

        CommandList list;
        Scheme scheme(gpu_.device);
        for (std::uint32_t step = 0; step < steps; ++step) {
            add(step, list, scheme);
        }
        CHECK(result_of([&] { gpu_.run(list); }) == expected);
        for (std::uint32_t submission = 0; submission < 3; ++submission) {
            CAPTURE(submission);
            CHECK(result_of([&] { run(scheme); }) == expected);
        }
        CHECK(scheme.counters().replays == 2);
    }

private:
    const ComputePipeline& pipeline(std::uint32_t step) const { return pipelines_[step % pipelines_.size()]; }
    bool takes(std::uint32_t step, const std::string& name) const {
        return pipeline(step).reflection().find(name).has_value();
    }
    std::uint32_t count(std::uint32_t step) const {
        return static_cast<std::uint32_t>(start_.size()) / kernels_[step % kernels_.size()].element_words;
    }

    /// `Target` is a `Dispatch` or a `Node`.
    template <class Target>
    Target filled(Target target, std::uint32_t step) const {
        const Buffer& before = sides_.at(step % 2);
        target.bind("before", before).bind("after", sides_.at(1 - (step % 2))).set("count", count(step));
        if (takes(step, "key")) {
            target.bind("key", before);
        }
        return target.threads(count(step));
    }

    /// There are several if the step is a batch.
    std::vector<Dispatch> dispatches(std::uint32_t step) const {
        Dispatch dispatch = filled(Dispatch(pipeline(step)), step);
        if (!takes(step, "first")) {
            return {dispatch};
        }
        std::vector<Dispatch> batch;
        for (std::uint32_t first = 0; first < count(step); first += group_size) {
            batch.push_back(dispatch.set("first", first).groups(1));
        }
        return batch;
    }

    void add(std::uint32_t step, CommandList& list, Scheme& scheme) const {
        if (const std::vector<Dispatch> all = dispatches(step); all.size() > 1) {
            list.add_batch(all);
            scheme.batch("batch", all);
        } else {
            list.add(all.front());
            filled(scheme.node("step", pipeline(step)), step);
        }
    }

    /// The second buffer is cleared, so that a step which reads too early cannot find an earlier run's result.
    Words result_of(const std::function<void()>& run_steps) const {
        ok(sides_[0].write(start_));
        ok(sides_[1].clear());
        run_steps();
        return read(sides_.at(steps % 2));
    }

    const Gpu& gpu_;
    std::vector<Kernel> kernels_;
    std::vector<ComputePipeline> pipelines_;
    Words start_;
    std::array<Buffer, 2> sides_;
};

GPU_TEST("a chain of N-body steps gives the same bits in a list and a scheme") {
    Chain(gpu, {gravity}, 8 * 200).check();
    // A CPU takes too long over more bodies.
    if (gpu.device.adapter().type != AdapterType::cpu) {
        Chain(gpu, {gravity}, 8 * 4096).check();
    }
}

GPU_TEST("a chain of stencils gives the same bits in a list and a scheme") { Chain(gpu, {stencil}, 4000).check(); }

GPU_TEST("a chain on byte buffers gives the same bits in a list and a scheme") { Chain(gpu, {bytes}, 4000).check(); }

GPU_TEST("a chain that writes its own constant buffers gives the same bits in a list and a scheme") {
    Chain(gpu, {keyed}, 4000).check();
}

GPU_TEST("a chain through handles gives the same bits in a list and a scheme") { Chain(gpu, {handles}, 2000).check(); }

GPU_TEST("a chain of batches gives the same bits in a list and a scheme") { Chain(gpu, {slice}, 300).check(); }

GPU_TEST("a chain of different kernels gives the same bits in a list and a scheme") {
    Chain(gpu, {bytes, slice, keyed, handles, keyed}, 600).check();
}

GPU_TEST("a node that follows several kernels waits for the slowest, whichever that is") {
    constexpr std::uint32_t lanes = 5;
    constexpr std::uint32_t joins = 10;
    const ComputePipeline slow = gpu.load("steps.slang", "slow");
    const ComputePipeline digest = gpu.load("scheme_steps.slang", "digest");
    const Buffer values = gpu.zeros(lanes);
    const Buffer digests = gpu.zeros(std::uint64_t{2} * joins);
    std::deque<Buffer> views;
    const auto part = [&](const Buffer& whole, std::uint64_t index, std::uint64_t size) -> const Buffer& {
        return views.emplace_back(ok(whole.view({index * size, size})));
    };
    const auto rounds = [](std::uint32_t join, std::uint32_t lane) { return join % lanes == lane ? 20000U : 1U; };
    Scheme scheme(gpu.device, {.fusion = false});
    for (std::uint32_t join = 0; join < joins; ++join) {
        for (std::uint32_t lane = 0; lane < lanes; ++lane) {
            scheme.node("slow", slow).bind(part(values, lane, 4)).set("rounds", rounds(join, lane)).groups(1);
        }
        scheme.node("digest", digest).bind(values).bind(part(digests, join, 8)).groups(1);
    }
    for (std::uint32_t submission = 0; submission < 3; ++submission) {
        Words expected = sequence(lanes, submission);
        ok(values.write(expected));
        run(scheme);
        Words all;
        for (std::uint32_t join = 0; join < joins; ++join) {
            for (std::uint32_t lane = 0; lane < lanes; ++lane) {
                expected[lane] = slow_result(expected[lane], rounds(join, lane));
            }
            std::ranges::copy(digest_of(expected), std::back_inserter(all));
        }
        CHECK(read(digests) == all);
    }
}

GPU_TEST("a chain of layers with more weights than the cache holds gives the same bits in a list and a scheme") {
    const ComputePipeline layer = ok(gpu.device.create_pipeline({R"(
        StructuredBuffer<uint> weights;
        StructuredBuffer<uint> before;
        RWStructuredBuffer<uint> after;
        groupshared uint sum;
        [numthreads(64, 1, 1)]
        void main(uniform uint width, uint3 row : SV_GroupID, uint lane : SV_GroupIndex) {
            if (lane == 0) { sum = 1; }
            GroupMemoryBarrierWithGroupSync();
            uint own = 0;
            for (uint i = lane; i < width; i += 64) { own += weights[row.x * width + i] * before[i]; }
            InterlockedAdd(sum, own);
            GroupMemoryBarrierWithGroupSync();
            if (lane == 0) { after[row.x] = sum; }
        })"}));
    // No layer's weights are a whole number of 16 bytes. A CPU takes too long over many layers.
    constexpr std::uint32_t width = 501;
    constexpr std::uint64_t layer_bytes = std::uint64_t{4} * width * width;
    const std::uint32_t layers = gpu.device.adapter().type == AdapterType::cpu ? 4 : 64;
    const Buffer all = gpu.buffer(sequence(std::size_t{layers} * width * width, 7, 0x9e3779b9U));
    const std::array sides{gpu.zeros(width), gpu.zeros(width)};
    Scheme scheme(gpu.device);
    std::vector<Node> nodes;
    std::vector<Buffer> views;
    nodes.reserve(layers);
    for (std::uint32_t i = 0; i < layers; ++i) {
        nodes.push_back(
            scheme.node("layer", layer).bind("before", sides.at(i % 2)).bind("after", sides.at(1 - (i % 2))));
    }
    for (const bool reversed : {false, true}) {
        CommandList list;
        for (std::uint32_t i = 0; i < layers; ++i) {
            const Buffer weights = ok(all.view({(reversed ? layers - 1 - i : i) * layer_bytes, layer_bytes}));
            nodes[i].bind("weights", weights).set("width", width).groups(width);
            list.add(Dispatch(layer)
                         .bind("weights", weights)
                         .bind("before", sides.at(i % 2))
                         .bind("after", sides.at(1 - (i % 2)))
                         .set("width", width)
                         .groups(width));
            views.push_back(weights);
        }
        ok(sides[0].write(sequence(width)));
        gpu.run(list);
        const Words expected = read(sides[0]);
        CHECK(expected != sequence(width));
        ok(sides[0].write(sequence(width)));
        run(scheme);
        CHECK(read(sides[0]) == expected);
    }
    CHECK(tally(scheme) == Words{1, 1, 0});
}

}  // namespace
}  // namespace ingot::test::chain_test
