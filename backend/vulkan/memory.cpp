#include "backend/vulkan/memory.hpp"

#include "support/os.hpp"

namespace ingot::vulkan {
namespace {

std::uint64_t address_of(const DeviceApi& api, VkBuffer buffer) {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = buffer};
    return api.vkGetBufferDeviceAddress(api.device, &info);
}

/// The type that the exporter says, which its driver must be this one to mean the same by.
std::optional<std::uint32_t> imported_type(const Adapter& adapter, const SharedMemory& memory, std::uint32_t allowed) {
    if (memory.driver_uuid.value_or(adapter.driver_uuid) != adapter.driver_uuid) {
        fail(ErrorCode::wrong_device, "the memory comes from another driver of this GPU than {}", adapter.info.driver);
    }
    const std::optional<std::uint32_t> type = memory.memory_type;
    if (type && (*type >= adapter.memory.memoryTypeCount || (allowed >> *type & 1U) == 0)) {
        fail(ErrorCode::unsupported, "the shared memory is of type {}, which cannot hold it", *type);
    }
    return type;
}

/// All that shared memory allows of the usages that engines want, besides Ingot's own.
VkBufferUsageFlags usage_for(const Device& device, const driver::MemoryDesc& desc) {
    constexpr VkBufferUsageFlags own = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                       VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
                                       VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    const auto allows = [&](VkBufferUsageFlags usage) {
        if (!desc.shareable && desc.imported == nullptr) {
            return true;
        }
        const VkPhysicalDeviceExternalBufferInfo info{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_BUFFER_INFO, nullptr,
                                                      0, usage, shared_memory_type};
        VkExternalBufferProperties properties{.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
        device.instance().vkGetPhysicalDeviceExternalBufferProperties(device.adapter().physical, &info, &properties);
        return can_share(properties.externalMemoryProperties, desc);
    };
    if (!allows(own)) {
        fail(ErrorCode::unsupported, "{} cannot {} a buffer that shaders reach by address in this way",
             device.adapter().info.name, desc.shareable ? "export" : "import");
    }
    const bool holds_conditions = device.has_conditions() && !desc.shareable && desc.imported == nullptr;
    VkBufferUsageFlags usage = holds_conditions ? own | VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT : own;
    for (const VkBufferUsageFlags more :
         {VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, VK_BUFFER_USAGE_INDEX_BUFFER_BIT, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT}) {
        usage |= allows(usage | more) ? more : 0;
    }
    return usage;
}

}  // namespace

std::uint32_t choose_memory_type(const Adapter& adapter, std::uint32_t allowed, driver::MemoryKind kind) {
    constexpr VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    using Preferences = std::array<VkMemoryPropertyFlags, 2>;
    const Preferences preferences = kind == driver::MemoryKind::host
                                        ? Preferences{mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mappable}
                                        : Preferences{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0};
    for (const VkMemoryPropertyFlags wanted : preferences) {
        for (std::uint32_t i = 0; i < adapter.memory.memoryTypeCount; ++i) {
            if ((allowed >> i & 1U) != 0 && (adapter.memory.memoryTypes[i].propertyFlags & wanted) == wanted) {
                return i;
            }
        }
    }
    fail(ErrorCode::unsupported, "the device has no memory type for it");
}

bool can_share(const VkExternalMemoryProperties& properties, const driver::MemoryDesc& desc) {
    const auto has = [&](VkExternalMemoryFeatureFlags flag) { return (properties.externalMemoryFeatures & flag) != 0; };
    return desc.imported == nullptr
               ? has(VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT)
               : has(VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT) &&
                     (desc.imported->dedicated || !has(VK_EXTERNAL_MEMORY_FEATURE_DEDICATED_ONLY_BIT));
}

Backing::Backing(const Device& device, const driver::MemoryDesc& desc, const VkMemoryRequirements& needs,
                 VkBuffer buffer, VkImage image)
    : device_(&device), size_(desc.imported != nullptr ? desc.imported->size : needs.size) {
    const VkPhysicalDeviceMemoryProperties& properties = device.adapter().memory;
    const auto given =
        desc.imported != nullptr ? imported_type(device.adapter(), *desc.imported, needs.memoryTypeBits) : std::nullopt;
    type_ = given ? *given : choose_memory_type(device.adapter(), needs.memoryTypeBits, desc.kind);
    if (const VkDeviceSize heap = properties.memoryHeaps[properties.memoryTypes[type_].heapIndex].size; size_ > heap) {
        fail(ErrorCode::out_of_memory, "the heap has {} bytes in all", heap);
    }
    if (needs.size > size_) {
        fail(ErrorCode::out_of_range, "it needs {} bytes, but the shared memory has {}", needs.size, size_);
    }
    SystemHandle imported = desc.imported != nullptr ? os::duplicate(desc.imported->handle) : SystemHandle();
    VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, size_, type_};
    VkMemoryAllocateFlagsInfo addressed{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                        VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryDedicatedAllocateInfo dedicated{VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, nullptr, image, buffer};
    VkExportMemoryAllocateInfo exporting{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, shared_memory_type};
    VkImportMemoryFdInfoKHR importing{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, shared_memory_type,
                                      imported.get()};
    const auto link_if = [&](bool wanted, auto& more) {
        if (wanted) {
            more.pNext = std::exchange(info.pNext, &more);
        }
    };
    link_if(buffer != VK_NULL_HANDLE, addressed);
    link_if(desc.shareable || (desc.imported != nullptr && desc.imported->dedicated), dedicated);
    link_if(desc.shareable, exporting);
    link_if(desc.imported != nullptr, importing);
    const DeviceApi& api = device.api();
    memory_ = create(api.device, api.vkAllocateMemory, api.vkFreeMemory, info, "vkAllocateMemory");
    imported.release();  // The driver has it now.
}

Result<SharedMemory> Backing::export_memory() const {
    return guarded([&] {
        const VkMemoryGetFdInfoKHR info{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, memory_.get(),
                                        shared_memory_type};
        int descriptor = -1;
        check(device_->api().vkGetMemoryFdKHR(device_->api().device, &info, &descriptor), "vkGetMemoryFdKHR");
        return SharedMemory{SystemHandle(descriptor), size_, true, {}, device_->adapter().driver_uuid, type_};
    });
}

Memory::Memory(const Device& device, const driver::MemoryDesc& desc) : size_(desc.size) {
    const DeviceApi& api = device.api();
    const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                    shared_memory_type};
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .pNext = desc.shareable || desc.imported != nullptr ? &external : nullptr,
                                  .size = size_,
                                  .usage = usage_for(device, desc)};
    own_buffer_ = create(api.device, api.vkCreateBuffer, api.vkDestroyBuffer, among_families(device.adapter(), info),
                         "vkCreateBuffer");
    buffer_ = own_buffer_.get();  // NOLINT(cppcoreguidelines-prefer-member-initializer): it is made just above.
    VkMemoryRequirements needs{};
    api.vkGetBufferMemoryRequirements(api.device, buffer_, &needs);
    backing_ = Backing(device, desc, needs, buffer_, VK_NULL_HANDLE);
    check(api.vkBindBufferMemory(api.device, buffer_, backing_.get(), 0), "vkBindBufferMemory");
    if (desc.kind == driver::MemoryKind::host) {
        check(api.vkMapMemory(api.device, backing_.get(), 0, VK_WHOLE_SIZE, 0, &host_), "vkMapMemory");
    }
    address_ = address_of(api, buffer_);
}

Memory::Memory(const Device& device, const NativeBuffer& wrapped)
    : buffer_(static_cast<VkBuffer>(wrapped.vulkan_buffer)), size_(wrapped.vulkan_offset + wrapped.size) {
    if (buffer_ == VK_NULL_HANDLE) {
        fail(ErrorCode::invalid_argument, "on Vulkan a wrapped buffer needs a vulkan_buffer");
    }
    VkMemoryRequirements needs{};
    device.api().vkGetBufferMemoryRequirements(device.api().device, buffer_, &needs);
    if (wrapped.vulkan_offset > needs.size || wrapped.size > needs.size - wrapped.vulkan_offset) {
        fail(ErrorCode::out_of_range, "{} bytes at offset {} run past the end of the VkBuffer, which has at most {}",
             wrapped.size, wrapped.vulkan_offset, needs.size);
    }
    address_ = address_of(device.api(), buffer_);
}

}  // namespace ingot::vulkan
