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

/// Where a native node records its work. Only the members of the device's backend are set.
struct NativeRecording {
    /// A `CUstream` that is being captured, with its context current.
    void* cuda_stream = nullptr;
    /// A secondary `VkCommandBuffer` that has been begun, with its `VkDevice` and that device's `vkGetDeviceProcAddr`.
    void* vulkan_command_buffer = nullptr;
    void* vulkan_device = nullptr;
    void (*vulkan_get_device_proc_addr)() = nullptr;
    /// The buffers that the node declared, in order.
    std::span<const NativeBuffer> buffers{};
};

/// An error fails the `submit` that is recording.
using NativeCallback = std::function<Result<void>(const NativeRecording&)>;

}  // namespace ingot
