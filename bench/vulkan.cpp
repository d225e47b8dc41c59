#include "bench/vulkan.hpp"

#include "support/basics.hpp"

#include <cstring>
#include <new>

namespace ingot::bench {

Vulkan::Vulkan(const std::array<std::uint8_t, 16>& uuid, bool imports_host_memory)
    : device_({.uuid = uuid, .graphics = false, .features = [imports_host_memory](VulkanFeatures& features) {
                   if (imports_host_memory) {
                       features.extensions.push_back(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
                   }
               }}) {
    volkLoadDevice(device_.device());
}

VulkanKernel Vulkan::create_kernel(std::span<const std::uint32_t> code, std::uint32_t push_constant_bytes) {
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
    VkPipelineLayout layout = device_.create(
        vkCreatePipelineLayout, vkDestroyPipelineLayout,
        VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 0, nullptr, 1, &range});
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                     .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                     .module = device_.create_shader(code),
                                                     .pName = "main"},
                                           .layout = layout};
    VkPipeline pipeline = VK_NULL_HANDLE;
    engine::check(vkCreateComputePipelines(device_.device(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
                  "vkCreateComputePipelines");
    return {device_.own(pipeline, vkDestroyPipeline), layout};
}

VulkanBuffer Vulkan::import_host_buffer(std::uint64_t bytes) {
    constexpr auto type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
    void* host = pages_.emplace_back(std::aligned_alloc(2 * mib, bytes)).get();
    if (host == nullptr) {
        throw std::bad_alloc();
    }
    std::memset(host, 0, bytes);  // So that both drivers pin pages that exist.

    const VkExternalMemoryBufferCreateInfo external{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
                                                    type};
    VkBuffer buffer = device_.create(vkCreateBuffer, vkDestroyBuffer,
                                     VkBufferCreateInfo{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, &external, 0, bytes,
                                                        VK_BUFFER_USAGE_TRANSFER_SRC_BIT});
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device_.device(), buffer, &needs);
    VkMemoryHostPointerPropertiesEXT pointer{.sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    engine::check(vkGetMemoryHostPointerPropertiesEXT(device_.device(), type, host, &pointer),
                  "vkGetMemoryHostPointerPropertiesEXT");
    const VkImportMemoryHostPointerInfoEXT imported{VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr,
                                                    type, host};
    VkDeviceMemory memory = device_.allocate({bytes, needs.alignment, needs.memoryTypeBits & pointer.memoryTypeBits},
                                             VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, &imported);
    engine::check(vkBindBufferMemory(device_.device(), buffer, memory, 0), "vkBindBufferMemory");
    return {.buffer = buffer, .host = host};
}

VulkanMemory::VulkanMemory(Vulkan& vulkan, std::uint64_t bytes)
    : device_(&vulkan.device()),
      memory_(device_->create_buffer(bytes, false)),
      staging_(device_->create_buffer(bytes, true)) {}

void VulkanMemory::copy(const VulkanBuffer& from, const VulkanBuffer& to, const VkBufferCopy& region) const {
    device_->run(device_->record([&](VkCommandBuffer commands) {
        engine::full_barrier(commands);
        vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
        engine::full_barrier(commands);
    }));
}

void write_words(const VulkanMemory& target, std::span<const std::uint32_t> words, std::uint64_t first_word) {
    std::memcpy(target.staging_.host, words.data(), words.size_bytes());
    target.copy(target.staging_, target.memory_, {0, first_word * sizeof(std::uint32_t), words.size_bytes()});
}

void read_words(const VulkanMemory& source, std::span<std::uint32_t> words, std::uint64_t first_word) {
    source.copy(source.memory_, source.staging_, {first_word * sizeof(std::uint32_t), 0, words.size_bytes()});
    std::memcpy(words.data(), source.staging_.host, words.size_bytes());
}

}  // namespace ingot::bench
