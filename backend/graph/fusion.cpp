#include "backend/graph/fusion.hpp"

#include <algorithm>

namespace ingot {
namespace {

bool has_zero_fill(const LogicalGraph& graph, std::uint32_t transient) {
    const std::uint32_t first = graph.transients[transient].first_node;
    return first < graph.nodes.size() && graph.nodes[first].is_zero_fill() &&
           graph.view_of(std::get<command::Fill>(graph.nodes[first].work).buffer)->transient == transient;
}

}  // namespace

/// Makes each run as long as it can, from the first node on.
class Fusion::Planner {
public:
    Planner(Fusion& fusion, const LogicalGraph& graph) : fusion_(fusion), graph_(graph), users_(users_of(graph)) {}

    void run() {
        find_overwritten();
        for (std::uint32_t node = 0; node < graph_.nodes.size(); ++node) {
            if (graph_.nodes[node].is_zero_fill()) {
                continue;
            }
            const Result<NodeTouches> touches = fusion_.candidate(graph_, node);
            if (!touches) {
                close(false);
                continue;
            }
            for (bool keeps_last = true; open_.add(touches.value()); keeps_last = false) {
                close(keeps_last);
            }
        }
        close(false);
        choose_kept();
    }

private:
    using Keeping = FusedRun::Keeping;

    struct Tally {
        std::size_t users = 0;
        std::size_t runs = 0;
        Keeping keeping = Keeping::always;
    };

    void find_overwritten() {
        for (std::uint32_t transient = 0; transient < users_.size(); ++transient) {
            if (users_[transient].empty() || !has_zero_fill(graph_, transient) ||
                graph_.nodes[users_[transient].front()].condition != no_condition) {
                continue;
            }
            const Result<NodeTouches> writer = fusion_.touches_of(graph_, users_[transient].front());
            if (writer && overwrites_transient(writer.value(), transient, graph_.transients[transient].size)) {
                fusion_.overwritten_.emplace(writer->node, transient);
            }
        }
    }

    /// Ends the open run. Nodes that share no memory gain little from one kernel, so it is cut between those. The last
    /// stretch can stay open, since the next node may go with it.
    void close(bool keeps_last) {
        const std::vector<NodeTouches> parts(open_.parts().begin(), open_.parts().end());
        const std::vector<std::size_t> cuts = open_.cuts();
        for (std::size_t i = 0; i < cuts.size(); ++i) {
            const bool is_last = i + 1 == cuts.size();
            const auto stretch = std::span(parts).subspan(cuts[i], (is_last ? parts.size() : cuts[i + 1]) - cuts[i]);
            open_.clear();
            const bool holds =
                std::ranges::none_of(stretch, [&](const auto& part) { return open_.add(part).has_value(); });
            if (is_last && i != 0 && keeps_last && holds) {
                return;
            }
            if (stretch.size() > 1 && holds && !fusion_.refused_.contains(stretch[0].node)) {
                add_run();
            }
        }
        open_.clear();
    }

    void add_run() {
        Run& run = fusion_.runs_.emplace_back();
        std::ranges::transform(open_.parts(), std::back_inserter(run.nodes), &NodeTouches::node);
        for (const auto& [transient, keeping] : open_.transients()) {
            Tally& tally = tallies_[transient];
            const NodeOrder::Nodes& users = users_[transient];
            tally.users += static_cast<std::size_t>(std::ranges::upper_bound(users, run.nodes.back()) -
                                                    std::ranges::lower_bound(users, run.nodes.front()));
            ++tally.runs;
            tally.keeping = std::min(tally.keeping, keeping);
            run.kept.push_back(transient);
        }
    }

    void choose_kept() {
        fusion_.is_kept_.assign(users_.size(), false);
        for (const auto& [transient, tally] : tallies_) {
            fusion_.is_kept_[transient] = graph_.transients[transient].role == LogicalTransient::Role::ordinary &&
                                          tally.users == users_[transient].size() &&
                                          tally.keeping >= (tally.runs == 1 ? Keeping::if_alone : Keeping::always);
        }
        for (Run& run : fusion_.runs_) {
            std::erase_if(run.kept, [&](std::uint32_t transient) { return !fusion_.is_kept_[transient]; });
            std::ranges::copy_if(run.kept, std::back_inserter(run.shared),
                                 [&](std::uint32_t transient) { return tallies_[transient].runs > 1; });
        }
    }

