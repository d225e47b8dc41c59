#pragma once

/// A logical graph as a driver's graph, which is replayed on one context.
///
/// Its passes run in this order: fuse; order and alias, which give the transients their memory; resolve; and record.
/// After that it resolves only the nodes that were replaced, or whose resources have changed. It patches the driver's
/// graph if those nodes keep their shape and the recorded order still suits them, and records again if not. One thread
/// at a time, with no lock held.

#include "backend/graph/fusion.hpp"
#include "backend/graph/graph_parts.hpp"
#include "backend/graph/node_accesses.hpp"
#include "backend/graph/node_inputs.hpp"
#include "backend/graph/resolved_graph.hpp"
#include "backend/graph/transient_memory.hpp"

namespace ingot {

/// The parts of a device that a graph works with.
struct GraphServices {
    driver::Device& native;
    const Scheduler& scheduler;
    DeviceMemory& memory;
    Submitter& submitter;
    Resources& resources;
    Buffers& buffers;
    Pipelines& pipelines;
    CountKernels& count_kernels;
    FusedKernels& fused_kernels;
};

/// A copy of a range, of which only the first elements matter. The GPU has their number in a `uint`.
struct PrefixCopy {
    command::Copy range;
    BufferHandle length;
    std::uint64_t length_offset = 0;
    std::uint64_t element_size = 0;
};

/// What one replay does besides the graph.
struct ReplayOptions {
    ContextHandle context;
    const SubmitSync& sync;
    /// These two run after the graph, in this order. They can name its transients.
    const CommandList& after;
    std::span<const PrefixCopy> prefixes;
    /// If the graph is timed, this gets each node's start and end, in 64 bits each.
    BufferHandle timestamps;
    std::string_view label;
};

class RetainedGraph {
public:
    enum class Change { none, patched, recorded };

    RetainedGraph(const GraphServices& services, TransientMemory& transients, bool timed, bool fuses)
        : services_(services),
          transients_(transients),
          is_timed_(timed),
          fusion_(services.resources, services.fused_kernels, fuses) {}
    RetainedGraph(const RetainedGraph&) = delete;
    RetainedGraph(RetainedGraph&&) = delete;
    RetainedGraph& operator=(const RetainedGraph&) = delete;
    RetainedGraph& operator=(RetainedGraph&&) = delete;
    ~RetainedGraph();

    void assign(LogicalGraph graph);
    /// False, with nothing changed, if the new node uses other transients than the old one.
    bool replace(std::uint32_t index, LogicalNode node);
    /// Changes one value of a dispatch without resolving the node again. False, with nothing changed, if more than the
    /// launch's own arguments may depend on the value, or if the parameter may not take it.
    bool set_value(std::uint32_t index, std::string_view name, const Value& value);
    const LogicalGraph& logical() const { return logical_; }

    /// Checks the nodes against the resources as they are now, and throws the first error.
    void resolve();
    /// Puts the fused kernels in use if they are ready, from the next `resolve` on.
    void poll_fusion();
    /// Plans the fusion again, and waits until it is in use.
    void wait_for_fusion();
    const Fusion& fusion() const { return fusion_; }

    /// After `resolve`.
    GraphEdges edges() const { return accesses_.order().edges(); }
    /// After `resolve`. None if a resource has changed since then.
    std::optional<TimelineValue> replay(const ReplayOptions& options);

    /// What it took to bring the driver's graph up to date.
    struct Effort {
        /// The most that the user's changes needed.
        Change change = Change::none;
        /// How often those took memory, for transients or arguments.
        std::uint64_t allocations = 0;
        /// Whether the graph was recorded again only because other nodes are fused.
        bool has_switched = false;
    };
    /// Since the last call.
    Effort take_effort() { return std::exchange(effort_, {}); }

private:
    struct Recorded {
        std::vector<Held> referents;
        /// Null if the driver has no graphs, or if there are parts.
        std::unique_ptr<driver::Graph> graph{};
        std::unique_ptr<GraphParts> parts{};
    };
    /// Is given a node's resolution under the resources' lock.
    using Note = std::function<void(const Resolution&)>;

    /// Says whether all nodes are resolved and current.
    bool note_changes(const ResourceLock& lock);
    bool note_changes();
    void alias();
    /// `change` plans the fusion again, or puts its kernels in use.
    void change_fusion(const std::function<void()>& change);
    /// Does what resolving the node needs, and cannot do under the lock.
    void prepare(LogicalNode& node);
    /// Leaves the result in `node_`.
    void resolve_node(std::uint32_t index, const Note& note);
    void resolve_all();
    void resolve_stale();
    /// Whether `node_` may reach any memory, and so any transient whose handle an earlier node has stored.
    bool spoils_aliasing();
    void alias_again(bool may_share_memory);
    void plan_steps();

    /// False if a resource has changed.
    bool update_driver();
    void record();
    /// An error from a native node's callback names that node.
    void create_graph(Recorded& recorded);
    driver::GraphDesc desc() const;
    void add_graph(std::size_t part, std::string_view label, Work& work);
    void add_epilogue(const ResourceLock& lock, const ReplayOptions& options, Resolution& resolution);
    /// A graph with no host steps is one part.
    TimelineValue submit_part(const ReplayOptions& options, std::size_t part, const SubmitSync& sync);
    TimelineValue call_step(std::uint32_t node, TimelineValue after) const;

    const GraphServices services_;
    TransientMemory& transients_;
    const bool is_timed_;

    LogicalGraph logical_;
    Fusion fusion_;
    bool is_planned_ = false;
    /// It outlasts a switch of fusion if it can, so that the transients which stay in memory do not move.
    std::optional<Aliasing> aliasing_;
    /// The transients' buffers. It is null, or has been cleared, if they must be given memory again.
    std::shared_ptr<const TransientMemory::Owned> late_;
    bool may_share_memory_ = true;
    bool shares_memory_ = false;

    bool is_all_stale_ = true;
    std::set<std::uint32_t> stale_;
    /// How many of the resources' changes it has heard of.
    std::uint64_t known_changes_ = 0;
    ResolvedNode node_;
    std::unique_ptr<ResolvedGraph> resolved_;
    /// How the nodes were fused when they were resolved.
    std::shared_ptr<const FusedNodes> resolved_fusion_;
    NodeInputs inputs_;
    NodeAccesses accesses_;
    /// Whether any node that it has had read the slot table.
    Footprint::Slots slots_ = Footprint::Slots::unused;

    /// The order that the driver's graph has, or is to have.
    NodeOrder order_;
    std::vector<std::vector<std::uint32_t>> dependencies_;
    /// The host steps, how they divide the graph, and what each part touches.
    std::vector<std::uint32_t> steps_;
    StepPlan plan_;
    std::vector<Footprint> part_footprints_;
    /// Null if it must be recorded.
    std::shared_ptr<Recorded> recorded_;
    /// Set while it must be recorded only because other nodes are fused. The native nodes' recordings are kept.
    std::shared_ptr<Recorded> outdated_;

    /// Whether a node or a resource has changed since the last replay.
    bool is_edited_ = false;
    Effort effort_;
};

}  // namespace ingot
