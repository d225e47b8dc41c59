// Seeded random schemes beside a serial model, every other one with fusion. INGOT_RANDOM_GRAPHS says how many.
#include "tests/support/faulty_drivers.hpp"
#include "tests/support/scheme_model.hpp"
#include "tests/support/scheme_steps.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <random>

namespace ingot::test::scheme_random_test {
namespace {

using scheme_model::Kernel;
using scheme_model::Model;
using scheme_model::Place;
using scheme_model::Step;

constexpr std::uint32_t buffer_words = 400;
/// Of a side of the pair and of a transient, and the most of a view.
constexpr std::uint32_t part_words = 160;
/// The control buffer has this many triples of group counts, whose first words also count rounds.
constexpr std::uint32_t triples = 3;

/// What all graphs share, because making it takes longer than running one.
struct World {
    explicit World(const Gpu& gpu)
        : device(gpu.device),
          pipelines{gpu.load("steps.slang", "mix"), gpu.load("scheme_steps.slang", "mix_handles"),
                    gpu.load("scheme_steps.slang", "assign"), gpu.load("scheme_steps.slang", "blend")},
          contexts{device.context(), ok(device.create_context()), ok(device.create_context())},
          buffers{gpu.zeros(buffer_words), gpu.zeros(buffer_words)},
          sides{gpu.zeros(part_words), gpu.zeros(part_words)},
          control(gpu.zeros(std::uint64_t{3} * triples)) {
        std::mt19937 random(1);
        for (std::uint32_t i = 0; i < 64; ++i) {
            const auto count = static_cast<std::uint32_t>(1 + (random() % part_words));
            const auto offset = static_cast<std::uint32_t>(random() % (buffer_words - count + 1));
            views.push_back(ok(buffers.at(i % 2).view({std::uint64_t{4} * offset, std::uint64_t{4} * count})));
            places.push_back({views.back(), &contents.at(i % 2), offset, count});
        }
    }

    const ComputePipeline& pipeline(Kernel kernel) const { return pipelines.at(static_cast<std::size_t>(kernel)); }

    Device device;
    std::array<ComputePipeline, 4> pipelines;
    std::array<Context, 3> contexts;
    std::array<Buffer, 2> buffers;
    std::array<Buffer, 2> sides;
    Buffer control;
    std::array<Words, 2> contents;
    std::vector<Buffer> views;
    std::vector<Place> places;
};

/// Up to three schemes on the world's buffers, which are submitted and changed in a random order without waiting.
class RandomGraph {
public:
    RandomGraph(World& world, std::uint32_t seed)
        : world_(world), seed_(seed), random_(seed), transient_sides_(seed % 3) {
        for (std::size_t i = 0; i < 2; ++i) {
            start(world.buffers.at(i), world.contents.at(i), sequence(buffer_words, any(), any()));
            start(world.sides.at(i), model_.sides.at(i), sequence(part_words, any(), any()));
        }
        start(world.control, model_.control, {below(5), 1, 1, below(5), 1, 1, below(5), 1, 1});
        for (std::uint32_t count = 1 + below(3); count > 0; --count) {
            add_scheme();
        }
    }

    /// Says what differs from the model, if anything.
    std::string run() {
        std::vector<std::pair<Claim, Words>> claims;
        for (std::uint32_t turn = 0; turn < 6; ++turn) {
            for (std::uint32_t changes = turn == 0 ? 0 : below(3); changes > 0; --changes) {
                change();
            }
            Entry& entry = schemes_[below(schemes_.size())];
            // The other graphs seldom last until a kernel is compiled.
            if (seed_ % 10 == 0 && turn % 3 == 1) {
                ok(entry.scheme.wait_for_fusion());
            }
            const Result<Submission> submission = entry.scheme.submit();
            if (!submission) {
                return submission.error().message;
            }
            for (Words& side : std::span(model_.sides).last(transient_sides_)) {
                side.assign(part_words, 0);
            }
            model_.play(entry.steps);
            const std::uint32_t* words = entry.withdrawn->data();
            claims.emplace_back(entry.withdrawal->claim(submission.value()).value(),
                                Words(words, words + entry.withdrawn->count));
        }
        for (std::size_t turn = 0; turn < claims.size(); ++turn) {
            const Result<Words> words = claims[turn].first.read<std::uint32_t>();
            if (!words || words.value() != claims[turn].second) {
                return words ? "the withdrawal of submission " + std::to_string(turn) : words.error().message;
            }
        }
        const auto holds = [](const Buffer& buffer, const Words& words) {
            return buffer.read<std::uint32_t>().value() == words;
        };
        const auto next = [&] { return world_.sides.at(pair_.buffer().handle() == world_.sides[0].handle() ? 1 : 0); };
        if ((transient_sides_ < 2 && !holds(pair_.buffer(), model_.sides[0])) ||
            (transient_sides_ == 0 && !holds(next(), model_.sides[1]))) {
            return "the pair";
        }
        const bool same = holds(world_.buffers[0], world_.contents[0]) &&
                          holds(world_.buffers[1], world_.contents[1]) && holds(world_.control, model_.control);
        return same ? "" : "a buffer";
    }

