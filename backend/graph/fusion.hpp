#pragma once

/// The pass that decides which nodes of a logical graph run as one kernel, which transients then stay in registers, and
/// which zero fills are needless. It leaves the graph as it is, and says what to resolve in place of each node.
///
/// Its kernels are compiled in the background, and all come into use together. Every proof depends on the nodes' values
/// and resources, so it is made again whenever one of its nodes is resolved. One thread at a time, with no lock held
/// unless a `Resolution` is given.

#include "backend/graph/aliasing.hpp"
#include "backend/graph/fused_run.hpp"

namespace ingot {

/// How a graph's nodes run at one time.
struct FusedNodes {
    /// The nodes of each fused kernel, in order. The last of them launches it.
    std::vector<std::vector<std::uint32_t>> kernels;
    /// For each node, whether it has no operation of its own.
    std::vector<bool> is_idle;
    std::size_t fused_count = 0;
};

/// Is thrown if a proof that the plan rests on no longer holds.
struct FusionUndone : std::exception {};

class Fusion {
public:
    Fusion(const Resources& resources, FusedKernels& kernels, bool is_on)
        : resources_(resources), kernels_(kernels), is_on_(is_on) {}

    /// Plans for the graph as it is now. The zero fills go at once, and the kernels too if they are compiled already.
    void plan(const LogicalGraph& graph);
    /// Lets later plans try again what has failed.
    void forget_failures() { refused_.clear(); }
    /// Keeps later plans from starting a kernel at the first node of this one's.
    void refuse(std::uint32_t node, const std::string& reason);

    /// Whether kernels that are not in use have all been finished, well or not.
    bool is_ready();
    void wait() const;
    /// Once it is ready, it puts the kernels in use, or plans again without those that have failed.
    void start(const LogicalGraph& graph);

    const std::shared_ptr<const FusedNodes>& nodes() const { return nodes_; }
    /// The node that launches this one.
    std::uint32_t launcher_of(std::uint32_t node) const;
    /// The nodes that this one launches, which is none unless it launches a fused kernel.
    std::span<const std::uint32_t> parts_of(std::uint32_t node) const;
    /// Proves what the plan assumes of a node, and gives the fused dispatch if the node launches one.
    std::optional<DispatchData> confirm(const LogicalGraph& graph, std::uint32_t node, Resolution& resolution);
    /// Whether no proof rests on the node's values.
    bool ignores_values(std::uint32_t node) const {
        return parts_of(node).empty() && !nodes()->is_idle[node] && !overwritten_.contains(node);
    }

    /// What sharing memory must allow for, whether the kernels are in use yet or not.
    std::vector<TransientUse> transient_uses(const LogicalGraph& graph) const;
    /// Whether the transients that each kernel has in memory are apart.
    bool suits(const LogicalGraph& graph, const Aliasing& aliasing) const;
    bool is_in_registers(std::uint32_t transient) const { return is_started_ && !runs_.empty() && is_kept_[transient]; }

    /// Empty if the two nodes are in one kernel that is in use.
    std::string why_not_fused(const LogicalGraph& graph, std::uint32_t first, std::uint32_t second) const;

private:
    static constexpr std::uint32_t no_run = UINT32_MAX;

    struct Run {
        std::vector<std::uint32_t> nodes;
        /// The transients that it keeps in registers, in rising order, and those of them that other runs use too.
        std::vector<std::uint32_t> kept{};
        std::vector<std::uint32_t> shared{};
        std::shared_ptr<const FusedKernel> kernel{};
    };
    class Planner;

    Result<NodeTouches> touches_of(const LogicalGraph& graph, std::uint32_t node) const;
    /// Says why not, if the node cannot be in any kernel.
    Result<NodeTouches> candidate(const LogicalGraph& graph, std::uint32_t node) const;
    /// The key, if the run's proofs hold.
    std::optional<FusedKey> prove(const Run& run, const FusedRun& parts) const;
    void confirm_fills(const LogicalGraph& graph, const NodeTouches& writer) const;
    void publish(const LogicalGraph& graph);
    std::uint32_t run_of(std::uint32_t node) const { return runs_.empty() ? no_run : run_of_[node]; }

    const Resources& resources_;
    FusedKernels& kernels_;
    const bool is_on_;

    std::vector<Run> runs_;
    std::vector<std::uint32_t> run_of_;
    std::vector<bool> is_kept_;
    /// The transients that have no zero fill, by the node that overwrites them.
    std::multimap<std::uint32_t, std::uint32_t> overwritten_;
    /// How many of the runs are known to have their kernels finished.
    std::size_t finished_ = 0;
    bool is_started_ = false;
    /// Set once a patch has needed other guards, so that the next one does not.
    bool is_cautious_ = false;
    std::map<std::uint32_t, std::string> refused_;
    std::shared_ptr<const FusedNodes> nodes_ = std::make_shared<FusedNodes>();
};

}  // namespace ingot
