#include "backend/vulkan/device.hpp"

#include "backend/vulkan/graph.hpp"
#include "backend/vulkan/memory.hpp"
#include "backend/vulkan/pipeline.hpp"
#include "backend/vulkan/queue.hpp"
#include "shaders/embedded.hpp"
#include "slang/compiler.hpp"
#include "slang/spirv_lowering.hpp"

#include <algorithm>

namespace ingot::vulkan {
namespace {

VkDevice create_device(const InstanceApi& instance, const Adapter& adapter) {
    Features features = adapter.features;
    const std::vector<float> priorities(adapter.queue_count, 1.0F);
    const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = adapter.queue_family,
                                         .queueCount = adapter.queue_count,
                                         .pQueuePriorities = priorities.data()};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = features.chain(),
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queues,
                                  .enabledExtensionCount = static_cast<std::uint32_t>(features.extensions.size()),
                                  .ppEnabledExtensionNames = features.extensions.data()};
    VkDevice device = VK_NULL_HANDLE;
    check(instance.vkCreateDevice(adapter.physical, &info, nullptr, &device), "vkCreateDevice");
    return device;
}

}  // namespace

Device::Device(const InstanceApi& instance, const Adapter& adapter)
    : instance_(instance),
      adapter_(adapter),
      device_(create_device(instance, adapter), {instance.vkDestroyDevice}),
      api_{instance.vkGetDeviceProcAddr, device_.get()} {
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
    const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &range};
    layout_ =
        create(api_.device, api_.vkCreatePipelineLayout, api_.vkDestroyPipelineLayout, info, "vkCreatePipelineLayout");
    for (std::uint32_t i = 0; i < adapter.queue_count; ++i) {
        api_.vkGetDeviceQueue(api_.device, adapter.queue_family, i, &queues_.emplace_back().queue);
    }
}

Device::~Device() { api_.vkDeviceWaitIdle(api_.device); }

Result<std::unique_ptr<driver::Memory>> Device::allocate(const driver::MemoryDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Memory> { return std::make_unique<Memory>(*this, desc); });
}

Result<std::unique_ptr<driver::Queue>> Device::create_queue(driver::QueueRole role) {
    // Service queues keep to the first quarter, where there is more than one to choose from.
    const auto split = queues_.begin() + static_cast<std::ptrdiff_t>(std::max<std::size_t>(queues_.size() / 4, 1));
    const bool service = role == driver::QueueRole::service || split == queues_.end();
    const auto quietest = std::ranges::min_element(service ? queues_.begin() : split, service ? split : queues_.end(),
                                                   {}, [](const SharedQueue& queue) { return queue.users.load(); });
    return guarded([&]() -> std::unique_ptr<driver::Queue> { return std::make_unique<Queue>(*this, *quietest); });
}

Result<std::unique_ptr<driver::Pipeline>> Device::create_pipeline(const CompiledShader& shader,
                                                                  const PipelineOptions& /*options*/) {
    return guarded([&]() -> std::unique_ptr<driver::Pipeline> { return std::make_unique<Pipeline>(*this, shader); });
}

Result<std::unique_ptr<driver::Graph>> Device::create_graph(const driver::GraphDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Graph> { return std::make_unique<Graph>(*this, desc); });
}

void Device::prepare_guard() {
    const std::scoped_lock lock(guard_mutex_);
    if (!guard_) {
        constexpr const char* name = "indirect_guard.slang";
        guard_ = std::make_unique<Pipeline>(
            *this, compile({std::string(embedded_shader(name).value_or("")), name}, target(), {}));
    }
}

}  // namespace ingot::vulkan
