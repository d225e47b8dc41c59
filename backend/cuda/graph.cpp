#include "backend/cuda/graph.hpp"

#include "backend/cuda/image.hpp"
#include "backend/cuda/prefetches.hpp"
#include "backend/cuda/profiler_range.hpp"
#include "commands/recording.hpp"
#include "support/basics.hpp"
#include "support/log.hpp"
#include "support/narrow_graph.hpp"

#include <map>
#include <unordered_set>

namespace ingot::cuda {
namespace {

/// The driver's time to instantiate a graph grows with the square of its width, and no GPU runs more nodes at once.
constexpr std::uint32_t widest_graph = 128;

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

template <class Use>
void Graph::translate(const driver::Operation& operation, std::span<const std::byte> arguments, const Use& use) {
    const auto launch = [&](const auto& each) {
        const ProfilerRange range(each.kernel.label);
        use(LaunchCall(each, arguments));
    };
    // An empty dispatch becomes a kernel that only waits: a disabled node would break a chain of dependent launches.
    std::visit(
        Overloaded{[&](const driver::Launch& each) { is_empty(each.groups) ? use(kernels_.idle()) : launch(each); },
                   [&](const driver::IndirectLaunch& each) { launch(each); },
                   [&](const driver::BatchLaunch& each) { launch(each); },
                   [&](const driver::Timestamp& stamp) { use(kernels_.stamp(stamp.destination.address())); },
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
    for (const driver::Operation& operation : desc.operations) {
        if (const auto* native = std::get_if<driver::Native>(&operation);
            native != nullptr && native->index == captures_.size()) {
            capture(*native);
        }
    }
    const std::vector<NodeShape> shapes = find_shapes(desc);
    is_brief_ = shapes.size() == 1 && shapes[0].can_chain;
    const NodeShape test{device.has_dependent_launch(), 1};
    try {
        build(desc, {desc, shapes, api().add_node != nullptr ? std::optional(test) : std::nullopt});
    } catch (const Failure& failure) {
        // Some drivers and tools refuse conditional nodes, or what is inside them. They only save time.
        if (layout_.branches.empty() || failure.error().code == ErrorCode::out_of_memory) {
            throw;
        }
        log(LogLevel::warning, "a scheme's skipped rounds will take time, because " + failure.error().message);
        build(desc, {desc, shapes, std::nullopt});
    }
}

std::vector<NodeShape> Graph::find_shapes(const driver::GraphDesc& desc) {
    const bool can_chain = device_.has_dependent_launch() && api().add_typed_edges != nullptr;
    std::vector<NodeShape> shapes(desc.operations.size());
    std::unordered_set<CUdeviceptr> fetched;
    std::uint64_t fetched_bytes = 0;
    for (std::uint32_t operation = 0; operation < shapes.size(); ++operation) {
        const auto note = [&](LaunchCall&& call) {
            shapes[operation] = {can_chain && call.is_resident(), call.group_count()};
            if (!shapes[operation].can_chain) {
                return;
            }
            for (const Prefetch& each : prefetches_of(desc, operation, call, device_.cache_bytes())) {
                fetched_bytes += each.size != 0 && fetched.insert(each.address).second ? each.size : 0;
            }
        };
        translate(desc.operations[operation], desc.arguments, Overloaded{note, [](const auto&) {}});
    }
    // Less than this stays in the cache from one replay to the next.
    prefetches_.resize(fetched_bytes > device_.cache_bytes() / 2 ? shapes.size() : 0);
    return shapes;
}

void Graph::build(const driver::GraphDesc& desc, GraphLayout layout) {
    layout_ = std::move(layout);
    branches_.clear();
    nodes_.assign(layout_.vertices.size(), nullptr);
    graph_.reset();
    check(api().cuGraphCreate(graph_.out(), 0), "cuGraphCreate");
    for (std::uint32_t operation = 0; operation < desc.operations.size(); ++operation) {
        if (const auto next = static_cast<std::uint32_t>(branches_.size());
            next < layout_.branches.size() && layout_.branches[next].first == operation) {
            add_branch(desc, next);
        }
        add_operation(desc, operation);
    }
    add_edges();
    check(api().cuGraphInstantiateWithFlags(executable_.out(), graph_.get(), 0), "cuGraphInstantiate");
}

CUgraph Graph::graph_of(std::uint32_t vertex) const {
    const std::uint32_t branch = layout_.vertices[vertex].branch;
    return branch != GraphLayout::no_branch ? branches_[branch].body : graph_.get();
}

LaunchCall Graph::test_of(const driver::GraphDesc& desc, std::uint32_t branch) {
    return kernels_.test(condition_of(desc.operations[layout_.branches[branch].first]).address(),
                         branches_[branch].condition);
}

void Graph::link(LaunchCall& call, const driver::GraphDesc& desc, std::uint32_t operation) {
    const GraphLayout::Vertex& vertex = layout_.vertices[operation];
    if (!vertex.is_chained) {
        return;
    }
    const bool prefetches = !prefetches_.empty() && vertex.starts_early;
    if (prefetches && !still_suit(prefetches_[operation], desc, operation)) {
        prefetches_[operation] = prefetches_of(desc, operation, call, device_.cache_bytes());
    }
    call.chain(vertex.is_condition_settled, prefetches ? prefetches_[operation] : Prefetches{});
}

void Graph::add_kernel(std::uint32_t vertex, const LaunchCall& call) {
    const CUDA_KERNEL_NODE_PARAMS parameters = call.parameters();
    check(api().cuGraphAddKernelNode(&nodes_[vertex], graph_of(vertex), nullptr, 0, &parameters),
          "cuGraphAddKernelNode");
}

void Graph::add_branch(const driver::GraphDesc& desc, std::uint32_t branch) {
    const std::uint32_t vertex = layout_.node_of(branch);
    CUgraph outer = graph_of(vertex);
    Branch& own = branches_.emplace_back();
    check(api().create_condition(&own.condition, outer, device_.context(), 0, 0), "cuGraphConditionalHandleCreate");
    add_kernel(layout_.test_of(branch), test_of(desc, branch));
    CUgraphNodeParams parameters{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-union-access): the driver's struct has a union.
    CUDA_CONDITIONAL_NODE_PARAMS& conditional = parameters.conditional;
    conditional = {.handle = own.condition, .type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = device_.context()};
    check(api().add_node(&nodes_[vertex], outer, nullptr, nullptr, 0, &parameters), "cuGraphAddNode");
    own.body = *conditional.phGraph_out;
}

void Graph::add_operation(const driver::GraphDesc& desc, std::uint32_t operation) {
    CUgraphNode* node = &nodes_[operation];
    CUgraph graph = graph_of(operation);
    translate(
        desc.operations[operation], desc.arguments,
        Overloaded{
            [&](LaunchCall&& call) {
                link(call, desc, operation);
                add_kernel(operation, call);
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

// One call for each graph and each kind of edge, because driver 580 gives all the edges of a call the data of the
// first.
void Graph::add_edges() {
    struct Ends {
        std::vector<CUgraphNode> from;
        std::vector<CUgraphNode> to;
    };
    std::map<std::pair<CUgraph, bool>, Ends> kinds;
    for (const auto [from, to, is_early] : std::exchange(layout_.edges, {})) {
        Ends& ends = kinds[{graph_of(to), is_early}];
        ends.from.push_back(nodes_[from]);
        ends.to.push_back(nodes_[to]);
    }
    const CUgraphEdgeData programmatic{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                       .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    for (const auto& [kind, ends] : kinds) {
        const auto [graph, is_early] = kind;
        const std::vector<CUgraphEdgeData> edges(ends.to.size(), is_early ? programmatic : CUgraphEdgeData{});
        check(api().add_typed_edges != nullptr
                  ? api().add_typed_edges(graph, ends.from.data(), ends.to.data(), edges.data(), edges.size())
                  : api().add_edges(graph, ends.from.data(), ends.to.data(), edges.size()),
              "cuGraphAddDependencies");
    }
}

CUresult Graph::update_kernel(std::uint32_t vertex, const LaunchCall& call) const {
    const CUDA_KERNEL_NODE_PARAMS parameters = call.parameters();
    return api().cuGraphExecKernelNodeSetParams(executable_.get(), nodes_[vertex], &parameters);
}

CUresult Graph::update_operation(const driver::GraphDesc& desc, std::uint32_t operation) {
    CUgraphExec executable = executable_.get();
    CUgraphNode node = nodes_[operation];
    CUresult result = CUDA_SUCCESS;
    translate(desc.operations[operation], desc.arguments,
              Overloaded{[&](LaunchCall&& call) {
                             link(call, desc, operation);
                             result = update_kernel(operation, call);
                         },
                         [&](const CUDA_MEMSET_NODE_PARAMS& fill) {
                             result = api().cuGraphExecMemsetNodeSetParams(executable, node, &fill, device_.context());
                         },
                         [&](const CUDA_MEMCPY3D& copy) {
                             result = api().cuGraphExecMemcpyNodeSetParams(executable, node, &copy, device_.context());
                         },
                         [](const auto&) {}});
    const std::uint32_t branch = layout_.vertices[operation].branch;
    return result == CUDA_SUCCESS && branch != GraphLayout::no_branch && layout_.branches[branch].first == operation
               ? update_kernel(layout_.test_of(branch), test_of(desc, branch))
               : result;
}

Result<bool> Graph::update(const driver::GraphDesc& desc, std::span<const std::uint32_t> changed) {
    return guarded([&] {
        const Current current(device_.context());
        return std::ranges::all_of(changed,
                                   [&](std::uint32_t each) { return update_operation(desc, each) == CUDA_SUCCESS; });
    });
}

void Graph::launch(CUstream stream) const { check(api().cuGraphLaunch(executable_.get(), stream), "cuGraphLaunch"); }

}  // namespace ingot::cuda
