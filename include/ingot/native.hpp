#pragma once

#include <ingot/result.hpp>

#include <cstdint>
#include <functional>
#include <span>

namespace ingot {

struct NativeBuffer {
    /// A `CUdeviceptr` or a `VkDeviceAddress`.
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    /// On Vulkan, the `VkBuffer` that holds the bytes, and where they start in it.
    void* vulkan_buffer = nullptr;
    std::uint64_t vulkan_offset = 0;
};

/// In this struct and the structs below, only the members for the device's backend are set.
struct NativeTexture {
    /// A `CUmipmappedArray`. A texture of one level can instead be wrapped around a `CUarray`.
    void* cuda_mipmapped_array = nullptr;
    void* cuda_array = nullptr;
    /// A `VkImage`, which is in `VK_IMAGE_LAYOUT_GENERAL` whenever Ingot uses it.
    void* vulkan_image = nullptr;
    /// The `VkImageUsageFlags` that the image was created with.
    std::uint32_t vulkan_usage = 0;
    /// The image's `VkFormat`, which matters only for depth. Zero stands for the one that the texture's format names.
    /// An image that also has stencil, or that has 24 bits of depth, can be wrapped as `d32_float` with its format
    /// here.
    std::uint32_t vulkan_format = 0;
};

struct NativeTimeline {
    /// A `CUexternalSemaphore`, or a timeline `VkSemaphore`.
    void* cuda_semaphore = nullptr;
    void* vulkan_semaphore = nullptr;
};

/// Keeps threads from using a `VkQueue` at once.
struct QueueLock {
    std::function<void()> lock{};
    std::function<void()> unlock{};
};

struct NativeContext {
    /// A `CUstream`.
    void* cuda_stream = nullptr;
    /// A `VkQueue`, which other contexts may share, and the lock to hold while using the queue.
    void* vulkan_queue = nullptr;
    QueueLock vulkan_queue_lock{};
};

struct NativeDevice {
    /// A `CUcontext`, and its `CUdevice`.
    void* cuda_context = nullptr;
    int cuda_device = -1;
    void* vulkan_instance = nullptr;
    void* vulkan_physical_device = nullptr;
    void* vulkan_device = nullptr;
    std::uint32_t vulkan_queue_family = 0;
};

/// Where a native node or command records its work. Only the members of the device's backend are set.
struct NativeRecording {
    /// A `CUstream`, with its context current. For a node, the stream is being captured.
    void* cuda_stream = nullptr;
    /// A `VkCommandBuffer` that has been begun, with its `VkDevice` and that device's `vkGetDeviceProcAddr`. For a
    /// node, the command buffer is a secondary one.
    void* vulkan_command_buffer = nullptr;
    void* vulkan_device = nullptr;
    void (*vulkan_get_device_proc_addr)() = nullptr;
    /// The buffers that the node or command declared, in order.
    std::span<const NativeBuffer> buffers{};
};

/// An error from a node's callback fails the `submit` that is recording.
using NativeCallback = std::function<Result<void>(const NativeRecording&)>;

}  // namespace ingot
