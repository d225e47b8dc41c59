#pragma once

/// The kernels of tests/shaders/fusion/stages.slang, and a scheme that is built twice, with fusion and without.

#include "tests/support/harness.hpp"

#include <array>
#include <bit>
#include <functional>
#include <map>
#include <random>

namespace ingot::test {

class Stages {
public:
    explicit Stages(const Gpu& gpu) : gpu_(gpu) {}

    /// A node over `count` threads, which has a value for every parameter.
    Node add(Scheme& scheme, const std::string& entry, const Resource& a, const Resource& b, std::uint32_t count) {
        if (!pipelines_.contains(entry)) {
            pipelines_.emplace(entry, gpu_.load("fusion/stages.slang", entry));
        }
        Node node = scheme.node(entry, pipelines_.at(entry)).bind("a", a).bind("b", b).threads(count);
        return node.set("count", count).set("width", 1).set("shift", 0).set("k", 1.37F);
    }

private:
    const Gpu& gpu_;
    std::map<std::string, ComputePipeline> pipelines_;
};

/// The bits of floats between -1 and 1.
inline Words float_words(std::size_t count, std::uint32_t seed) {
    std::mt19937 random(seed);
    Words words(count);
    for (std::uint32_t& word : words) {
        word = std::bit_cast<std::uint32_t>((static_cast<float>(random() % 2'000'003) / 1'000'001) - 1);
    }
    return words;
}

/// A scheme with buffers of its own, which start alike for equal seeds.
struct Twin {
    static constexpr std::size_t words = 2048;

    Twin(const Gpu& gpu, const SchemeOptions& options, std::uint32_t seed) : scheme(gpu.device, options) {
        for (std::uint32_t i = 0; i < 3; ++i) {
            ok(buffers.emplace_back(ok(gpu.device.create_buffer({.size = 4 * words})))
                   .write(float_words(words, seed + i)));
        }
    }

    /// It has no stride, so that any stage takes it.
    Transient transient(std::uint64_t count) { return scheme.transient({.size = 4 * count}); }

    std::vector<Words> run() {
        ok(scheme.submit());
        return {read(buffers[0]), read(buffers[1]), read(buffers[2])};
    }

    Scheme scheme;
    std::vector<Buffer> buffers;
    std::vector<Node> nodes;
};

struct Twins {
    explicit Twins(const Gpu& gpu, std::uint32_t seed = 1)
        : fused(gpu, {}, seed), plain(gpu, {.fusion = false}, seed) {}

    void each(const std::function<void(Twin&)>& change) {
        change(fused);
        change(plain);
    }
    bool agree() { return fused.run() == plain.run(); }
    /// Waits for the fusion, checks the results, and gives the number of nodes that were fused.
    std::uint64_t fused_nodes(int line = __builtin_LINE()) {
        ok(fused.scheme.wait_for_fusion());
        CHECK_MESSAGE(agree(), "line ", line);
        return fused.scheme.counters().fused_nodes;
    }
    std::string why_not(std::size_t first, std::size_t second) {
        return ok(fused.scheme.why_not_fused(fused.nodes.at(first), fused.nodes.at(second)));
    }

    Twin fused;
    Twin plain;
};

}  // namespace ingot::test
