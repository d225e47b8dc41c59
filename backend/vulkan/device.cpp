#include "backend/vulkan/device.hpp"

#include "backend/vulkan/graph.hpp"
#include "backend/vulkan/image.hpp"
#include "backend/vulkan/pipeline.hpp"
#include "backend/vulkan/queue.hpp"

#include <algorithm>

namespace ingot::vulkan {
namespace {

VkDevice create_device(const InstanceApi& instance, const Adapter& adapter) {
    VulkanFeatures features = adapter.features;
    VkPhysicalDeviceConditionalRenderingFeaturesEXT conditions{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT, .conditionalRendering = VK_TRUE};
    if (adapter.has_conditional_rendering) {
        features.extensions.push_back(VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME);
    }
    MatrixSupport matrices = adapter.matrices;
    void* more = matrices.enable(features.extensions, adapter.has_conditional_rendering ? &conditions : nullptr);
    const std::vector<float> priorities(adapter.queue_count, 1.0F);
    const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = adapter.queue_family,
                                         .queueCount = adapter.queue_count,
                                         .pQueuePriorities = priorities.data()};
    const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = features.chain(more),
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queues,
                                  .enabledExtensionCount = static_cast<std::uint32_t>(features.extensions.size()),
                                  .ppEnabledExtensionNames = features.extensions.data()};
    VkDevice device = VK_NULL_HANDLE;
    check(instance.vkCreateDevice(adapter.physical, &info, nullptr, &device), "vkCreateDevice");
    return device;
}

}  // namespace

Device::Device(const InstanceApi& instance, const Adapter& adapter, const VulkanAdoption& engine, bool busy_waits)
    : instance_(instance),
      adapter_(adapter),
      busy_waits_(busy_waits && adapter.info.type != AdapterType::cpu),  // There the work needs the core.
      device_(engine.device == VK_NULL_HANDLE ? create_device(instance, adapter) : VK_NULL_HANDLE,
              {instance.vkDestroyDevice}),
      api_{instance.vkGetDeviceProcAddr, device_ ? device_.get() : engine.device},
      heap_(api_, adapter.info.limits.max_texture_handles),
      samplers_(api_),
      sender_(api_, adapter.info.type == AdapterType::cpu) {
    for (std::uint32_t i = 0; device_ && i < adapter.queue_count; ++i) {
        api_.vkGetDeviceQueue(api_.device, adapter.queue_family, i, &queues_.emplace_back().queue);
    }
    for (const VulkanQueue& given : engine.queues) {
        queues_.emplace_back().queue = given.queue;
        queues_.back().engine_lock = given.lock;
        queues_.back().is_known_outside = true;
    }
}

Device::~Device() {
    if (device_) {
        destroy_unless_exited([&] { api_.vkDeviceWaitIdle(api_.device); });
    }
}

Result<std::unique_ptr<driver::Memory>> Device::allocate(const driver::MemoryDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Memory> { return std::make_unique<Memory>(*this, desc); });
}

Result<std::unique_ptr<driver::Queue>> Device::create_queue(driver::QueueRole role) {
    // Service queues keep to the first quarter, where there is more than one to choose from.
    const auto split = queues_.begin() + static_cast<std::ptrdiff_t>(std::max<std::size_t>(queues_.size() / 4, 1));
    const bool service = role == driver::QueueRole::service || split == queues_.end();
    const auto quietest = std::ranges::min_element(service ? queues_.begin() : split, service ? split : queues_.end(),
                                                   {}, [](const SharedQueue& queue) { return queue.users.load(); });
    return guarded(
        [&]() -> std::unique_ptr<driver::Queue> { return std::make_unique<Queue>(*this, *quietest, busy_waits_); });
}

Result<std::unique_ptr<driver::Pipeline>> Device::create_pipeline(const CompiledShader& shader,
                                                                  const PipelineOptions& /*options*/) {
    return guarded([&]() -> std::unique_ptr<driver::Pipeline> { return std::make_unique<Pipeline>(*this, shader); });
}

Result<std::unique_ptr<driver::Graph>> Device::create_graph(const driver::GraphDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Graph> { return std::make_unique<Graph>(*this, desc); });
}

Result<std::unique_ptr<driver::Image>> Device::create_image(const driver::ImageDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Image> { return std::make_unique<Image>(*this, desc); });
}

Result<std::unique_ptr<driver::Semaphore>> Device::create_semaphore(const driver::SemaphoreDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Semaphore> { return std::make_unique<Semaphore>(api_, desc); });
}

Result<driver::WrappedMemory> Device::wrap_memory(const NativeBuffer& buffer) {
    return guarded(
        [&] { return driver::WrappedMemory{std::make_unique<Memory>(*this, buffer), buffer.vulkan_offset}; });
}

NativeDevice Device::native() const {
    return {.vulkan_instance = instance_.instance,
            .vulkan_physical_device = adapter_.physical,
            .vulkan_device = api_.device,
            .vulkan_queue_family = adapter_.queue_family};
}

bool Device::has_guard() const {
    const std::scoped_lock lock(guard_mutex_);
    return guard_ != nullptr;
}

void Device::set_guard(const CompiledShader& code) {
    const std::scoped_lock lock(guard_mutex_);
    if (!guard_) {
        guard_ = std::make_unique<Pipeline>(*this, code);
    }
}

}  // namespace ingot::vulkan
