// Seeded random chains of realistic kernels, with fusion and without. INGOT_RANDOM_FUSIONS says how many, and
// INGOT_RANDOM_SEED gives the first seed.
#include "tests/support/stages.hpp"

namespace ingot::test::fusion_random_test {
namespace {

/// Builds and changes one twin. Two of these with one seed do the same.
class RandomChain {
public:
    RandomChain(Stages& stages, Twin& twin, std::uint32_t seed) : stages_(stages), twin_(twin), random_(seed) {
        places_.assign(twin.buffers.begin(), twin.buffers.end());
        owners_ = {0, 1, 2};
        const auto add_nodes = [&](const Repeat& /*round*/) {
            for (std::uint32_t count = 2 + below(4); count > 0; --count) {
                add_node();
            }
        };
        twin.scheme.repeat(below(4) == 0 ? 2 : 1, add_nodes);
        if (below(3) == 0) {
            twin.scheme.fill("fill", places_[below(places_.size())], 0x3e000000, 0, 8);
            twin.scheme.repeat(1, add_nodes);
        }
        add_node(below(3));
    }

    void change() {
        Node& node = twin_.nodes[below(twin_.nodes.size())];
        switch (below(4)) {
            case 0: node.set("k", 0.1F * static_cast<float>(below(20))); break;
            case 1: node.set("shift", below(2)); break;
            case 2: resize(node); break;
            default:
                count_ = is_grid_ ? 1 + below(20) : below(300);
                std::ranges::for_each(twin_.nodes, [&](Node& each) { resize(each); });
        }
    }

private:
    std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

    std::string any_entry() {
        constexpr std::array grid{"tint", "tint", "vignette", "vignette", "blur", "transpose", "volume"};
        constexpr std::array wide{"pairs", "pairs", "bodies", "bodies", "bytes"};
        constexpr std::array line{"scale", "offset", "accumulate", "shifted", "sparse", "iterate"};
        constexpr std::array rare{"reverse", "gather", "rotate", "pairs", "bodies"};
        const auto one_of = [&](const auto& names) { return names.at(below(names.size())); };
        return is_grid_ ? one_of(grid) : below(8) == 0 ? one_of(rare) : is_wide_ ? one_of(wide) : one_of(line);
    }

    /// Most transients fit the threads, and some are too short or are seen through a view.
    std::size_t add_transient() {
        const std::uint32_t needed = 2 * ((is_grid_ ? width_ * count_ : count_) * (is_wide_ ? 2 : 1) / 2);
        const Transient transient = twin_.transient(below(4) == 0 ? 4 + (2 * below(200)) : std::max(needed, 4U));
        owners_.push_back(places_.size());
        places_.emplace_back(transient);
        if (below(5) == 0) {
            owners_.push_back(owners_.back());
            places_.emplace_back(transient.view({.offset = 8}));
            return places_.size() - 2;
        }
        return places_.size() - 1;
    }

    void resize(Node& node) {
        const std::uint32_t count = count_ - (below(5) == 0 ? below(std::min(count_ + 1, 40U)) : 0);
        node.set("count", count).set("width", width_);
        is_grid_ ? node.threads(width_, count_) : node.threads(count_);
    }

    void add_node(std::optional<std::size_t> to = {}) {
        const std::size_t from = below(4) == 0 ? below(places_.size()) : latest_;
        latest_ = to ? *to : below(3) != 0 ? add_transient() : below(places_.size());
        latest_ = owners_[latest_] == owners_[from] ? (from + 1) % 3 : latest_;
        const std::string entry = any_entry();
        Node node = stages_.add(twin_.scheme, entry, places_[from], places_[latest_], count_);
        resize(node.set("shift", entry == "volume" || below(4) == 0 ? 1 : 0));
        twin_.nodes.push_back(node);
    }

    Stages& stages_;
    Twin& twin_;
    std::mt19937 random_;
    bool is_grid_ = below(3) == 0;
    bool is_wide_ = !is_grid_ && below(4) == 0;
    std::uint32_t width_ = below(2) == 0 ? 16 : 1 + below(30);
    std::uint32_t count_ = is_grid_ ? 1 + below(20) : below(2) == 0 ? 128 * (1 + below(3)) : 1 + below(400);
    std::vector<Resource> places_;
    /// For each place, the place that is the whole of its memory.
    std::vector<std::size_t> owners_;
    std::size_t latest_ = 0;
};

SHADER_TEST("random chains give the same bits with fusion and without") {
    const std::uint64_t first = number_in("INGOT_RANDOM_SEED", 1);
    const std::uint64_t count = number_in("INGOT_RANDOM_FUSIONS", gpu.backend->name() == "host" ? 6 : 30);
    Stages stages(gpu);
    std::uint64_t fused = 0;
    for (auto seed = static_cast<std::uint32_t>(first); seed < first + count; ++seed) {
        CAPTURE(seed);
        Twins twins(gpu, seed);
        RandomChain one(stages, twins.fused, seed);
        RandomChain other(stages, twins.plain, seed);
        fused += twins.fused_nodes();
        for (int turn = 0; turn < 3; ++turn) {
            one.change();
            other.change();
            CHECK_MESSAGE(twins.agree(), "after change ", turn);
        }
        if (seed % 4 == 0) {
            twins.fused_nodes();
        }
    }
    CHECK(fused > count);
}

}  // namespace
}  // namespace ingot::test::fusion_random_test
