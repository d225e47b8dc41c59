#include "backend/resolve/step_plan.hpp"

#include <algorithm>
#include <set>

namespace ingot {
namespace {

/// Nodes that are further from a step are taken to conflict with it, so that the cost of a step is bounded.
constexpr std::uint32_t farthest_overlap = 1024;

bool have_conflict(std::span<const MemoryAccess> first, std::span<const MemoryAccess> second) {
    return std::ranges::any_of(first, [&](const MemoryAccess& a) {
        return std::ranges::any_of(second, [&](const MemoryAccess& b) { return a.conflicts_with(b); });
    });
}

/// For each position before a node and after the last, whether a part can end there.
std::vector<bool> possible_ends(std::uint32_t node_count, std::span<const NodeRange> unbroken) {
    std::vector<std::uint32_t> reach(node_count + 1);
    for (const NodeRange& range : unbroken) {
        reach[range.begin] = std::max(reach[range.begin], range.end);
    }
    std::vector<bool> can_end(node_count + 1);
    for (std::uint32_t at = 0, covered = 0; at <= node_count; ++at) {
        can_end[at] = at >= covered;
        covered = std::max(covered, reach[at]);
    }
    return can_end;
}

}  // namespace

StepPlan::StepPlan(std::uint32_t node_count, std::span<const std::uint32_t> steps, const AccessesOf& accesses_of,
                   std::span<const NodeRange> unbroken, bool is_timed) {
    const std::vector<bool> can_end = possible_ends(node_count, unbroken);
    for (const std::uint32_t node : steps) {
        const std::uint32_t least = std::max(steps_.empty() ? 0 : steps_.back().ready,  //
                                             node - std::min(node, farthest_overlap));
        std::uint32_t ready = node;
        while (ready > least && !have_conflict(accesses_of(node), accesses_of(ready - 1))) {
            --ready;
        }
        while (ready < node && !can_end[ready]) {
            ++ready;
        }
        steps_.push_back({node, ready});
    }
    // Steps are called in their order, so none is due later than the next.
    std::uint32_t most = node_count;
    for (auto step = steps_.rbegin(); step != steps_.rend(); most = step++->due) {
        most = std::min(most, step->node + farthest_overlap);
        step->due = step->node + 1;
        while (step->due < most && !have_conflict(accesses_of(step->node), accesses_of(step->due))) {
            ++step->due;
        }
        while (step->due > step->node + 1 && !can_end[step->due]) {
            --step->due;
        }
    }
    make_parts(node_count, is_timed);
}

void StepPlan::make_parts(std::uint32_t node_count, bool is_timed) {
    std::set<std::uint32_t> ends{node_count};
    for (const Step& step : steps_) {
        ends.insert({step.ready, step.due});
    }
    const auto steps_before = [&](std::uint32_t node) {
        return std::ranges::lower_bound(steps_, node, {}, &Step::node);
    };
    for (std::uint32_t begin = 0; const std::uint32_t end : ends) {
        if (parts_.empty() || is_timed || steps_before(end) - steps_before(begin) != end - begin) {
            parts_.push_back({begin, end});
        }
        begin = end;
    }
    if (!steps_.empty() && steps_.back().due >= parts_.back().end) {
        parts_.push_back({node_count, node_count});
    }
}

TimelineValue StepPlan::run(const SubmitSync& sync, const SubmitPart& submit, const CallStep& call) const {
    SubmitSync first = sync;
    first.shared_signals.clear();
    SubmitSync last{.shared_signals = sync.shared_signals};
    const SubmitSync none;
    std::vector<TimelineValue> values{submit(0, first)};
    auto step = steps_.begin();
    for (std::size_t part = 1; part < parts_.size(); ++part) {
        for (; step != steps_.end() && step->due <= parts_[part].begin; ++step) {
            const auto later = std::ranges::upper_bound(parts_.begin() + 1, parts_.begin() + std::ssize(values),
                                                        step->ready, {}, &NodeRange::end);
            if (const TimelineValue own = call(step->node, *(values.begin() + (later - parts_.begin() - 1)));
                own != 0) {
                last.gpu_waits.push_back(own);
            }
        }
        values.push_back(submit(part, part + 1 == parts_.size() ? last : none));
    }
    return values.back();
}

}  // namespace ingot
