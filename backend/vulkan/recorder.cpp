#include "backend/vulkan/recorder.hpp"

#include "backend/vulkan/image.hpp"
#include "backend/vulkan/pipeline.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace ingot::vulkan {
namespace {

constexpr Scope shader_scope{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                             VK_ACCESS_SHADER_WRITE_BIT};
constexpr Scope transfer_scope{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                               VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Scope indirect_scope{VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT, 0};
constexpr Scope condition_scope{VK_PIPELINE_STAGE_CONDITIONAL_RENDERING_BIT_EXT,
                                VK_ACCESS_CONDITIONAL_RENDERING_READ_BIT_EXT, 0};
constexpr Scope any_scope{VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_READ_BIT, VK_ACCESS_MEMORY_WRITE_BIT};
constexpr Scope host_scope{VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT, 0};

/// The push constants of shaders/indirect_guard.slang.
struct GuardArguments {
    std::uint64_t counts;
    std::uint64_t allowed;
    std::uint64_t refused;
    std::array<std::uint32_t, 3> limit;
    std::uint32_t padding;
};

class Recorder {
public:
    Recorder(const Device& device, VkCommandBuffer commands, DescriptorArena& descriptors, const std::byte* arguments,
             Scope scope, const GraphParts* graph)
        : device_(device),
          api_(device.api()),
          commands_(commands),
          descriptors_(descriptors),
          arguments_(arguments),
          scope_(scope),
          graph_(graph) {}

    void barrier(Scope before, Scope after) const {
        const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, before.writes,
                                     after.reads | after.writes};
        api_.vkCmdPipelineBarrier(commands_, before.stages, after.stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
    }

    /// The launches from here on have this condition, if it has memory. Barriers take no notice of it.
    void set_condition(const driver::Location& condition) {
        const driver::Location before = std::exchange(condition_, condition);
        if (before != condition && before.memory != nullptr) {
            api_.vkCmdEndConditionalRenderingEXT(commands_);
        }
        if (before != condition && condition.memory != nullptr) {
            const VkConditionalRenderingBeginInfoEXT info{VK_STRUCTURE_TYPE_CONDITIONAL_RENDERING_BEGIN_INFO_EXT,
                                                          nullptr, Memory::buffer_of(condition), condition.offset, 0};
            api_.vkCmdBeginConditionalRenderingEXT(commands_, &info);
        }
    }

    void operator()(const driver::Barrier& /*barrier*/) const { barrier(scope_, scope_); }

    void operator()(const driver::Fill& fill) const {
        api_.vkCmdFillBuffer(commands_, Memory::buffer_of(fill.destination), fill.destination.offset, fill.size,
                             fill.pattern);
    }

    void operator()(const driver::Copy& copy) const {
        const VkBufferCopy region{copy.source.offset, copy.destination.offset, copy.size};
        api_.vkCmdCopyBuffer(commands_, Memory::buffer_of(copy.source), Memory::buffer_of(copy.destination), 1,
                             &region);
    }

    void operator()(const driver::ImageCopy& copy) const { record_copy(api_, commands_, copy); }

    void operator()(const driver::ImageStart& start) const { static_cast<const Image*>(start.image)->start(commands_); }

    void operator()(const driver::Native& native) {
        if (graph_ != nullptr) {
            api_.vkCmdExecuteCommands(commands_, 1, &graph_->natives[native.index]);
        } else {
            call_native(api_, native, commands_);
        }
        bound_ = VK_NULL_HANDLE;
    }

    void operator()(const driver::Timestamp& stamp) const {
        api_.vkCmdWriteTimestamp(commands_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, graph_->queries.get(), stamp.index);
    }

    /// The queue submits a graph's own command buffer instead.
    void operator()(const driver::Replay& /*replay*/) const {}

    template <class Launch>
        requires requires(Launch launch) { launch.kernel; }
    void operator()(const Launch& launch) {
        const InstanceApi& instance = device_.instance();
        const bool labelled = !launch.kernel.label.empty() && instance.vkCmdBeginDebugUtilsLabelEXT != nullptr;
        if (labelled) {
            const std::string name(launch.kernel.label);
            const VkDebugUtilsLabelEXT label{.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_LABEL_EXT,
                                             .pLabelName = name.c_str()};
            instance.vkCmdBeginDebugUtilsLabelEXT(commands_, &label);
        }
        dispatch(launch, *static_cast<const Pipeline*>(launch.kernel.pipeline), arguments_ + launch.kernel.arguments);
        if (labelled) {
            instance.vkCmdEndDebugUtilsLabelEXT(commands_);
        }
    }

private:
    void dispatch(const driver::Launch& launch, const Pipeline& pipeline, const std::byte* arguments) {
        pipeline.bind(commands_, arguments, descriptors_, bound_);
        api_.vkCmdDispatch(commands_, launch.groups.x, launch.groups.y, launch.groups.z);
    }

    void dispatch(const driver::IndirectLaunch& launch, const Pipeline& pipeline, const std::byte* arguments) {
        const GuardArguments guard{launch.counts.address(), launch.scratch.address(), launch.refused.address(),
                                   device_.adapter().info.limits.max_groups, 0};
        dispatch(driver::Launch{}, device_.guard(), reinterpret_cast<const std::byte*>(&guard));
        barrier(shader_scope, indirect_scope | shader_scope);
        pipeline.bind(commands_, arguments, descriptors_, bound_);
        api_.vkCmdDispatchIndirect(commands_, Memory::buffer_of(launch.scratch), launch.scratch.offset);
    }

    void dispatch(const driver::BatchLaunch& batch, const Pipeline& pipeline, const std::byte* arguments) {
        for (std::uint32_t i = 0; i < batch.count; ++i, arguments += batch.stride) {
            driver::BatchTail tail;
            std::memcpy(&tail, arguments + batch.stride - sizeof tail, sizeof tail);
            dispatch(driver::Launch{.groups = tail.groups}, pipeline, arguments);
        }
    }

    const Device& device_;
    const DeviceApi& api_;
    VkCommandBuffer commands_;
    DescriptorArena& descriptors_;
    const std::byte* arguments_;
    Scope scope_;
    const GraphParts* graph_;
    VkPipeline bound_ = VK_NULL_HANDLE;
    driver::Location condition_;
};

Scope scope_of_one(const driver::Operation& operation) {
    return std::visit(
        Overloaded{[](const driver::Barrier&) { return Scope{}; }, [](const driver::Fill&) { return transfer_scope; },
                   [](const driver::Copy&) { return transfer_scope; },
                   [](const driver::ImageCopy&) { return transfer_scope; },
                   [](const driver::ImageStart&) { return any_scope; }, [](const driver::Native&) { return any_scope; },
                   [](const driver::Timestamp&) { return any_scope; }, [](const auto&) { return shader_scope; }},
        operation);
}

}  // namespace

CommandPool::CommandPool(const Device& device) : api_(device.api()) {
    const VkCommandPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                       .queueFamilyIndex = device.adapter().queue_family};
    pool_ = create(api_.device, api_.vkCreateCommandPool, api_.vkDestroyCommandPool, info, "vkCreateCommandPool");
}

