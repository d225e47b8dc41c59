#include "bench/kernel_graph.hpp"

namespace ingot::bench {

KernelGraph::KernelGraph(const Cuda& cuda) : cuda_(cuda) { BENCH_CUDA(cuGraphCreate, graph_.out(), 0); }

void KernelGraph::add_node(const CUDA_KERNEL_NODE_PARAMS& parameters, Edge edge) {
    CUgraphNode node = nullptr;
    const bool is_ordinary = edge == Edge::ordinary && !nodes_.empty();
    BENCH_CUDA(cuGraphAddKernelNode, &node, graph_.get(), is_ordinary ? &nodes_.back() : nullptr, is_ordinary ? 1 : 0,
               &parameters);
    if (edge == Edge::programmatic && !nodes_.empty()) {
        from_.push_back(nodes_.back());
        to_.push_back(node);
    }
    nodes_.push_back(node);
}

CUgraphConditionalHandle KernelGraph::create_condition() {
    const auto create =
        cuda_api().library.get<decltype(cuGraphConditionalHandleCreate)>("cuGraphConditionalHandleCreate");
    CUgraphConditionalHandle condition = 0;
    check(create(&condition, graph_.get(), cuda_.context(), 0, 0), "cuGraphConditionalHandleCreate");
    return condition;
}

void KernelGraph::add_while_node(CUgraphConditionalHandle condition, const CUDA_KERNEL_NODE_PARAMS& body) {
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access): the driver's struct has a union.
    CUDA_CONDITIONAL_NODE_PARAMS& loop = parameters.conditional;
    loop = {.handle = condition, .type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = cuda_.context()};
    const auto add = cuda_api().library.get<decltype(cuGraphAddNode_v2)>("cuGraphAddNode_v2");
    CUgraphNode node = nullptr;
    check(add(&node, graph_.get(), &nodes_.back(), nullptr, 1, &parameters), "cuGraphAddNode");
    nodes_.push_back(node);
    BENCH_CUDA(cuGraphAddKernelNode, &node, *loop.phGraph_out, nullptr, 0, &body);
}

void KernelGraph::instantiate() {
    if (!from_.empty()) {
        const std::vector<CUgraphEdgeData> edges(from_.size(), {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                                                .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC});
        // Older drivers lack it, and can run the other rows.
        const auto add_edges =
            cuda_api()
                .library
                .get<CUresult(CUgraph, const CUgraphNode*, const CUgraphNode*, const CUgraphEdgeData*, std::size_t)>(
                    "cuGraphAddDependencies_v2");
        check(add_edges(graph_.get(), from_.data(), to_.data(), edges.data(), edges.size()), "cuGraphAddDependencies");
    }
    BENCH_CUDA(cuGraphInstantiateWithFlags, executable_.out(), graph_.get(), 0);
}

}  // namespace ingot::bench
