#pragma once

/// What a scheme should compute: its steps, run one after another on the host.

#include "tests/support/harness.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

namespace ingot::test::scheme_model {

enum class Kernel : std::uint32_t { mix, mix_handles, assign, blend };

/// A resource, and the words of the model that stand for it.
struct Place {
    Resource resource;
    Words* words;
    std::uint32_t offset;
    std::uint32_t count;

    std::uint32_t* data() const { return words->data() + offset; }
    bool overlaps(const Place& other) const {
        return words == other.words && offset < other.offset + other.count && other.offset < offset + count;
    }
};

/// One node or group in the model, which shares no code with the scheme.
struct Step {
    enum class Kind { dispatch, copy, fill, swap, group, include };

    Kind kind = Kind::dispatch;
    std::optional<Node> node{};
    std::optional<Repeat> repeat{};
    const Place* input = nullptr;
    const Place* output = nullptr;
    Kernel kernel = Kernel::mix;
    /// A salt or a pattern, unless `source` points to the parameter or the round that gives it.
    std::uint32_t value = 0;
    const std::uint32_t* source = nullptr;
    /// Words for a dispatch, bytes for a copy or a fill, and rounds for a group.
    std::uint32_t count = 0;
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    std::uint32_t groups = 0;
    /// The triple that gives the groups or the rounds.
    std::optional<std::uint32_t> triple{};
    /// Whether the triple's first word gives a dispatch's threads instead, which are fewer than one group has.
    bool counts_threads = false;
    /// Whether a group reads the first word of its triple as a flag, before each round.
    bool tests_flag = false;
    std::uint32_t round = 0;
    std::vector<Step*> body{};
};

class Model {
public:
    /// A pair's current side, and then its next.
    std::array<Words, 2> sides;
    /// Triples of group counts, whose first words also count rounds.
    Words control;

    void play(const std::vector<Step*>& steps) {
        for (Step* step : steps) {
            switch (step->kind) {
                case Step::Kind::dispatch: play_dispatch(*step); break;
                case Step::Kind::copy:
                    std::memmove(bytes(step->output) + step->to, bytes(step->input) + step->from, step->count);
                    break;
                case Step::Kind::fill: play_fill(*step); break;
                case Step::Kind::swap: sides[0].swap(sides[1]); break;
                case Step::Kind::group: play_group(*step); break;
                case Step::Kind::include: play(step->body);
            }
        }
    }

private:
    static std::uint8_t* bytes(const Place* place) { return reinterpret_cast<std::uint8_t*>(place->data()); }
    std::uint32_t counted(const Step& step) const { return control[std::size_t{3} * *step.triple]; }

    static void play_fill(const Step& step) {
        std::uint8_t* output = bytes(step.output) + step.to;
        for (std::uint32_t i = 0; i < step.count; ++i) {
            output[i] = static_cast<std::uint8_t>(step.value >> (8 * (i % 4)));
        }
    }

    void play_group(Step& step) {
        const std::uint32_t rounds = step.triple && !step.tests_flag ? std::min(counted(step), step.count) : step.count;
        for (step.round = 0; step.round < rounds && (!step.tests_flag || counted(step) != 0); ++step.round) {
            play(step.body);
        }
    }

    void play_dispatch(const Step& step) const {
        const std::uint32_t groups = step.triple ? counted(step) : step.groups;
        const std::uint32_t threads =
            (step.counts_threads ? std::min(groups, 1U) : groups) * (step.kernel == Kernel::blend ? 32 : 64);
        const std::uint32_t salt = step.source != nullptr ? *step.source : step.value;
        const std::uint32_t* input = step.input->data();
        std::uint32_t* output = step.output->data();
        for (std::uint32_t i = 0; i < threads && i < step.count; ++i) {
            if (step.kernel == Kernel::blend) {
                output[i] = (output[i] * 17) ^ (input[i] + salt);
            } else if (step.kernel == Kernel::assign) {
                output[i] = (input[step.count - 1 - i] * 3) + salt;
            } else {
                output[i] = (output[i] * 31) + input[step.count - 1 - i] + salt;
            }
        }
    }
};

}  // namespace ingot::test::scheme_model
