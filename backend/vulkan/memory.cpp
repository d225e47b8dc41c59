#include "backend/vulkan/memory.hpp"

namespace ingot::vulkan {
namespace {

std::uint32_t choose_type(const VkPhysicalDeviceMemoryProperties& memory, std::uint32_t allowed,
                          driver::MemoryKind kind) {
    constexpr VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    using Preferences = std::array<VkMemoryPropertyFlags, 2>;
    const Preferences preferences = kind == driver::MemoryKind::host
                                        ? Preferences{mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mappable}
                                        : Preferences{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    for (const VkMemoryPropertyFlags wanted : preferences) {
        for (std::uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
            if ((allowed >> i & 1U) != 0 && (memory.memoryTypes[i].propertyFlags & wanted) == wanted) {
                return i;
            }
        }
    }
    fail(ErrorCode::unsupported, "the device has no memory type for buffers");
}

}  // namespace

Memory::Memory(const Device& device, const driver::MemoryDesc& desc) : size_(desc.size) {
    const DeviceApi& api = device.api();
    const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                    .size = size_,
                                    .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                             VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                                             VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    buffer_ = create(api.device, api.vkCreateBuffer, api.vkDestroyBuffer, buffer, "vkCreateBuffer");
    VkMemoryRequirements needs{};
    api.vkGetBufferMemoryRequirements(api.device, buffer_.get(), &needs);

    const VkPhysicalDeviceMemoryProperties& properties = device.adapter().memory;
    const std::uint32_t type = choose_type(properties, needs.memoryTypeBits, desc.kind);
    if (const VkDeviceSize heap = properties.memoryHeaps[properties.memoryTypes[type].heapIndex].size;
        needs.size > heap) {
        fail(ErrorCode::out_of_memory, "the heap has {} bytes in all", heap);
    }
    const VkMemoryAllocateFlagsInfo flags{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                          .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size, type};
    memory_ = create(api.device, api.vkAllocateMemory, api.vkFreeMemory, allocation, "vkAllocateMemory");
    check(api.vkBindBufferMemory(api.device, buffer_.get(), memory_.get(), 0), "vkBindBufferMemory");
    if (desc.kind == driver::MemoryKind::host) {
        check(api.vkMapMemory(api.device, memory_.get(), 0, VK_WHOLE_SIZE, 0, &host_), "vkMapMemory");
    }
    const VkBufferDeviceAddressInfo address{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                            .buffer = buffer_.get()};
    address_ = api.vkGetBufferDeviceAddress(api.device, &address);
}

}  // namespace ingot::vulkan
