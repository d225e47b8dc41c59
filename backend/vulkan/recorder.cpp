#include "backend/vulkan/recorder.hpp"

#include "backend/vulkan/memory.hpp"
#include "backend/vulkan/pipeline.hpp"

#include <cstring>
#include <utility>

namespace ingot::vulkan {
namespace {

/// Pipeline stages, with the ways in which they reach memory.
struct Scope {
    VkPipelineStageFlags stages = 0;
    VkAccessFlags reads = 0;
    VkAccessFlags writes = 0;

    Scope operator|(const Scope& other) const {
        return {stages | other.stages, reads | other.reads, writes | other.writes};
    }
};

constexpr Scope shader_scope{VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
                             VK_ACCESS_SHADER_WRITE_BIT};
constexpr Scope transfer_scope{VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
                               VK_ACCESS_TRANSFER_WRITE_BIT};
constexpr Scope indirect_scope{VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT, VK_ACCESS_INDIRECT_COMMAND_READ_BIT, 0};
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
    Recorder(const Device& device, VkCommandBuffer commands, const std::byte* arguments, Scope scope)
        : device_(device), api_(device.api()), commands_(commands), arguments_(arguments), scope_(scope) {}

    void barrier(Scope before, Scope after) const {
        const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, before.writes,
                                     after.reads | after.writes};
        api_.vkCmdPipelineBarrier(commands_, before.stages, after.stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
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
    void bind(const Pipeline& pipeline, const void* arguments) {
        if (std::exchange(bound_, &pipeline) != &pipeline) {
            api_.vkCmdBindPipeline(commands_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle());
        }
        if (pipeline.push_size() != 0) {
            api_.vkCmdPushConstants(commands_, device_.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0, pipeline.push_size(),
                                    arguments);
        }
    }

    void dispatch(const driver::Launch& launch, const Pipeline& pipeline, const std::byte* arguments) {
        bind(pipeline, arguments);
        api_.vkCmdDispatch(commands_, launch.groups.x, launch.groups.y, launch.groups.z);
    }

    void dispatch(const driver::IndirectLaunch& launch, const Pipeline& pipeline, const std::byte* arguments) {
        const GuardArguments guard{launch.counts.address(), launch.scratch.address(), launch.refused.address(),
                                   device_.adapter().info.limits.max_groups, 0};
        dispatch(driver::Launch{}, device_.guard(), reinterpret_cast<const std::byte*>(&guard));
        barrier(shader_scope, indirect_scope | shader_scope);
        bind(pipeline, arguments);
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
    const std::byte* arguments_;
    /// What the whole submission does, so that one of dispatches alone gets the cheapest barriers.
    Scope scope_;
    const Pipeline* bound_ = nullptr;
};

}  // namespace

void record(const Device& device, VkCommandBuffer commands, const driver::Submission& submission) {
    Scope scope;
    for (const driver::Operation& operation : submission.operations) {
        const bool transfers =
            std::holds_alternative<driver::Fill>(operation) || std::holds_alternative<driver::Copy>(operation);
        if (!std::holds_alternative<driver::Barrier>(operation)) {
            scope = scope | (transfers ? transfer_scope : shader_scope);
        }
    }
    if (scope.stages == 0) {
        return;
    }
    Recorder recorder(device, commands, submission.arguments.data(), scope);
    recorder.barrier(shader_scope | transfer_scope | indirect_scope, scope);
    for (const driver::Operation& operation : submission.operations) {
        std::visit(recorder, operation);
    }
    recorder.barrier(scope, host_scope);
}

}  // namespace ingot::vulkan
