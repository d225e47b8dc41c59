#pragma once

/// Vulkan's functions, from a loader that is opened on first use.

#include "support/failure.hpp"

#include <vulkan/vulkan_core.h>

#include <functional>
#include <memory>
#include <type_traits>
#include <vector>

namespace ingot::vulkan {

/// Throws `unavailable` if there is no loader.
PFN_vkGetInstanceProcAddr loader();

#define INGOT_INSTANCE_FUNCTION(name) PFN_##name name = reinterpret_cast<PFN_##name>(find(instance, #name))
#define INGOT_DEVICE_FUNCTION(name) PFN_##name name = reinterpret_cast<PFN_##name>(find(device, #name))

/// Made as `InstanceApi{vkGetInstanceProcAddr, instance}`. The functions of an extension that is not enabled are null.
struct InstanceApi {
    PFN_vkGetInstanceProcAddr find = nullptr;
    VkInstance instance = VK_NULL_HANDLE;
    INGOT_INSTANCE_FUNCTION(vkDestroyInstance);
    INGOT_INSTANCE_FUNCTION(vkCreateDebugUtilsMessengerEXT);
    INGOT_INSTANCE_FUNCTION(vkDestroyDebugUtilsMessengerEXT);
    INGOT_INSTANCE_FUNCTION(vkCmdBeginDebugUtilsLabelEXT);
    INGOT_INSTANCE_FUNCTION(vkCmdEndDebugUtilsLabelEXT);
    INGOT_INSTANCE_FUNCTION(vkEnumeratePhysicalDevices);
    INGOT_INSTANCE_FUNCTION(vkEnumerateDeviceExtensionProperties);
    INGOT_INSTANCE_FUNCTION(vkEnumerateDeviceLayerProperties);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceProperties);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceProperties2);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceFeatures2);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceMemoryProperties);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceQueueFamilyProperties);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceFormatProperties2);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceImageFormatProperties2);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceExternalBufferProperties);
    INGOT_INSTANCE_FUNCTION(vkGetPhysicalDeviceExternalSemaphoreProperties);
    INGOT_INSTANCE_FUNCTION(vkCreateDevice);
    INGOT_INSTANCE_FUNCTION(vkDestroyDevice);
    INGOT_INSTANCE_FUNCTION(vkGetDeviceProcAddr);
};