    void add_counters(SchemeCounters& sum) const {
        for (const Entry& entry : schemes_) {
            sum.recordings += entry.scheme.counters().recordings;
            sum.patches += entry.scheme.counters().patches;
            sum.replays += entry.scheme.counters().replays;
        }
    }

private:
    struct Entry {
        Scheme scheme;
        std::vector<Step*> steps{};
        const Place* withdrawn = nullptr;
        std::optional<Withdrawal> withdrawal{};
    };
    /// Where a step is being added.
    struct Scope {
        Scheme& scheme;
        std::vector<Step*>& steps;
        Step* group = nullptr;
        std::uint32_t depth = 0;
        bool gpu_counted = false;
    };

    std::uint32_t any() { return static_cast<std::uint32_t>(random_()); }
    std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

    static void start(const Buffer& buffer, Words& model, Words words) {
        model = std::move(words);
        buffer.write(std::span(model)).value();
    }

    // Building

    /// Its last `transient_sides_` sides are halves of one transient.
    PingPong make_pair() const {
        constexpr std::uint64_t bytes = std::uint64_t{4} * part_words;
        const Transient both = Scheme(world_.device).transient({.size = 2 * bytes});
        switch (transient_sides_) {
            case 0: return {world_.sides[0], world_.sides[1]};
            case 1: return {world_.sides[0], both.view({bytes})};
            default: return {both.view({0, bytes}), both.view({bytes})};
        }
    }

    const Place* any_view() { return &world_.places[below(world_.places.size())]; }

    /// Only the newest two transients and their views are used, so that the older ones can lend them their memory.
    const Place* any_place() {
        const std::uint32_t choice = below(8);
        if (choice < 2) {
            return &side_places_.at(choice);
        }
        return choice < 5 && !usable_.empty()
                   ? usable_[usable_.size() - 1 - below(std::min<std::size_t>(6, usable_.size()))]
                   : any_view();
    }

    const Place* apart_from(std::initializer_list<const Place*> others, bool views_only = false) {
        for (;;) {
            const Place* place = views_only ? any_view() : any_place();
            if (std::ranges::none_of(others, [&](const Place* other) { return place->overlaps(*other); })) {
                return place;
            }
        }
    }

    Step& add(const Scope& scope, Step step) {
        return *scope.steps.emplace_back(&steps_.emplace_back(std::move(step)));
    }

    void add_scheme() {
        Entry& entry = schemes_.emplace_back(
            Entry{Scheme(world_.device, {.context = world_.contexts.at(below(3)), .fusion = seed_ % 2 == 0})});
        const Scope scope{entry.scheme, entry.steps};
        usable_.clear();
        const std::uint32_t count = 2 + below(10);
        const std::uint32_t include_at = schemes_.size() > 1 ? below(std::size_t{3} * count) : count;
        for (std::uint32_t i = 0; i < count; ++i) {
            if (i == include_at) {
                const Entry& previous = schemes_[schemes_.size() - 2];
                entry.scheme.include(previous.scheme);
                add(scope, {.kind = Step::Kind::include, .body = previous.steps});
            }
            if (below(4) == 0) {
                add_transient(scope);
            }
            add_any(scope);
        }
        entry.withdrawn = any_place();
        entry.withdrawal =
            entry.scheme.withdraw(entry.withdrawn->resource, 0, std::uint64_t{4} * entry.withdrawn->count);
    }

    void add_transient(const Scope& scope) {
        const bool zeroed = below(2) == 0;
        const Transient& transient =
            transients_.emplace_back(scope.scheme.transient<std::uint32_t>(part_words, {.zeroed = zeroed}));
        const Place& place = places_.emplace_back(Place{transient, &scratch_.emplace_back(part_words), 0, part_words});
        usable_.push_back(&place);
        for (int i = 0; i < 2; ++i) {
            const std::uint32_t count = 1 + below(part_words);
            const std::uint32_t offset = below(part_words - count + 1);
            const Transient view = transient.view({std::uint64_t{4} * offset, std::uint64_t{4} * count});
            usable_.push_back(&places_.emplace_back(Place{view, place.words, offset, count}));
        }
        if (zeroed) {
            add(scope, {.kind = Step::Kind::fill, .output = &place, .count = 4 * part_words});
        } else {
            add_fill(scope, &place, any(), 0, 4 * part_words);
        }
    }

