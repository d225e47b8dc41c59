#pragma once

/// Host steps divide a list or a graph into parts, each of which is one submission. A part ends after the last node
/// that a step must follow, and the step is called only before the first node that must follow it. The nodes between
/// those two are then on their way, and overlap whatever the step does.

#include "backend/schedule/memory_access.hpp"

#include <ingot/timeline.hpp>

#include <functional>
#include <span>
#include <vector>

namespace ingot {

/// A row of nodes or commands.
struct NodeRange {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;

    friend bool operator==(const NodeRange&, const NodeRange&) = default;
};

class StepPlan {
public:
    using AccessesOf = std::function<std::span<const MemoryAccess>(std::uint32_t node)>;
    using SubmitPart = std::function<TimelineValue(std::size_t part, const SubmitSync& sync)>;
    using CallStep = std::function<TimelineValue(std::uint32_t node, TimelineValue after)>;

    StepPlan() = default;
    /// `steps` are in rising order. No part ends inside one of `unbroken`, which hold no steps. Unless `is_timed`, a
    /// part that has nothing but steps is left out.
    StepPlan(std::uint32_t node_count, std::span<const std::uint32_t> steps, const AccessesOf& accesses_of,
             std::span<const NodeRange> unbroken = {}, bool is_timed = false);

    /// Only the first and the last can be empty.
    std::span<const NodeRange> parts() const { return parts_; }
    /// The first part gets the waits and writes of `sync`, and the last one its signals.
    TimelineValue run(const SubmitSync& sync, const SubmitPart& submit, const CallStep& call) const;

    friend bool operator==(const StepPlan&, const StepPlan&) = default;

private:
    struct Step {
        std::uint32_t node = 0;
        /// It follows the nodes before `ready`, and may be followed by those from `due` on.
        std::uint32_t ready = 0;
        std::uint32_t due = 0;

        friend bool operator==(const Step&, const Step&) = default;
    };

    void make_parts(std::uint32_t node_count, bool is_timed);

    std::vector<Step> steps_;
    std::vector<NodeRange> parts_;
};

}  // namespace ingot
