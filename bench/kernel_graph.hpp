#pragma once

/// A CUDA graph of kernels as an expert builds one: node by node, with branches and programmatic edges.

#include "bench/cuda.hpp"

#include <vector>

namespace ingot::bench {

/// Starts a kernel that is at either end of a programmatic edge.
#define BENCH_FOLLOW_CHAIN R"(asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");)"

class KernelGraph {
public:
    struct Launch {
        CUfunction kernel = nullptr;
        Groups groups;
        GroupSize size;
    };
    enum class Edge { none, ordinary, programmatic };

    explicit KernelGraph(const Cuda& cuda);

    /// The edge is from the node that was added last. Nodes are numbered from 0, in order.
    template <class... Arguments>
    void add(const Launch& launch, Edge edge, Arguments... arguments) {
        std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
        add_node(parameters_of(launch, pointers.data()), edge);
    }
    /// For a kernel to pass to `cudaGraphSetConditional`. It needs CUDA 12.4.
    CUgraphConditionalHandle create_condition();
    /// Adds a WHILE node after the last node. Its body is the one kernel.
    template <class... Arguments>
    void add_while(CUgraphConditionalHandle condition, const Launch& launch, Arguments... arguments) {
        std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
        add_while_node(condition, parameters_of(launch, pointers.data()));
    }
    void instantiate();

    // After `instantiate`

    template <class... Arguments>
    void update(std::size_t node, const Launch& launch, Arguments... arguments) {
        std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
        const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(launch, pointers.data());
        BENCH_CUDA(cuGraphExecKernelNodeSetParams, executable_.get(), nodes_.at(node), &parameters);
    }
    void launch() const { BENCH_CUDA(cuGraphLaunch, executable_.get(), cuda_.stream()); }

private:
    static CUDA_KERNEL_NODE_PARAMS parameters_of(const Launch& launch, void** arguments) {
        const auto [x, y, z] = launch.groups;
        return {launch.kernel, x, y, z, launch.size.x, launch.size.y, 1, 0, arguments};
    }
    void add_node(const CUDA_KERNEL_NODE_PARAMS& parameters, Edge edge);
    void add_while_node(CUgraphConditionalHandle condition, const CUDA_KERNEL_NODE_PARAMS& body);

    const Cuda& cuda_;
    Unique<CUgraph, &CudaApi::cuGraphDestroy> graph_;
    Unique<CUgraphExec, &CudaApi::cuGraphExecDestroy> executable_;
    std::vector<CUgraphNode> nodes_;
    /// The two ends of each programmatic edge.
    std::vector<CUgraphNode> from_;
    std::vector<CUgraphNode> to_;
};

}  // namespace ingot::bench
