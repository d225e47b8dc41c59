#pragma once

#include "backend/graph/node_accesses.hpp"
#include "backend/graph/resolved_graph.hpp"
#include "backend/resolve/step_plan.hpp"

namespace ingot {

/// A graph that has host steps, as one driver graph for each of its parts. One thread at a time.
class GraphParts {
public:
    /// `earlier` can be null. Its parts that have the same native nodes as new ones pass their recordings on.
    GraphParts(driver::Device& device, const driver::GraphDesc& whole, const ResolvedGraph& resolved,
               std::span<const NodeRange> nodes, const GraphParts* earlier);

    /// As `driver::Graph::update`.
    bool update(const driver::GraphDesc& whole, std::span<const std::uint32_t> changed);
    /// Null for a part with no operations.
    const driver::Graph* graph(std::size_t part) const { return parts_[part].graph.get(); }

private:
    /// It numbers its operations from 0.
    struct Part {
        NodeRange operation_range;
        NodeRange native_range;
        std::vector<driver::Operation> operations;
        std::vector<std::vector<std::uint32_t>> dependencies;
        std::vector<driver::Conditional> conditionals;
        std::unique_ptr<driver::Graph> graph;

        driver::GraphDesc desc(const driver::GraphDesc& whole) const;
    };

    static Part cut_out(const driver::GraphDesc& whole, NodeRange range, std::uint32_t first_native);

    std::vector<Part> parts_;
};

/// What each part reads and writes, leaving out the steps, whose own work is tracked like any other.
std::vector<Footprint> footprints_of(std::span<const NodeRange> parts, std::span<const std::uint32_t> steps,
                                     const NodeAccesses& accesses);

}  // namespace ingot