    void add_any(const Scope& scope) {
        const std::uint32_t choice = below(scope.depth < 2 ? 16 : 14);
        const std::uint32_t unit = scope.gpu_counted || below(2) == 0 ? 4 : 1;
        if (choice < 7) {
            add_dispatch(scope);
        } else if (choice < 8) {
            add_batch(scope);
        } else if (choice < 10) {
            add_copy(scope, unit);
        } else if (choice < 11) {
            const Place* place = any_place();
            const std::uint32_t units = place->count * 4 / unit;
            const std::uint32_t to = below(units);
            const std::uint32_t count = below(units - to + 1);
            add_fill(scope, place, any(), to * unit, count * unit);
        } else if (choice < 12) {
            const std::uint32_t count = below(5);
            add_fill(scope, &control_place_, count, 12 * below(triples), 4);
        } else if (choice < 14) {
            add_swap(scope);
        } else {
            add_group(scope);
        }
    }

    void add_swap(const Scope& scope) {
        scope.scheme.swap(pair_);
        add(scope, {.kind = Step::Kind::swap});
    }

    void add_fill(const Scope& scope, const Place* place, std::uint32_t pattern, std::uint32_t to,
                  std::uint32_t count) {
        const Node node = scope.scheme.fill("fill", place->resource, pattern, to, count);
        add(scope,
            {.kind = Step::Kind::fill, .node = node, .output = place, .value = pattern, .count = count, .to = to});
    }

    void add_copy(const Scope& scope, std::uint32_t unit) {
        const Place* input = any_place();
        const Place* output = scope.gpu_counted ? apart_from({input}) : any_place();
        const std::uint32_t units = 1 + below(std::min(input->count, output->count) * 4 / unit);
        Step& step = add(scope, {.kind = Step::Kind::copy, .input = input, .output = output, .count = units * unit});
        step.from = unit * below((input->count * 4 / unit) - units + 1);
        step.to = unit * below((output->count * 4 / unit) - units + 1);
        scope.scheme.copy("copy", input->resource, step.from, output->resource, step.to, step.count);
    }

    Step& add_kernel(const Scope& scope, const Place* input, const Place* output, Kernel kernel) {
        return add(scope, {.input = input,
                           .output = output,
                           .kernel = kernel,
                           .value = any(),
                           .count = std::min(input->count, output->count),
                           .groups = below(6)});
    }

    void add_dispatch(const Scope& scope) {
        const bool steps_pair = scope.depth > 0 && below(3) == 0;
        const Place* input = steps_pair ? side_places_.data() : any_place();
        const Place* output = steps_pair ? &side_places_[1] : apart_from({input});
        Step& step = add_kernel(scope, input, output, static_cast<Kernel>(below(4)));
        step.node = add_step(scope.scheme, world_.pipeline(step.kernel), input->resource, output->resource, step.value,
                             step.count);
        choose_size(step);
        if (const std::uint32_t choice = below(4); choice == 0) {
            step.source = &parameter_value_;
            step.node->set("salt", parameter_);
        } else if (choice == 1 && scope.group != nullptr) {
            step.source = &scope.group->round;
            step.node->set("salt", scope.group->repeat->index());
        }
        if (steps_pair) {
            add_swap(scope);
        }
    }

    void choose_size(Step& step) {
        step.groups = below(6);
        step.triple = below(4) == 0 ? std::optional(below(triples)) : std::nullopt;
        step.counts_threads = step.triple && below(2) == 0;
        if (step.counts_threads) {
            step.node->indirect_threads(world_.control, std::uint64_t{12} * *step.triple, 1 + below(3));
        } else if (step.triple) {
            step.node->indirect(world_.control, std::uint64_t{12} * *step.triple);
        } else {
            step.node->groups(step.groups);
        }
    }

    void add_batch(const Scope& scope) {
        const Place* input = any_view();
        const Place* first = apart_from({input}, true);
        const Place* second = apart_from({input, first}, true);
        const auto kernel = static_cast<Kernel>(below(4));
        std::vector<Dispatch> items;
        for (const Place* output : {first, second}) {
            const Step& step = add_kernel(scope, input, output, kernel);
            items.push_back(Dispatch(world_.pipeline(kernel))
                                .bind("input", std::get<BufferHandle>(detail::source_of(input->resource)))
                                .bind("output", std::get<BufferHandle>(detail::source_of(output->resource)))
                                .set("salt", step.value)
                                .set("count", step.count)
                                .groups(step.groups));
        }
        scope.scheme.batch("batch", items);
    }

