#pragma once

#include "backend/graph/logical_graph.hpp"
#include "scheme/state.hpp"

#include <set>

namespace ingot::detail {

/// Where a user's node stands in the unrolled scheme, for one round of the groups around it.
struct Position {
    static constexpr std::uint32_t no_round = UINT32_MAX;

    /// How many such places come before it.
    std::uint32_t number = 0;
    /// Its innermost round, among the layout's.
    std::uint32_t round = no_round;
    /// Its first word of the layout's counts, if it needs any.
    std::uint32_t count_word = 0;
};

/// What the names in a scheme's nodes stand for once it is unrolled, for one choice of its pairs' current sides. With
/// it, a node can be turned into logical nodes again without the others.
struct UnrolledLayout {
    struct Round {
        const RepeatState* group = nullptr;
        std::uint32_t number = 0;
        std::uint32_t outer = Position::no_round;
        std::uint32_t condition = no_condition;
    };
    struct Pair {
        std::size_t start = 0;
        /// For each swap, the number of the next position.
        std::vector<std::uint32_t> swaps{};

        std::size_t side_at(std::uint32_t position) const;
    };
    struct Transient {
        /// Its number among the graph's views.
        std::uint32_t number = 0;
        /// As its description had it.
        std::uint64_t size = 0;
        /// These two are for a whole transient.
        std::uint32_t first_position = 0;
        bool has_zero_fill = false;
    };
    struct Size {
        BufferHandle buffer;
        std::uint64_t bytes = 0;
        /// Null stands for the scheme as a whole.
        std::set<const NodeState*> askers{};
    };

    /// The resource itself, or for a side of a pair, what the pair has there.
    Resource resource_at(const Resource& resource, std::uint32_t position);
    /// Null unless that is a transient or a view of one.
    std::shared_ptr<TransientState> transient_at(const Resource& resource, std::uint32_t position);
    /// A transient must be among `transients`.
    AnyHandle handle_of(const Resource& resource, std::uint32_t position);
    std::uint32_t condition_at(const Position& position) const {
        return position.round != Position::no_round ? rounds[position.round].condition : no_condition;
    }
    /// The name with the number of each round around it, as in "jacobi[3]".
    std::string name_at(std::string_view name, const Position& position) const;

    std::vector<Round> rounds;
    /// A pair can be gone once no node or withdrawal names it.
    std::map<std::weak_ptr<PairState>, Pair, std::owner_less<>> pairs;
    /// The pairs that start with a buffer as their current side, and end with a transient.
    std::vector<const PairState*> carried_pairs;
    /// Whole transients and views.
    std::unordered_map<std::shared_ptr<TransientState>, Transient> transients;
    /// The transient that holds the latches and the gates' counts; see shaders/scheme_control.slang.
    BufferHandle counts;
    /// The buffers' sizes that logical nodes were made from.
    std::map<std::array<std::uint32_t, 4>, Size> sizes;
};

}  // namespace ingot::detail
