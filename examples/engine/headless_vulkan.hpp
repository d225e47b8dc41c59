#pragma once

/// The least that an engine has: a Vulkan device of its own, with no window. Errors are thrown as `std::runtime_error`.
/// The tests and the benchmarks use it too.

#include <volk.h>

#include <ingot/vulkan_interop.hpp>

#include <array>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace engine {

void check(VkResult result, const char* call);

class HeadlessVulkan {
public:
    struct Options {
        /// Turns on the validation layers, which report here.
        std::function<void(const char* message)> validation{};
        /// With none, the most capable GPU.
        std::optional<std::array<std::uint8_t, 16>> uuid{};
        /// Otherwise it takes a family that only computes, if there is one.
        bool graphics = true;
        /// The most to take.
        std::uint32_t queues = 1;
        /// Adds the engine's own to the features that Ingot asks for.
        std::function<void(ingot::VulkanFeatures&)> features{};
        /// Enables conditional rendering, if the GPU has it.
        bool conditions = true;
    };

    struct Buffer {
        VkBuffer buffer = VK_NULL_HANDLE;
        VkDeviceAddress address = 0;
        /// Null for device memory.
        void* host = nullptr;
    };

    /// A value of a timeline semaphore.
    struct Point {
        VkSemaphore semaphore = VK_NULL_HANDLE;
        std::uint64_t value = 0;
    };

    explicit HeadlessVulkan(Options options);

    /// What lets Ingot work on this device.
    ingot::VulkanAdoption adoption();
    VkDevice device() const { return device_; }
    std::uint32_t queue_family() const { return queue_info_.queueFamilyIndex; }
    bool has_conditions() const { return conditions_.conditionalRendering != 0; }

    /// Calls one of the `vkCreate` functions. The object lasts as long as the device.
    template <class Info, class T>
    T create(VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, T*),
             void (*destroy)(VkDevice, T, const VkAllocationCallbacks*), const Info& info) {
        T object = VK_NULL_HANDLE;
        check(make(device_, &info, nullptr, &object), "creating a Vulkan object");
        return own(object, destroy);
    }
    template <class T>
    T own(T object, void (*destroy)(VkDevice, T, const VkAllocationCallbacks*)) {
        cleanup_.steps.emplace_back([device = device_, object, destroy] { destroy(device, object, nullptr); });
        return object;
    }

    /// `next` extends the `VkMemoryAllocateInfo`.
    VkDeviceMemory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags wanted,
                            const void* next = nullptr);
    /// For storage, transfers and device addresses.
    Buffer create_buffer(VkDeviceSize size, bool on_host);
    VkShaderModule create_shader(std::span<const std::uint32_t> code);
    VkSemaphore create_timeline();

    /// Records a new command buffer, or the given one again. It can be submitted any number of times, unless `flags`
    /// say not.
    VkCommandBuffer record(const std::function<void(VkCommandBuffer)>& body, VkCommandBuffer commands = VK_NULL_HANDLE,
                           VkCommandBufferUsageFlags flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    /// To the first queue. A point with no semaphore is left out.
    void submit(VkCommandBuffer commands, Point wait, Point signal);
    void wait(Point point) const;
    /// Throws after that many seconds, and as soon as the device is lost.
    void wait_at_most(Point point, std::uint32_t seconds);
    /// Submits and waits.
    void run(VkCommandBuffer commands);

private:
    /// Undoes what was done, the last first, also when the constructor throws.
    struct Cleanup {
        Cleanup() = default;
        Cleanup(const Cleanup&) = delete;
        Cleanup& operator=(const Cleanup&) = delete;
        ~Cleanup();

        VkDevice busy = VK_NULL_HANDLE;
        std::vector<std::function<void()>> steps;
    };

    void create_instance();
    void choose_gpu();
    void create_device();

    Options options_;
    ingot::VulkanGpu gpu_;
    ingot::VulkanFeatures features_;
    VkPhysicalDeviceConditionalRenderingFeaturesEXT conditions_{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_CONDITIONAL_RENDERING_FEATURES_EXT};
    std::vector<float> priorities_;
    VkDeviceQueueCreateInfo queue_info_{};
    VkDeviceCreateInfo create_info_{};
    VkDevice device_ = VK_NULL_HANDLE;
    std::vector<VkQueue> queues_;
    /// Of the first queue; the engine leaves the others to Ingot.
    std::mutex queue_mutex_;
    VkCommandPool pool_ = VK_NULL_HANDLE;
    Point done_;
    Cleanup cleanup_;
};

/// Orders all earlier commands, and their writes, before all later ones and the host.
void full_barrier(VkCommandBuffer commands);

}  // namespace engine