VkCommandBuffer CommandPool::allocate(VkCommandBufferLevel level) const {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_.get(), level,
                                           1};
    VkCommandBuffer buffer = VK_NULL_HANDLE;
    check(api_.vkAllocateCommandBuffers(api_.device, &info, &buffer), "vkAllocateCommandBuffers");
    return buffer;
}

bool has_work(std::span<const driver::Operation> operations) {
    return std::ranges::any_of(operations,
                               [](const auto& each) { return !std::holds_alternative<driver::Barrier>(each); });
}

Scope scope_of(std::span<const driver::Operation> operations) {
    Scope scope = has_work(operations) ? Scope{} : shader_scope;
    for (const driver::Operation& operation : operations) {
        scope = scope | scope_of_one(operation);
    }
    return scope;
}

void record(const Device& device, VkCommandBuffer commands, DescriptorArena& descriptors, const Stretch& stretch) {
    const DeviceApi& api = device.api();
    const GraphParts* graph = stretch.graph;
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                         .flags = graph != nullptr ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                                                   : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    check(api.vkBeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");
    Recorder recorder(device, commands, descriptors, stretch.arguments.data(), stretch.scope, graph);
    const bool timed = graph != nullptr && graph->queries;
    if (stretch.is_first) {
        recorder.barrier(any_scope, stretch.scope);
    }
    if (stretch.is_first && timed) {
        api.vkCmdResetQueryPool(commands, graph->queries.get(), 0, graph->query_count);
    }
    auto after_decision = stretch.after_decisions.begin();
    for (std::size_t at = 0; at < stretch.operations.size(); ++at) {
        const driver::Operation& operation = stretch.operations[at];
        if (after_decision != stretch.after_decisions.end() && *after_decision == at) {
            recorder.barrier(stretch.scope, stretch.scope | condition_scope);
            ++after_decision;
            continue;
        }
        if (graph != nullptr && !std::holds_alternative<driver::Barrier>(operation)) {
            recorder.set_condition(driver::condition_of(operation));
        }
        std::visit(recorder, operation);
    }
    recorder.set_condition({});
    if (stretch.is_last && timed) {
        api.vkCmdCopyQueryPoolResults(commands, graph->queries.get(), 0, graph->query_count,
                                      Memory::buffer_of(graph->timestamps), graph->timestamps.offset, 8,
                                      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    }
    if (stretch.is_last) {
        recorder.barrier(stretch.scope, host_scope);
    }
    check(api.vkEndCommandBuffer(commands), "vkEndCommandBuffer");
}

void call_native(const DeviceApi& api, const driver::Native& native, VkCommandBuffer commands) {
    const std::vector<NativeBuffer> buffers = native.native_buffers();
    unwrap((*native.callback)({.vulkan_command_buffer = commands,
                               .vulkan_device = api.device,
                               .vulkan_get_device_proc_addr = reinterpret_cast<void (*)()>(api.find),
                               .buffers = buffers}));
}

}  // namespace ingot::vulkan
