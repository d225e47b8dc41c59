#include "tensor/engine.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"
#include "tensor/plan.hpp"
#include "tensor/storage.hpp"

#include <algorithm>

namespace ingot {
namespace tensor {

struct CompiledPlan {
    Plan plan;
    /// For each step; none for a library call.
    std::vector<std::optional<ComputePipeline>> pipelines;
};

namespace {

using detail::TensorView;

constexpr std::array buffer_names{"call.result", "call.a", "call.b"};
constexpr std::array start_names{"call.result_start", "call.a_start", "call.b_start"};

/// Fills in what depends on where a tensor is. In a scheme it must hold wherever a slice moves to.
void locate(Operand& operand, const TensorView& view, bool is_recorded) {
    const std::uint64_t size = size_of(operand.type);
    const auto divide = [&](std::uint64_t bytes) {
        operand.alignment = common_alignment(operand.alignment, static_cast<std::uint32_t>(bytes));
    };
    divide(view.storage->address());
    divide(static_cast<std::uint64_t>(view.offset()) * size);
    operand.moves = is_recorded && !view.motions.empty();
    for (const detail::Motion& motion : view.motions) {
        divide(operand.moves ? static_cast<std::uint64_t>(motion.stride) * size : 0);
    }
    operand.is_large = view.storage->record.bytes / size >= most_narrow_index;
}

/// Turns a plan's steps into commands or nodes. `Memory` is what those take for a buffer.
template <class Memory>
class Emitter {
public:
    /// `memory` is by slot.
    Emitter(const Call& call, const Limits& limits, std::array<std::optional<Memory>, 4> memory)
        : call_(call), limits_(limits), memory_(std::move(memory)) {}

    /// `start_of` gives what an operand's start is set to.
    template <class Target, class Start>
    void set_up(Target& dispatch, const Step& step, const Start& start_of) const {
        const auto& kernel = std::get<ShaderCall>(step.work);
        for (std::size_t role = 0; role <= input_count(step.op); ++role) {
            const Operand& operand = step.operands[role];
            if constexpr (std::is_same_v<Target, Node>) {
                dispatch.bind(buffer_names[role], *memory_[operand.slot],
                              overwrites(role, operand.slot) ? std::optional(Access::overwrite) : std::nullopt);
            } else {
                dispatch.bind(buffer_names[role], *memory_[operand.slot]);
            }
            if (operand.slot == Operand::workspace) {
                dispatch.set(start_names[role], start(operand));
            } else {
                dispatch.set(start_names[role], start_of(operand.slot));
            }
        }
        for (const auto& [name, value] : kernel.values) {
            dispatch.set(name, value);
        }
        if (step.scales) {
            dispatch.set("call.alpha", call_.scalars.alpha).set("call.beta", call_.scalars.beta);
        }
        if (kernel.file == "map") {
            dispatch.set("bits", call_.scalars.bits);
        }
        const std::int64_t rows = pieces(kernel.groups, limits_.max_groups[0]);
        const std::int64_t in_row = pieces(kernel.groups, rows);
        dispatch.set("call.group_count", kernel.groups).set("call.groups_in_row", in_row);
        dispatch.groups(static_cast<std::uint32_t>(in_row), static_cast<std::uint32_t>(rows));
    }

    struct Native {
        NativeCallback callback;
        std::vector<std::pair<Memory, Access>> uses;
    };

    Native library_call(const Step& step) const {
        const auto& call = std::get<LibraryCall>(step.work);
        // A node declares each buffer once. These are positions among those, and offsets in bytes.
        Native native;
        std::array<const void*, 4> declared{};
        native.uses.reserve(declared.size());
        std::array<std::pair<std::size_t, std::uint64_t>, 4> places{};
        const auto declare = [&](std::size_t slot, std::uint64_t offset, bool writes) {
            const void* storage =
                slot == Operand::workspace ? nullptr : TensorView::of(call_.tensors[slot]).storage.get();
            const auto known = std::span(declared).first(native.uses.size());
            const auto at = static_cast<std::size_t>(std::ranges::find(known, storage) - known.begin());
            if (at == known.size()) {
                declared[at] = storage;
                native.uses.emplace_back(*memory_[slot], Access::read);
            }
            if (writes) {
                native.uses[at].second = overwrites(out, slot) ? Access::overwrite : Access::read_write;
            }
            return std::pair(at, offset);
        };
        for (const Role role : {out, a, b}) {
            const Operand& operand = step.operands[role];
            places[role] = declare(operand.slot, start(operand) * size_of(operand.type), role == out);
        }
        if (call.matmul->workspace_size() != 0) {
            places[Operand::workspace] = declare(Operand::workspace, call.workspace_start, true);
        }
        native.callback = [matmul = call.matmul, places, scalars = call_.scalars](const NativeRecording& recording) {
            const auto address = [&](std::size_t at) {
                return recording.buffers[places[at].first].address + places[at].second;
            };
            const std::uint64_t workspace = matmul->workspace_size() != 0 ? address(Operand::workspace) : 0;
            return matmul->record(recording,
                                  {address(a), address(b), address(out), workspace, scalars.alpha, scalars.beta});
        };
        return native;
    }

private:
    /// Whether a step's operand is a transient that the call writes all of and never reads, so that it needs no zeros.
    bool overwrites(std::size_t role, std::size_t slot) const {
        const Tensor& result = call_.tensors[out];
        const detail::TensorStorage* storage = TensorView::of(result).storage.get();
        const auto is_apart = [&](const Tensor& input) { return TensorView::of(input).storage.get() != storage; };
        return role == out && slot == out && storage->transient() != nullptr && !call_.problem.reads_out &&
               result.count() * size_of(result.dtype()) == storage->record.bytes &&
               std::ranges::all_of(std::span(call_.tensors).subspan(1), is_apart);
    }

