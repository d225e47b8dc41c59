#pragma once

#include "backend/cuda/pipeline.hpp"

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

private:
    /// Calls `use` with the operation as a `LaunchCall`, memset parameters, copy parameters, or as it is.
    template <class Use>
    void translate(const driver::Operation& operation, std::span<const std::byte> arguments, const Use& use);
    void find_chains(const driver::GraphDesc& desc);
    void add_node(const driver::Operation& operation, std::span<const std::byte> arguments);
    void capture(const driver::Native& native);
    void add_edges(const driver::GraphDesc& desc, bool early);
    const Function& own_kernel(std::unique_ptr<Function>& kernel, const char* body);

    const Device& device_;
    std::unique_ptr<Function> idle_;
    std::unique_ptr<Function> stamp_;
    /// What the native operations recorded, by their numbers.
    std::vector<std::shared_ptr<const Unique<CUgraph, &Api::cuGraphDestroy>>> captures_;
    Unique<CUgraph, &Api::cuGraphDestroy> graph_;
    Unique<CUgraphExec, &Api::cuGraphExecDestroy> executable_;
    std::vector<CUgraphNode> nodes_;
    /// Which nodes may start before their one predecessor ends, and which are at either end of such an edge.
    std::vector<bool> starts_early_;
    std::vector<bool> chained_;
};

}  // namespace ingot::cuda
