#include "backend/cuda/graph.hpp"

#include "backend/cuda/image.hpp"
#include "backend/cuda/profiler_range.hpp"
#include "commands/recording.hpp"
#include "support/basics.hpp"
#include "support/narrow_graph.hpp"

namespace ingot::cuda {
namespace {

/// The driver's time to instantiate a graph grows with the square of its width, and no GPU runs more nodes at once.
constexpr std::uint32_t widest_graph = 128;

constexpr const char* stamp_body = R"(
    .reg .u64 place, time;
    ld.param.u64 place, [address];
    mov.u64 time, %globaltimer;
    st.u64 [place], time;)";

CUDA_MEMSET_NODE_PARAMS parameters_of(const driver::Fill& fill) {
    return {.dst = fill.destination.address(),
            .value = fill.pattern,
            .elementSize = 4,
            .width = fill.size / 4,
            .height = 1};
}

CUDA_MEMCPY3D parameters_of(const driver::Copy& copy) {
    return {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
            .srcDevice = copy.source.address(),
            .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
            .dstDevice = copy.destination.address(),
            .WidthInBytes = copy.size,
            .Height = 1,
            .Depth = 1};
}

void refuse_allocations(CUgraph captured) {
    std::size_t count = 0;
    check(api().cuGraphGetNodes(captured, nullptr, &count), "cuGraphGetNodes");
    std::vector<CUgraphNode> nodes(count);
    if (count != 0) {
        check(api().cuGraphGetNodes(captured, nodes.data(), &count), "cuGraphGetNodes");
    }
    for (CUgraphNode node : nodes) {
        CUgraphNodeType type{};
        check(api().cuGraphNodeGetType(node, &type), "cuGraphNodeGetType");
        if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
            fail(ErrorCode::unsupported,
                 "a native node allocates or frees memory on its stream, which CUDA forbids in a part of a graph; "
                 "declare a transient for it instead");
        }
    }
}

}  // namespace

void call_native(const driver::Native& native, CUstream stream) {
    const std::vector<NativeBuffer> buffers = native.native_buffers();
    unwrap((*native.callback)({.cuda_stream = stream, .buffers = buffers}));
}

const Function& Graph::own_kernel(std::unique_ptr<Function>& kernel, const char* body) {
    if (!kernel) {
        const bool follows = device_.has_dependent_launch();
        const std::string ptx = fmt::format(
            ".version 7.8\n.target sm_{}\n.address_size 64\n.visible .entry ingot_node(.param .u64 address) "
            "{{\n{}{}\nret;\n}}\n",
            follows ? 90 : 70, follows ? "griddepcontrol.wait;" : "", body);
        kernel = std::make_unique<Function>(device_, ptx, "ingot_node", std::array<std::uint32_t, 3>{1, 1, 1});
    }
    return *kernel;
}

template <class Use>
void Graph::translate(const driver::Operation& operation, std::span<const std::byte> arguments, const Use& use) {
    const auto launch = [&](const auto& each) {
        const ProfilerRange range(each.kernel.label);
        use(LaunchCall(each, arguments));
    };
    // An empty dispatch becomes a kernel that only waits: a disabled node would break a chain of dependent launches.
    std::visit(Overloaded{[&](const driver::Launch& each) {
                              is_empty(each.groups) ? use(LaunchCall(own_kernel(idle_, ""), 0)) : launch(each);
                          },
                          [&](const driver::IndirectLaunch& each) { launch(each); },
                          [&](const driver::BatchLaunch& each) { launch(each); },
                          [&](const driver::Timestamp& stamp) {
                              use(LaunchCall(own_kernel(stamp_, stamp_body), stamp.destination.address()));
                          },
                          [&](const driver::Fill& fill) { use(parameters_of(fill)); },
                          [&](const driver::Copy& copy) { use(parameters_of(copy)); },
                          [&](const driver::ImageCopy& copy) { use(cuda::parameters_of(copy)); },
                          [&](const auto& other) { use(other); }},
               operation);
}

Graph::Graph(const Device& device, driver::GraphDesc desc)
    : device_(device), graph_(device.context()), executable_(device.context()) {
    Predecessors narrow;
    if (widest_level(desc.dependencies) > widest_graph) {
        narrow = narrowed(desc.dependencies, widest_graph);
        desc.dependencies = narrow;
    }
    if (desc.earlier != nullptr) {
        captures_ = static_cast<const Graph*>(desc.earlier)->captures_;
    }
    const Current current(device.context());
    check(api().cuGraphCreate(graph_.out(), 0), "cuGraphCreate");
    find_chains(desc);
    for (const driver::Operation& operation : desc.operations) {
        add_node(operation, desc.arguments);
    }
    add_edges(desc, false);
    add_edges(desc, true);
    check(api().cuGraphInstantiateWithFlags(executable_.out(), graph_.get(), 0), "cuGraphInstantiate");
}