    std::uint64_t start(const Operand& operand) const {
        return operand.slot == Operand::workspace ? operand.start / size_of(operand.type)
                                                  : call_.tensors[operand.slot].offset();
    }

    const Call& call_;
    const Limits& limits_;
    std::array<std::optional<Memory>, 4> memory_;
};

template <class Memory>
std::array<std::optional<Memory>, 4> memory_of(const Call& call, std::optional<Memory> workspace) {
    std::array<std::optional<Memory>, 4> memory{{{}, {}, {}, std::move(workspace)}};
    for (std::size_t slot = 0; slot < call.tensors.size(); ++slot) {
        const detail::TensorStorage& storage = *TensorView::of(call.tensors[slot]).storage;
        if constexpr (std::is_same_v<Memory, Resource>) {
            memory[slot] = storage.transient() != nullptr ? Resource(*storage.transient()) : Resource(storage.buffer());
        } else {
            memory[slot] = storage.buffer().handle();
        }
    }
    return memory;
}

CommandList list_of(const Call& call, const CompiledPlan& compiled, const Limits& limits, BufferHandle workspace) {
    const Emitter<BufferHandle> emitter(call, limits, memory_of<BufferHandle>(call, workspace));
    CommandList list;
    for (std::size_t i = 0; i < compiled.pipelines.size(); ++i) {
        const Step& step = compiled.plan.steps[i];
        if (const auto& pipeline = compiled.pipelines[i]) {
            Dispatch dispatch(*pipeline);
            emitter.set_up(dispatch, step, [&](std::size_t slot) { return call.tensors[slot].offset(); });
            list.add(dispatch.label(call.name));
            continue;
        }
        auto [callback, uses] = emitter.library_call(step);
        std::vector<BufferUse> buffers;
        buffers.reserve(uses.size());
        for (const auto& [buffer, access] : uses) {
            buffers.push_back({buffer, access});
        }
        list.native(std::move(callback), {call.name, {}, buffers});
    }
    return list;
}

void add_nodes(const Call& call, const CompiledPlan& compiled, const Limits& limits, Scheme scheme,
               std::source_location where) {
    // Options that were declared without braces have the place of their own definition.
    where = std::string_view(where.file_name()).ends_with("ingot/tensor_ops.hpp") ? std::source_location() : where;
    std::vector<SchemeParameter> starts;
    starts.reserve(call.tensors.size());
    for (const Tensor& tensor : call.tensors) {
        starts.emplace_back(tensor.offset());
    }
    // It holds the tensors, and the nodes hold it.
    const auto follow = [starts, tensors = call.tensors, held = call.held] {
        for (std::size_t slot = 0; slot < tensors.size(); ++slot) {
            if (!TensorView::of(tensors[slot]).motions.empty()) {
                starts[slot].set(tensors[slot].offset());
            }
        }
    };
    const auto follower = std::make_shared<const detail::Follower>(detail::Follower{.apply = follow});
    for (const Tensor& tensor : call.tensors) {
        TensorView::of(tensor).add_follower(follower);
    }
    const Transient workspace =
        scheme.transient({.size = compiled.plan.workspace, .zeroed = false, .name = "a tensor workspace"});
    const Emitter<Resource> emitter(call, limits, memory_of<Resource>(call, workspace));
    for (std::size_t i = 0; i < compiled.pipelines.size(); ++i) {
        const Step& step = compiled.plan.steps[i];
        const std::string name =
            compiled.pipelines.size() == 1 ? std::string(call.name) : fmt::format("{}.{}", call.name, i);
        if (const auto& pipeline = compiled.pipelines[i]) {
            Node node = scheme.node(name, *pipeline, where).keep(follower);
            emitter.set_up(node, step, [&](std::size_t slot) { return starts[slot]; });
            continue;
        }
        auto [callback, uses] = emitter.library_call(step);
        Node node = scheme.native(name, std::move(callback), where).keep(follower);
        for (const auto& [resource, access] : uses) {
            node.uses(resource, access);
        }
    }
}

}  // namespace

Engine::Engine(const Device& device)
    : adapter_(unwrap(device.backend().device_adapter(device))),
      ends_long_loops_(unwrap(device.backend().compile_target(device)).ends_long_loops) {}

ComputePipeline Engine::pipeline_for(const Device& device, const ShaderCall& kernel) {
    std::string key(kernel.file);
    for (const Define& define : kernel.defines) {
        key += ' ' + define.value;
    }
    {
        const std::scoped_lock lock(mutex_);
        if (const auto known = pipelines_.find(key); known != pipelines_.end()) {
            return known->second;
        }
    }
    // The planner has checked every index that these kernels make.
    const ComputePipeline pipeline = unwrap(device.create_pipeline(kernel.shader(), {.bounds_checks = false}));
    const std::scoped_lock lock(mutex_);
    return pipelines_.emplace(key, pipeline).first->second;
}

std::shared_ptr<const CompiledPlan> Engine::plan_for(const Device& device, const Problem& problem) {
    constexpr std::size_t most_plans = 1024;
    const auto now = [&] { return counters_.plans_made + counters_.plans_reused; };
    {
        const std::scoped_lock lock(mutex_);
        if (const auto known = plans_.find(problem); known != plans_.end()) {
            ++counters_.plans_reused;
            known->second.last_use = now();
            return known->second.plan;
        }
    }
    const auto compiled = std::make_shared<CompiledPlan>();
    compiled->plan =
        make_plan(problem, {adapter_.limits, adapter_.type != AdapterType::cpu, ends_long_loops_,
                            [&](const auto& desc) { return device.backend().create_matmul(device, desc); }});
    for (const Step& step : compiled->plan.steps) {
        const auto* kernel = std::get_if<ShaderCall>(&step.work);
        compiled->pipelines.push_back(kernel != nullptr ? std::optional(pipeline_for(device, *kernel)) : std::nullopt);
    }
    const std::scoped_lock lock(mutex_);
    if (plans_.size() >= most_plans) {
        plans_.erase(std::ranges::min_element(plans_, {}, [](const auto& each) { return each.second.last_use; }));
    }
    ++counters_.plans_made;
    plans_[problem] = {compiled, now()};
    return compiled;
}

Buffer Engine::workspace_for(const Device& device, ContextHandle context, std::uint64_t size) {
    constexpr std::size_t most_workspaces = 4;
    const auto is_own = [&](const auto& each) { return each.first == context; };
    {
        const std::scoped_lock lock(mutex_);
        if (const auto known = std::ranges::find_if(workspaces_, is_own);
            known != workspaces_.end() && known->second.size() >= size) {
            std::rotate(known, known + 1, workspaces_.end());
            return workspaces_.back().second;
        }
        std::erase_if(workspaces_, is_own);
    }
    Buffer buffer =
        unwrap(device.create_buffer({.size = size, .flags = BufferFlags::uninitialized, .name = "a tensor workspace"}));
    const std::scoped_lock lock(mutex_);
    std::erase_if(workspaces_, is_own);
    if (workspaces_.size() == most_workspaces) {
        workspaces_.erase(workspaces_.begin());
    }
    workspaces_.emplace_back(context, buffer);
    return buffer;
}

void Engine::run(const Device& device, Call call, const ops::Options& options) {
    const Limits& limits = adapter_.limits;
    for (std::size_t role = 0; role < call.tensors.size(); ++role) {
        locate(call.problem.operands[role], TensorView::of(call.tensors[role]), options.scheme.has_value());
    }
    call.problem.max_workspace = std::min(call.problem.max_workspace, limits.max_buffer_bytes);
    const auto compiled = plan_for(device, call.problem);
    if (options.scheme) {
        add_nodes(call, *compiled, limits, *options.scheme, options.where);
    } else {
        const Context& context = options.context ? *options.context : device.context();
        if (const DeviceHandle owner = unwrap(device.backend().context_device(context)); owner != device.handle()) {
            fail(ErrorCode::wrong_device, "the context belongs to device {}, not to device {}", owner.device,
                 device.handle().device);
        }
        const std::uint64_t size = compiled->plan.workspace;
        const auto submit = [&](BufferHandle workspace) {
            unwrap(context.submit(list_of(call, *compiled, limits, workspace)));
        };
        if (size == 0) {
            submit({});
        } else {
            // Held until it is submitted: another thread can drop it from the pool.
            const Buffer workspace = workspace_for(device, context, size);
            submit(workspace);
        }
    }
    const std::scoped_lock lock(mutex_);
    for (const auto& pipeline : compiled->pipelines) {
        ++(pipeline ? counters_.kernels : counters_.library_calls);
    }
}

ops::Counters Engine::counters() {
    const std::scoped_lock lock(mutex_);
    ops::Counters now = counters_;
    for (const auto& [context, buffer] : workspaces_) {
        now.workspace_bytes += buffer.size();
    }
    return now;
}

void Engine::trim() {
    const std::scoped_lock lock(mutex_);
    plans_.clear();
    workspaces_.clear();
}

}  // namespace tensor

Result<ops::Counters> ops::counters(const Device& device) {
    return guarded([&] { return device.attachment<tensor::Engine>().counters(); });
}

Result<void> ops::trim(const Device& device) {
    return guarded([&] { device.attachment<tensor::Engine>().trim(); });
}

}  // namespace ingot
