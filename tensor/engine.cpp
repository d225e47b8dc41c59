#include "tensor/engine.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"
#include "tensor/plan.hpp"
#include "tensor/storage.hpp"

#include <algorithm>

namespace ingot {
namespace tensor {

namespace {

using detail::TensorView;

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
    const auto is_large = [](const detail::TensorStorage& storage) {
        return storage.record.bytes / size_of(storage.type) >= most_narrow_index;
    };
    operand.is_large = is_large(*view.storage);
    if (const auto& start = view.gpu_start) {
        divide(static_cast<std::uint64_t>(start->stride) * size);
        operand.moves = true;
        operand.shift = {start->index.dtype(), start->stride, start->last};
        operand.is_large =
            operand.is_large || is_large(*TensorView::of(start->index).storage) || start->last >= most_narrow_index;
    }
}

/// A small operation is bound by the host, so each thread keeps a list's memory from one call to the next. It is null
/// once the thread has begun to exit, as in the destructor of a static object.
CommandList* list_of_thread() {
    thread_local bool is_gone = false;
    struct Holder {  // NOLINT(cppcoreguidelines-special-member-functions): there is only the one.
        ~Holder() { is_gone = true; }
        CommandList list;
    };
    if (is_gone) {
        return nullptr;
    }
    thread_local Holder holder;
    return &holder.list;
}

void submit_call(const Call& call, const CompiledPlan& compiled, const Context& context, BufferHandle workspace) {
    std::optional<CommandList> own;
    CommandList* const kept = list_of_thread();
    const auto reset = [](CommandList* used) { used->reset(); };
    const std::unique_ptr<CommandList, decltype(reset)> turn(kept != nullptr ? kept : &own.emplace(), reset);
    add_commands(call, compiled, workspace, *turn);
    unwrap(context.submit(*turn));
}

}  // namespace

Engine::Engine(const Device& device)
    : adapter_(unwrap(device.backend().device_adapter(device))),
      ends_long_loops_(unwrap(device.backend().compile_target(device)).ends_long_loops) {}

ComputePipeline Engine::pipeline_for(const Device& device, const ShaderCall& kernel) {
    std::string key = fmt::format("{} {}", kernel.file, kernel.resident_groups);
    for (const Define& define : kernel.defines) {
        key += '\n' + define.value;
    }
    {
        const std::scoped_lock lock(mutex_);
        if (const auto known = pipelines_.find(key); known != pipelines_.end()) {
            return known->second;
        }
    }
    // The planner has checked every index that these kernels make.
    const ComputePipeline pipeline = unwrap(
        device.create_pipeline(kernel.shader(), {.bounds_checks = false, .resident_groups = kernel.resident_groups}));
    const std::scoped_lock lock(mutex_);
    return pipelines_.emplace(key, pipeline).first->second;
}

std::shared_ptr<const CompiledPlan> Engine::plan_for(const Device& device, const Problem& problem) {
    constexpr std::size_t most_plans = 1024;
    const auto now = [&] { return plans_made_ + plans_reused_; };
    {
        const std::scoped_lock lock(mutex_);
        const auto known =
            last_plan_ != plans_.end() && last_plan_->first == problem ? last_plan_ : plans_.find(problem);
        if (known != plans_.end()) {
            last_plan_ = known;
            ++plans_reused_;
            known->second.last_use = now();
            return known->second.plan;
        }
    }
    const auto compiled = std::make_shared<CompiledPlan>();
    compiled->plan = make_plan(problem, {adapter_.limits, adapter_.capabilities, adapter_.type != AdapterType::cpu,
                                         ends_long_loops_, adapter_.backend == "cuda", [&](const auto& desc) {
                                             return device.backend().create_matmul(device, desc);
                                         }});
    for (const Step& step : compiled->plan.steps) {
        const auto* kernel = std::get_if<ShaderCall>(&step);
        compiled->steps.push_back(
            kernel != nullptr ? std::optional(CompiledStep(*kernel, pipeline_for(device, *kernel))) : std::nullopt);
    }
    const std::scoped_lock lock(mutex_);
    last_plan_ = plans_.end();
    if (plans_.size() >= most_plans) {
        plans_.erase(std::ranges::min_element(plans_, {}, [](const auto& each) { return each.second.last_use; }));
    }
    ++plans_made_;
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

void Engine::run(const Device& device, Call& call, const ops::Options& options) {
    for (const Role role : all_roles) {
        if (const TensorView* view = call.tensors[role]) {
            locate(call.problem.operands[role], *view, options.scheme.has_value());
        }
    }
    call.problem.max_workspace = std::min(call.problem.max_workspace, adapter_.limits.max_buffer_bytes);
    const auto compiled = plan_for(device, call.problem);
    if (options.scheme) {
        add_nodes(call, *compiled, *options.scheme, options.where);
    } else {
        const Context& context = options.context ? *options.context : device.context();
        const DeviceHandle owner = options.context ? unwrap(device.backend().context_device(context)) : device.handle();
        if (owner != device.handle()) {
            fail(ErrorCode::wrong_device, "the context belongs to device {}, not to device {}", owner.device,
                 device.handle().device);
        }
        if (const std::uint64_t size = compiled->plan.workspace; size == 0) {
            submit_call(call, *compiled, context, {});
        } else {
            // Held until it is submitted: another thread can drop it from the pool.
            const Buffer workspace = workspace_for(device, context, size);
            submit_call(call, *compiled, context, workspace);
        }
    }
    for (const auto& step : compiled->steps) {
        ++(step ? kernels_ : library_calls_);
    }
}

ops::Counters Engine::counters() {
    const std::scoped_lock lock(mutex_);
    ops::Counters now{plans_made_, plans_reused_, kernels_, library_calls_};
    for (const auto& [context, buffer] : workspaces_) {
        now.workspace_bytes += buffer.size();
    }
    return now;
}

void Engine::trim() {
    const std::scoped_lock lock(mutex_);
    plans_.clear();
    last_plan_ = plans_.end();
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