/// Made as `DeviceApi{vkGetDeviceProcAddr, device}`.
struct DeviceApi {
    PFN_vkGetDeviceProcAddr find = nullptr;
    VkDevice device = VK_NULL_HANDLE;
    INGOT_DEVICE_FUNCTION(vkGetDeviceQueue);
    INGOT_DEVICE_FUNCTION(vkCreateBuffer);
    INGOT_DEVICE_FUNCTION(vkDestroyBuffer);
    INGOT_DEVICE_FUNCTION(vkGetBufferMemoryRequirements);
    INGOT_DEVICE_FUNCTION(vkGetBufferDeviceAddress);
    INGOT_DEVICE_FUNCTION(vkAllocateMemory);
    INGOT_DEVICE_FUNCTION(vkFreeMemory);
    INGOT_DEVICE_FUNCTION(vkBindBufferMemory);
    INGOT_DEVICE_FUNCTION(vkMapMemory);
    INGOT_DEVICE_FUNCTION(vkGetMemoryFdKHR);
    INGOT_DEVICE_FUNCTION(vkGetSemaphoreFdKHR);
    INGOT_DEVICE_FUNCTION(vkImportSemaphoreFdKHR);
    INGOT_DEVICE_FUNCTION(vkCreateImage);
    INGOT_DEVICE_FUNCTION(vkDestroyImage);
    INGOT_DEVICE_FUNCTION(vkGetImageMemoryRequirements);
    INGOT_DEVICE_FUNCTION(vkBindImageMemory);
    INGOT_DEVICE_FUNCTION(vkCreateImageView);
    INGOT_DEVICE_FUNCTION(vkDestroyImageView);
    INGOT_DEVICE_FUNCTION(vkCreateSampler);
    INGOT_DEVICE_FUNCTION(vkDestroySampler);
    INGOT_DEVICE_FUNCTION(vkCreateDescriptorSetLayout);
    INGOT_DEVICE_FUNCTION(vkDestroyDescriptorSetLayout);
    INGOT_DEVICE_FUNCTION(vkCreateDescriptorPool);
    INGOT_DEVICE_FUNCTION(vkDestroyDescriptorPool);
    INGOT_DEVICE_FUNCTION(vkResetDescriptorPool);
    INGOT_DEVICE_FUNCTION(vkAllocateDescriptorSets);
    INGOT_DEVICE_FUNCTION(vkUpdateDescriptorSets);
    INGOT_DEVICE_FUNCTION(vkCreateShaderModule);
    INGOT_DEVICE_FUNCTION(vkDestroyShaderModule);
    INGOT_DEVICE_FUNCTION(vkCreatePipelineLayout);
    INGOT_DEVICE_FUNCTION(vkDestroyPipelineLayout);
    INGOT_DEVICE_FUNCTION(vkCreateComputePipelines);
    INGOT_DEVICE_FUNCTION(vkDestroyPipeline);
    INGOT_DEVICE_FUNCTION(vkCreateSemaphore);
    INGOT_DEVICE_FUNCTION(vkDestroySemaphore);
    INGOT_DEVICE_FUNCTION(vkGetSemaphoreCounterValue);
    INGOT_DEVICE_FUNCTION(vkWaitSemaphores);
    INGOT_DEVICE_FUNCTION(vkCreateCommandPool);
    INGOT_DEVICE_FUNCTION(vkDestroyCommandPool);
    INGOT_DEVICE_FUNCTION(vkAllocateCommandBuffers);
    INGOT_DEVICE_FUNCTION(vkBeginCommandBuffer);
    INGOT_DEVICE_FUNCTION(vkEndCommandBuffer);
    INGOT_DEVICE_FUNCTION(vkResetCommandBuffer);
    INGOT_DEVICE_FUNCTION(vkQueueSubmit);
    INGOT_DEVICE_FUNCTION(vkDeviceWaitIdle);
    INGOT_DEVICE_FUNCTION(vkQueueWaitIdle);
    INGOT_DEVICE_FUNCTION(vkCmdPipelineBarrier);
    INGOT_DEVICE_FUNCTION(vkCmdBindPipeline);
    INGOT_DEVICE_FUNCTION(vkCmdPushConstants);
    INGOT_DEVICE_FUNCTION(vkCmdDispatch);
    INGOT_DEVICE_FUNCTION(vkCmdDispatchIndirect);
    INGOT_DEVICE_FUNCTION(vkCmdBeginConditionalRenderingEXT);
    INGOT_DEVICE_FUNCTION(vkCmdEndConditionalRenderingEXT);
    INGOT_DEVICE_FUNCTION(vkCmdFillBuffer);
    INGOT_DEVICE_FUNCTION(vkCmdCopyBuffer);
    INGOT_DEVICE_FUNCTION(vkCmdCopyImage);
    INGOT_DEVICE_FUNCTION(vkCmdCopyBufferToImage);
    INGOT_DEVICE_FUNCTION(vkCmdCopyImageToBuffer);
    INGOT_DEVICE_FUNCTION(vkCmdBindDescriptorSets);
    INGOT_DEVICE_FUNCTION(vkCmdExecuteCommands);
    INGOT_DEVICE_FUNCTION(vkCreateQueryPool);
    INGOT_DEVICE_FUNCTION(vkDestroyQueryPool);
    INGOT_DEVICE_FUNCTION(vkCmdResetQueryPool);
    INGOT_DEVICE_FUNCTION(vkCmdWriteTimestamp);
    INGOT_DEVICE_FUNCTION(vkCmdCopyQueryPoolResults);
};

[[noreturn]] void fail_call(VkResult result, const char* call);

inline void check(VkResult result, const char* call) {
    if (result < 0) [[unlikely]] {
        fail_call(result, call);
    }
}

/// The list from one of Vulkan's functions that are called twice; `call` takes the count and the array.
template <class T, class Call>
std::vector<T> enumerate(const Call& call) {
    std::uint32_t count = 0;
    call(&count, static_cast<T*>(nullptr));
    std::vector<T> items(count);
    call(&count, items.data());
    items.resize(count);
    return items;
}

/// A driver shuts down in its own exit handlers, which run before the destructors of older static objects, and it
/// crashes if it is called after that. Call this once a driver is in use, so that the two below see it coming.
void watch_for_exit();
/// Leaves the object to the system if the driver has shut down.
void destroy_unless_exited(const std::function<void()>& destroy);
/// Throws if it has.
void check_not_exited();

/// Destroys an object of an instance or a device.
template <class Parent, class T>
struct Destroy {
    Parent parent{};
    void (*destroy)(Parent, T, const VkAllocationCallbacks*) = nullptr;

    void operator()(T object) const {
        destroy_unless_exited([this, object] { destroy(parent, object, nullptr); });
    }
};

template <class T, class Parent = VkDevice>
using Unique = std::unique_ptr<std::remove_pointer_t<T>, Destroy<Parent, T>>;

/// Calls one of the `vkCreate` functions, and owns the result.
template <class Parent, class Info, class T>
Unique<T, Parent> create(Parent parent, VkResult (*make)(Parent, const Info*, const VkAllocationCallbacks*, T*),
                         void (*destroy)(Parent, T, const VkAllocationCallbacks*), const Info& info, const char* call) {
    T object = VK_NULL_HANDLE;
    check(make(parent, &info, nullptr, &object), call);
    return {object, {parent, destroy}};
}

}  // namespace ingot::vulkan
