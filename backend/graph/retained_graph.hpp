#pragma once

/// A logical graph as a driver's graph, which is replayed on one context.
///
/// Its passes run in this order: order and alias, which give the transients their memory; resolve; and record. After
/// that it resolves only the nodes that were replaced, or whose resources have changed. It patches the driver's graph
/// if those nodes keep their shape and the recorded order still suits them, and records again if not. One thread at a
/// time, with no lock held.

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
    std::span<const PrefixCopy> prefixes;
    const CommandList& after;
    /// If the graph is timed, this gets each node's start and end, in 64 bits each.
    BufferHandle timestamps;
    std::string_view label;
};

class RetainedGraph {
public:
    enum class Change { none, patched, recorded };

    RetainedGraph(const GraphServices& services, TransientMemory& transients, bool timed)
        : services_(services), transients_(transients), is_timed_(timed) {}
    RetainedGraph(const RetainedGraph&) = delete;
    RetainedGraph(RetainedGraph&&) = delete;
    RetainedGraph& operator=(const RetainedGraph&) = delete;
    RetainedGraph& operator=(RetainedGraph&&) = delete;
    ~RetainedGraph();

    void assign(LogicalGraph graph);
    /// False, with nothing changed, if the new node uses other transients than the old one.
    bool replace(std::uint32_t index, LogicalNode node);
    const LogicalGraph& logical() const { return logical_; }

    /// Checks the nodes against the resources as they are now, and throws the first error.
    void resolve();
    /// After `resolve`.
    GraphEdges edges() const { return accesses_.order().edges(); }
    /// After `resolve`. None if a resource has changed since then.
    std::optional<TimelineValue> replay(const ReplayOptions& options);

    /// The most that it took to bring the driver's graph up to date since the last call.
    Change take_change() { return std::exchange(change_, Change::none); }
    /// How often it has taken memory for its arguments since the last call.
    std::uint64_t take_allocations() { return std::exchange(allocations_, 0); }

private:
    struct Recorded {
        std::vector<Held> referents;
        /// Null if the driver has no graphs.
        std::unique_ptr<driver::Graph> graph;
    };
    /// Is given a node's resolution under the resources' lock.
    using Note = std::function<void(const Resolution&)>;

    /// Says whether all nodes are resolved and current.
    bool note_changes(const ResourceLock& lock);
    bool note_changes();
    void alias();
    /// Leaves the result in `node_`.
    void resolve_node(std::uint32_t index, const Note& note);
    void resolve_all();
    void resolve_stale();
    /// Whether `node_` may reach any memory, and so any transient whose handle an earlier node has stored.
    bool spoils_aliasing();
    void alias_again(bool may_share_memory);

    /// False if a resource has changed.
    bool update_driver();
    void record();
    /// The driver's graph. An error from a native node's callback names that node.
    std::unique_ptr<driver::Graph> create_graph(std::vector<Held>& referents);
    driver::GraphDesc desc() const { return {resolved_->operations(), dependencies_, resolved_->arguments()}; }
    void add_replay(const ResourceLock& lock, const ReplayOptions& options, Work& work);

    const GraphServices services_;
    TransientMemory& transients_;
    const bool is_timed_;

    LogicalGraph logical_;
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
    NodeInputs inputs_;
    NodeAccesses accesses_;

    /// The order that the driver's graph has, or is to have.
    NodeOrder order_;
    std::vector<std::vector<std::uint32_t>> dependencies_;
    /// Null if it must be recorded.
    std::shared_ptr<Recorded> recorded_;

    Change change_ = Change::none;
    std::uint64_t allocations_ = 0;
};

}  // namespace ingot