    void add_group(const Scope& scope) {
        Step& step = add(scope, {.kind = Step::Kind::group, .count = below(scope.depth == 0 ? 7 : 4)});
        step.triple = below(2) == 0 ? std::optional(below(triples)) : std::nullopt;
        const auto body = [&](const Repeat& repeat) {
            step.repeat = repeat;
            const Scope inner{scope.scheme, step.body, &step, scope.depth + 1, scope.gpu_counted || step.triple};
            for (std::uint32_t count = 1 + below(3); count > 0; --count) {
                add_any(inner);
            }
        };
        if (!step.triple) {
            scope.scheme.repeat(step.count, body);
            return;
        }
        const std::uint64_t offset = std::uint64_t{12} * *step.triple;
        step.tests_flag = below(3) == 0;
        step.tests_flag ? scope.scheme.repeat_while(GpuFlag{world_.control, offset}, step.count, body)
                        : scope.scheme.repeat(GpuCount{world_.control, offset, step.count}, body);
    }

    // Changes between submissions

    void change() {
        const std::uint32_t choice = below(10);
        if (choice == 0) {
            parameter_value_ = any();
            parameter_.set(parameter_value_);
        } else if (choice == 1 && !transients_.empty()) {
            const Transient& transient = transients_[below(transients_.size())];
            transient.resize(std::uint64_t{4} * (part_words + below(500)));
        } else if (choice == 2) {
            const Place* place = any_view();
            const std::uint32_t pattern = any();
            world_.views[static_cast<std::size_t>(place - world_.places.data())].fill(pattern).value();
            std::fill_n(place->data(), place->count, pattern);
        } else {
            change(steps_[below(steps_.size())]);
        }
    }

    void change(Step& step) {
        if (step.repeat) {
            step.count = below(4);
            step.repeat->set_count(step.count);
        } else if (step.node && step.kind == Step::Kind::fill) {
            step.value = step.output == &control_place_ ? below(5) : any();
            step.node->set("pattern", step.value);
        } else if (step.node) {
            change_dispatch(step);
        }
    }

    void change_dispatch(Step& step) {
        switch (below(5)) {
            case 0:
                step.value = any();
                step.source = nullptr;
                step.node->set("salt", step.value);
                break;
            case 1: choose_size(step); break;
            case 2:
                step.kernel = static_cast<Kernel>(below(4));
                step.node->pipeline(world_.pipeline(step.kernel));
                break;
            case 3:
                step.input = apart_from({step.output}, true);
                step.node->bind("input", step.input->resource);
                break;
            default: step.output = apart_from({step.input}, true); step.node->bind("output", step.output->resource);
        }
        step.count = std::min(step.input->count, step.output->count);
        step.node->set("count", step.count);
    }

    World& world_;
    std::uint32_t seed_;
    std::mt19937 random_;
    Model model_;
    std::uint32_t transient_sides_;
    PingPong pair_ = make_pair();
    std::array<Place, 2> side_places_{Place{pair_.current(), model_.sides.data(), 0, part_words},
                                      Place{pair_.next(), &model_.sides[1], 0, part_words}};
    Place control_place_{world_.control, &model_.control, 0, 3 * triples};
    std::uint32_t parameter_value_ = 0;
    SchemeParameter parameter_{parameter_value_};
    std::vector<Transient> transients_;
    std::vector<const Place*> usable_;
    // Deques, because steps point into them.
    std::deque<Words> scratch_;
    std::deque<Place> places_;
    std::deque<Step> steps_;
    std::deque<Entry> schemes_;
};

SKIPPING_TEST("random schemes equal a serial model bit for bit") {
    const std::uint64_t graphs = number_in("INGOT_RANDOM_GRAPHS", 300);
    World world(gpu);
    SchemeCounters sum;
    int failures = 0;
    for (std::uint32_t seed = 0; seed < graphs && failures < 5; ++seed) {
        RandomGraph graph(world, seed);
        if (const std::string difference = graph.run(); !difference.empty()) {
            ++failures;
            FAIL_CHECK("seed ", seed, ": ", difference);
        }
        graph.add_counters(sum);
    }
    CHECK(sum.recordings + sum.patches + sum.replays == 6 * graphs);
    CHECK(sum.patches > graphs / 4);
    CHECK(sum.replays > graphs / 4);
}

}  // namespace
}  // namespace ingot::test::scheme_random_test