    Fusion& fusion_;
    const LogicalGraph& graph_;
    std::vector<NodeOrder::Nodes> users_;
    FusedRun open_{graph_};
    std::map<std::uint32_t, Tally> tallies_;
};

Result<NodeTouches> Fusion::touches_of(const LogicalGraph& graph, std::uint32_t node) const {
    const ReadLock lock = resources_.read();
    Work unused;
    Resolution resolution(resources_, lock, unused);
    return NodeTouches::of(graph, node, resolution);
}

Result<NodeTouches> Fusion::candidate(const LogicalGraph& graph, std::uint32_t node) const {
    if (const auto* dispatch = std::get_if<DispatchData>(&graph.nodes[node].work)) {
        const ReadLock lock = resources_.read();
        const std::string_view obstacle =
            resources_.contains(lock, dispatch->pipeline) ? obstacle_in(resources_.get(lock, dispatch->pipeline)) : "";
        if (!obstacle.empty()) {
            return Error{ErrorCode::unsupported, fmt::format("its shader {}", obstacle)};
        }
    }
    return touches_of(graph, node);
}

std::optional<FusedKey> Fusion::prove(const Run& run, const FusedRun& parts) const {
    if (parts.parts().size() != run.nodes.size()) {
        return std::nullopt;
    }
    auto keepings = run.kept.empty() ? std::map<std::uint32_t, FusedRun::Keeping>() : parts.transients();
    const auto can_be_kept = [&](std::uint32_t transient) {
        return keepings[transient] >= (std::ranges::binary_search(run.shared, transient) ? FusedRun::Keeping::always
                                                                                         : FusedRun::Keeping::if_alone);
    };
    return std::ranges::all_of(run.kept, can_be_kept) ? std::optional(parts.key(run.kept, is_cautious_)) : std::nullopt;
}

void Fusion::plan(const LogicalGraph& graph) {
    const std::vector<Run> old = std::exchange(runs_, {});  // Its kernels may be asked for again.
    overwritten_.clear();
    finished_ = 0;
    is_started_ = false;
    if (is_on_) {
        Planner(*this, graph).run();
    }
    run_of_.assign(runs_.empty() ? 0 : graph.nodes.size(), no_run);
    FusedRun parts(graph);
    for (std::uint32_t number = 0; number < runs_.size(); ++number) {
        parts.clear();
        for (const std::uint32_t node : runs_[number].nodes) {
            run_of_[node] = number;
            if (const Result<NodeTouches> touches = candidate(graph, node)) {
                parts.add(touches.value());
            }
        }
        const std::optional<FusedKey> key = prove(runs_[number], parts);
        if (!key) {  // Another thread has changed a resource meanwhile.
            runs_.clear();
            break;
        }
        runs_[number].kernel = kernels_.request(*key);
    }
    publish(graph);
    if (is_ready()) {
        start(graph);
    }
}

void Fusion::refuse(std::uint32_t node, const std::string& reason) {
    refused_[runs_[run_of_[node]].nodes.front()] = reason;
}

bool Fusion::is_ready() {
    while (finished_ < runs_.size() && runs_[finished_].kernel->is_finished()) {
        ++finished_;
    }
    return !is_started_ && !runs_.empty() && finished_ == runs_.size();
}

void Fusion::wait() const {
    for (const Run& run : runs_) {
        kernels_.wait_for(*run.kernel);
    }
}

void Fusion::start(const LogicalGraph& graph) {
    is_started_ = true;
    for (const Run& run : runs_) {
        if (const Result<PipelineHandle>& pipeline = run.kernel->pipeline(); !pipeline) {
            refuse(run.nodes.front(), pipeline.error().message);
            is_started_ = false;
        }
    }
    is_started_ ? publish(graph) : plan(graph);
}

void Fusion::publish(const LogicalGraph& graph) {
    FusedNodes nodes{.is_idle = std::vector<bool>(graph.nodes.size())};
    for (const auto& [writer, transient] : overwritten_) {
        nodes.is_idle[graph.transients[transient].first_node] = true;
    }
    for (const Run& run : is_started_ ? std::span(runs_) : std::span<Run>()) {
        nodes.kernels.push_back(run.nodes);
        nodes.fused_count += run.nodes.size();
        for (const std::uint32_t node : run.nodes) {
            nodes.is_idle[node] = node != run.nodes.back();
        }
        for (const std::uint32_t transient : run.kept) {
            if (has_zero_fill(graph, transient)) {
                nodes.is_idle[graph.transients[transient].first_node] = true;
            }
        }
    }
    nodes_ = std::make_shared<const FusedNodes>(std::move(nodes));
}

std::uint32_t Fusion::launcher_of(std::uint32_t node) const {
    return is_started_ && run_of(node) != no_run ? runs_[run_of(node)].nodes.back() : node;
}

std::span<const std::uint32_t> Fusion::parts_of(std::uint32_t node) const {
    return is_started_ && run_of(node) != no_run && launcher_of(node) == node ? runs_[run_of(node)].nodes
                                                                              : std::span<const std::uint32_t>();
}

void Fusion::confirm_fills(const LogicalGraph& graph, const NodeTouches& writer) const {
    for (auto [each, end] = overwritten_.equal_range(writer.node); each != end; ++each) {
        const std::uint32_t transient = each->second;
        if (!is_in_registers(transient) && !overwrites_transient(writer, transient, graph.transients[transient].size)) {
            throw FusionUndone();
        }
    }
}

std::optional<DispatchData> Fusion::confirm(const LogicalGraph& graph, std::uint32_t node, Resolution& resolution) {
    const auto confirmed = [&](std::uint32_t each) {
        Result<NodeTouches> touches = NodeTouches::of(graph, each, resolution);
        if (!touches) {
            throw FusionUndone();
        }
        confirm_fills(graph, touches.value());
        return std::move(touches).value();
    };
    if (parts_of(node).empty()) {
        if (overwritten_.contains(node)) {
            confirmed(node);
        }
        return std::nullopt;
    }
    const Run& run = runs_[run_of(node)];
    FusedRun parts(graph);
    for (const std::uint32_t each : run.nodes) {
        parts.add(confirmed(each));
    }
    const std::optional<FusedKey> key = prove(run, parts);
    if (key != run.kernel->key) {
        is_cautious_ =
            is_cautious_ || (key && std::ranges::equal(key->parts, run.kernel->key.parts, {}, &FusedKey::Part::pipeline,
                                                       &FusedKey::Part::pipeline));
        throw FusionUndone();
    }
    const PipelineHandle kernel = run.kernel->pipeline().value();
    return parts.dispatch(run.kernel->key, kernel, *resolution.pipeline(kernel).reflection);
}

std::vector<TransientUse> Fusion::transient_uses(const LogicalGraph& graph) const {
    std::vector<TransientUse> uses(graph.transients.size());
    for (const Run& run : runs_) {
        for (const std::uint32_t node : run.nodes) {
            for (const std::uint32_t transient : graph.transients_of(graph.nodes[node])) {
                const bool is_kept = is_kept_[transient];
                uses[transient] = {is_kept ? 0 : run.nodes.back(), is_kept};
            }
        }
    }
    return uses;
}

bool Fusion::suits(const LogicalGraph& graph, const Aliasing& aliasing) const {
    for (const Run& run : runs_) {
        std::map<std::size_t, std::uint32_t> owners;
        for (const std::uint32_t node : run.nodes) {
            for (const std::uint32_t transient : graph.transients_of(graph.nodes[node])) {
                if (!is_kept_[transient] &&
                    owners.emplace(aliasing.pieces[transient], transient).first->second != transient) {
                    return false;
                }
            }
        }
    }
    return true;
}

std::string Fusion::why_not_fused(const LogicalGraph& graph, std::uint32_t first, std::uint32_t second) const {
    const NodeNames& names = *graph.names;
    if (!is_on_) {
        return "the scheme's options turn fusion off";
    }
    if (run_of(first) != no_run && run_of(first) == run_of(second)) {
        return is_started_ ? "" : "the scheme's fused kernels are still being compiled";
    }
    // The first node's own neighbours come into it only if nothing else is in the way.
    for (const std::uint32_t start : {first, run_of(first) != no_run ? runs_[run_of(first)].nodes.front() : first}) {
        FusedRun parts(graph);
        for (std::uint32_t node = start; node <= second; ++node) {
            if (graph.nodes[node].is_zero_fill()) {
                continue;
            }
            const Result<NodeTouches> touches = candidate(graph, node);
            if (!touches) {
                return fmt::format("{} cannot be fused: {}", names.describe(node), touches.error().message);
            }
            if (const auto obstacle = parts.add(touches.value())) {
                return fmt::format("{} and {} cannot be in one kernel: {}", names.describe(obstacle->other),
                                   names.describe(node), obstacle->text);
            }
        }
        if (start == first && parts.cuts().size() > 1) {
            return "neither needs anything of the other, so they can run at the same time as they are";
        }
    }
    if (const auto refusal = refused_.upper_bound(first);
        refusal != refused_.begin() && first - std::prev(refusal)->first < FusedRun::most_parts) {
        return "their kernel could not be made: " + std::prev(refusal)->second;
    }
    return "they could not be fused when the scheme was last planned; wait_for_fusion plans it again";
}

}  // namespace ingot