// Starting a kernel early hides its launch, unless its waiting groups take the room of running ones.
void Graph::find_chains(const driver::GraphDesc& desc) {
    const std::size_t count = desc.operations.size();
    std::vector<bool> small(count);
    starts_early_.resize(count);
    chained_.resize(count);
    const bool can_chain = device_.has_dependent_launch() && api().add_typed_edges != nullptr;
    for (std::size_t node = 0; node < count && can_chain; ++node) {
        translate(desc.operations[node], desc.arguments,
                  Overloaded{[&](LaunchCall&& call) { small[node] = call.is_small(); }, [](const auto&) {}});
        const std::vector<std::uint32_t>& before = desc.dependencies[node];
        if (small[node] && before.size() == 1 && small[before[0]]) {
            starts_early_[node] = chained_[node] = chained_[before[0]] = true;
        }
    }
}

void Graph::add_node(const driver::Operation& operation, std::span<const std::byte> arguments) {
    CUgraphNode* node = &nodes_.emplace_back();
    CUgraph graph = graph_.get();
    translate(
        operation, arguments,
        Overloaded{
            [&](LaunchCall&& call) {
                call.chain(chained_[nodes_.size() - 1]);
                const CUDA_KERNEL_NODE_PARAMS parameters = call.parameters();
                check(api().cuGraphAddKernelNode(node, graph, nullptr, 0, &parameters), "cuGraphAddKernelNode");
            },
            [&](const CUDA_MEMSET_NODE_PARAMS& fill) {
                check(api().cuGraphAddMemsetNode(node, graph, nullptr, 0, &fill, device_.context()),
                      "cuGraphAddMemsetNode");
            },
            [&](const CUDA_MEMCPY3D& copy) {
                check(api().cuGraphAddMemcpyNode(node, graph, nullptr, 0, &copy, device_.context()),
                      "cuGraphAddMemcpyNode");
            },
            [&](const driver::Native& native) {
                if (native.index == captures_.size()) {
                    capture(native);
                }
                check(api().cuGraphAddChildGraphNode(node, graph, nullptr, 0, captures_.at(native.index)->get()),
                      "cuGraphAddChildGraphNode");
            },
            [&](const auto&) { check(api().cuGraphAddEmptyNode(node, graph, nullptr, 0), "cuGraphAddEmptyNode"); }});
}

void Graph::capture(const driver::Native& native) {
    Unique<CUstream, &Api::cuStreamDestroy> stream(device_.context());
    check(api().cuStreamCreate(stream.out(), CU_STREAM_NON_BLOCKING), "cuStreamCreate");
    check(api().cuStreamBeginCapture(stream.get(), CU_STREAM_CAPTURE_MODE_RELAXED), "cuStreamBeginCapture");
    const Result<void> recorded = guarded([&] { call_native(native, stream.get()); });
    Unique<CUgraph, &Api::cuGraphDestroy> captured(device_.context());
    const CUresult ended = api().cuStreamEndCapture(stream.get(), captured.out());
    unwrap(recorded);
    check(ended, "capturing a native node");
    refuse_allocations(captured.get());
    captures_.push_back(std::make_shared<decltype(captured)>(std::move(captured)));
}

// One call for each kind, because driver 580 gives all the edges of a call the data of the first.
void Graph::add_edges(const driver::GraphDesc& desc, bool early) {
    std::vector<CUgraphNode> from;
    std::vector<CUgraphNode> to;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
        if (starts_early_[node] != early) {
            continue;
        }
        for (const std::uint32_t earlier : desc.dependencies[node]) {
            from.push_back(nodes_[earlier]);
            to.push_back(nodes_[node]);
        }
    }
    const CUgraphEdgeData programmatic{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                       .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    const std::vector<CUgraphEdgeData> edges(from.size(), early ? programmatic : CUgraphEdgeData{});
    if (!edges.empty()) {
        check(api().add_typed_edges != nullptr
                  ? api().add_typed_edges(graph_.get(), from.data(), to.data(), edges.data(), edges.size())
                  : api().add_edges(graph_.get(), from.data(), to.data(), edges.size()),
              "cuGraphAddDependencies");
    }
}

Result<bool> Graph::update(const driver::GraphDesc& desc, std::span<const std::uint32_t> changed) {
    return guarded([&] {
        const Current current(device_.context());
        CUgraphExec executable = executable_.get();
        CUresult result = CUDA_SUCCESS;
        for (auto at = changed.begin(); at != changed.end() && result == CUDA_SUCCESS; ++at) {
            CUgraphNode node = nodes_[*at];
            translate(desc.operations[*at], desc.arguments,
                      Overloaded{
                          [&](LaunchCall&& call) {
                              call.chain(chained_[*at]);
                              const CUDA_KERNEL_NODE_PARAMS parameters = call.parameters();
                              result = api().cuGraphExecKernelNodeSetParams(executable, node, &parameters);
                          },
                          [&](const CUDA_MEMSET_NODE_PARAMS& fill) {
                              result = api().cuGraphExecMemsetNodeSetParams(executable, node, &fill, device_.context());
                          },
                          [&](const CUDA_MEMCPY3D& copy) {
                              result = api().cuGraphExecMemcpyNodeSetParams(executable, node, &copy, device_.context());
                          },
                          [](const auto&) {}});
        }
        return result == CUDA_SUCCESS;
    });
}

void Graph::launch(CUstream stream) const { check(api().cuGraphLaunch(executable_.get(), stream), "cuGraphLaunch"); }

}  // namespace ingot::cuda
