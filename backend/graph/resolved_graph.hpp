#pragma once

#include "backend/graph/node_names.hpp"
#include "backend/graph/node_order.hpp"
#include "backend/resolve/count_kernels.hpp"
#include "backend/resolve/reports.hpp"

namespace ingot {

/// What resolving one node gives, but for its accesses.
struct ResolvedNode {
    Work work;
    std::vector<Report> reports;
    /// Differs if any of the memory that the operations point to does, even where the pointers are equal.
    std::uint64_t memory_hash = 0;
};

/// A graph's driver operations, with their arguments and the graph's own memory. Each node has its own stretch of them,
/// so that one can be replaced in place. A node that fusion has made idle has no operation.
class ResolvedGraph {
public:
    /// No node gets less room than it has in `previous`, so that a node which changes back and forth fits both ways.
    ResolvedGraph(std::shared_ptr<const NodeNames> names, bool timed, const ResolvedGraph* previous);

    // Building: `add` for each node, `set_conditionals`, `place`, and `arrange`

    void add(ResolvedNode& node);
    /// These count nodes.
    void set_conditionals(std::vector<driver::Conditional> nodes) { conditional_nodes_ = std::move(nodes); }
    std::uint64_t memory_size() const;
    void place(std::shared_ptr<Allocation> memory);
    /// Puts in the joins, and the timestamps on either side of each node. It can be called again.
    void arrange(std::vector<std::uint32_t> joins);

    // Changing

    /// Whether the nodes have the same kinds of operation and the same conditionals as those of `other`, and the
    /// native ones are the same.
    bool has_shape_of(const ResolvedGraph& other) const;
    /// Whether it has as many nodes as `other`, and the same native ones.
    bool has_natives_of(const ResolvedGraph& other) const;
    /// Takes the place of a graph of the same shape, with its joins and what it has yet to pass on.
    void succeed(ResolvedGraph& old);
    /// False, with nothing changed, if the new node has another shape or does not fit.
    bool replace(std::uint32_t index, ResolvedNode& node);
    bool is_one_launch(std::uint32_t index) const;
    /// For a node that is one launch. The values come from `words`, and go to the launch's own arguments.
    void replace_values(std::uint32_t index, std::span<const ArgumentLayout::Value> values,
                        std::span<const std::byte> words);

    // Running

    /// The edges must be those whose joins it was arranged with.
    std::vector<std::vector<std::uint32_t>> dependencies(GraphEdges edges) const;
    std::span<const driver::Operation> operations() const { return operations_; }
    std::span<const std::byte> arguments() const { return arguments_; }
    std::span<const driver::Conditional> conditionals() const { return conditionals_; }
    /// The position of a node's first operation or timestamp. It also takes the number of nodes.
    std::uint32_t start_of(std::uint32_t node) const;
    /// The stretches of nodes that a condition, once it is decided, can skip.
    std::span<const driver::Conditional> conditional_nodes() const { return conditional_nodes_; }
    /// The operation must not be a join or a timestamp.
    std::uint32_t node_of(std::uint32_t operation) const;
    const std::shared_ptr<Allocation>& memory() const { return memory_; }
    /// The pipelines and callbacks that the operations refer to.
    std::vector<Held> referents() const;

    /// The operations that the driver's graph does not have yet.
    std::span<const std::uint32_t> changed() const { return changed_; }
    void note_driver_is_current();
    bool has_uploads() const { return !uploads_.empty(); }
    void note_submitted();
    void note_failed_submission() { are_reports_clear_ = false; }
    /// Whether one kernel moves the reports to the host and clears them, which is faster than a copy and a fill.
    bool takes_reports() const;

    /// These add what must come before and after each replay. `timestamps` is for a timed graph.
    void add_prologue(Work& work) const;
    void add_epilogue(Work& work, const CountKernels& kernels, const ReportReader& reader,
                      const BufferSpan* timestamps);
    std::uint64_t timestamp_bytes() const { return is_timed_ ? 16 * nodes_.size() : 0; }

private:
    /// Where a node's stretches start. They end where the next node's start.
    struct Starts {
        std::uint64_t arguments = 0;
        BySection<std::uint64_t> sections{};
        std::size_t reports = 0;
    };
    struct Node {
        std::uint32_t first_operation = 0;
        std::uint32_t operation_count = 0;
        std::uint64_t memory_hash = 0;
        Held referents;
    };

    std::span<const driver::Operation> operations_of(const Node& node) const {
        return operations().subspan(node.first_operation, node.operation_count);
    }
    std::span<const std::byte> arguments_of(std::size_t index) const;
    std::uint64_t report_bytes() const { return offsets_[Section::scratch] - offsets_[Section::reports]; }
    std::uint64_t room(std::size_t index, Section section) const;
    bool fits(std::uint32_t index, const ResolvedNode& node) const;
    /// Notes an upload if the bytes differ from those at this offset of the graph's memory.
    void store(std::uint64_t offset, std::span<const std::byte> bytes);
    void replace_reports(std::uint32_t index, std::vector<Report>& reports);

    std::shared_ptr<const NodeNames> names_;
    bool is_timed_;
    const ResolvedGraph* previous_;
    /// All the nodes' work, until `place`.
    std::unique_ptr<Work> joined_ = std::make_unique<Work>();

    std::vector<Node> nodes_;
    std::vector<Starts> starts_{1};
    std::vector<std::uint32_t> joins_;
    std::vector<driver::Conditional> conditional_nodes_;
    std::vector<driver::Conditional> conditionals_;
    std::vector<driver::Operation> operations_;
    std::vector<std::byte> arguments_;
    std::shared_ptr<std::vector<Report>> reports_ = std::make_shared<std::vector<Report>>();
    /// False once a submission shares them.
    bool has_own_reports_ = true;
    /// Whether the last submission leaves the reports' memory as zeros.
    bool are_reports_clear_ = false;
    std::string labels_;

    /// It has the sections in their order, and then the timestamps.
    std::shared_ptr<Allocation> memory_;
    BySection<std::uint64_t> offsets_{};
    /// What the blocks and the payload should hold, and what the prints start as.
    std::vector<std::byte> contents_;
    std::vector<std::byte> print_header_;
    /// Ranges of `contents_`, as their ends by their starts.
    std::map<std::uint64_t, std::uint64_t> uploads_;

    std::vector<std::uint32_t> changed_;
    /// What the driver's graph may still refer to.
    std::vector<Held> outgoing_;
};

}  // namespace ingot
