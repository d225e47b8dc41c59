#pragma once

#include "backend/cuda/graph_layout.hpp"
#include "backend/cuda/node_kernels.hpp"

#include <vector>

namespace ingot::cuda {

/// Lets the callback put its work on the stream.
void call_native(const driver::Native& native, CUstream stream);

/// A CUDA graph, built node by node: a capture could be spoiled by another thread's allocation.
class Graph final : public driver::Graph {
public:
    Graph(const Device& device, driver::GraphDesc desc);

    Result<bool> update(const driver::GraphDesc& desc, std::span<const std::uint32_t> changed) override;
    void launch(CUstream stream) const;
    bool is_one_resident_launch() const { return is_brief_; }

private:
    struct Branch {
        CUgraph body = nullptr;
        CUgraphConditionalHandle condition = 0;
    };

    /// Calls `use` with the operation as a `LaunchCall`, memset parameters, copy parameters, or as it is.
    template <class Use>
    void translate(const driver::Operation& operation, std::span<const std::byte> arguments, const Use& use);
    void capture(const driver::Native& native);
    /// Also decides whether the kernels prefetch.
    std::vector<NodeShape> find_shapes(const driver::GraphDesc& desc);
    void build(const driver::GraphDesc& desc, GraphLayout layout);
    /// The graph that the vertex is directly in.
    CUgraph graph_of(std::uint32_t vertex) const;
    void add_branch(const driver::GraphDesc& desc, std::uint32_t branch);
    void add_operation(const driver::GraphDesc& desc, std::uint32_t operation);
    void add_kernel(std::uint32_t vertex, const LaunchCall& call);
    void add_edges();
    void link(LaunchCall& call, const driver::GraphDesc& desc, std::uint32_t operation);
    LaunchCall test_of(const driver::GraphDesc& desc, std::uint32_t branch);
    CUresult update_operation(const driver::GraphDesc& desc, std::uint32_t operation);
    CUresult update_kernel(std::uint32_t vertex, const LaunchCall& call) const;

    const Device& device_;
    NodeKernels kernels_{device_};
    /// What the native operations recorded, by their numbers.
    std::vector<std::shared_ptr<const Unique<CUgraph, &Api::cuGraphDestroy>>> captures_;
    Unique<CUgraph, &Api::cuGraphDestroy> graph_;
    Unique<CUgraphExec, &Api::cuGraphExecDestroy> executable_;
    GraphLayout layout_;
    std::vector<Branch> branches_;
    /// One for each vertex of the layout.
    std::vector<CUgraphNode> nodes_;
    /// For each operation, if the kernels prefetch.
    std::vector<Prefetches> prefetches_;
    bool is_brief_ = false;
};

}  // namespace ingot::cuda
