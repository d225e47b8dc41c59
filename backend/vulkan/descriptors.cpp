#include "backend/vulkan/descriptors.hpp"

#include <array>

namespace ingot::vulkan {
namespace {

constexpr std::array heap_types{VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
                                VK_DESCRIPTOR_TYPE_SAMPLER};

/// A sampler's place in the heap has a bit for each of its two filters, and then its wraps and its border as they are
/// packed.
constexpr std::uint32_t heap_samplers = 1U << 10;

Unique<VkDescriptorSetLayout> create_layout(const DeviceApi& api, std::span<const VkDescriptorType> types,
                                            std::uint32_t images, std::uint32_t samplers,
                                            VkDescriptorSetLayoutCreateInfo info) {
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (const VkDescriptorType type : types) {
        bindings.push_back({static_cast<std::uint32_t>(bindings.size()), type,
                            type == VK_DESCRIPTOR_TYPE_SAMPLER ? samplers : images, VK_SHADER_STAGE_COMPUTE_BIT});
    }
    info.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO;
    info.bindingCount = static_cast<std::uint32_t>(bindings.size());
    info.pBindings = bindings.data();
    return create(api.device, api.vkCreateDescriptorSetLayout, api.vkDestroyDescriptorSetLayout, info,
                  "vkCreateDescriptorSetLayout");
}

Unique<VkDescriptorPool> create_pool(const DeviceApi& api, std::uint32_t sets, std::uint32_t images,
                                     std::uint32_t samplers, VkDescriptorPoolCreateFlags flags) {
    const std::array<VkDescriptorPoolSize, 3> sizes{
        {{heap_types[0], images}, {heap_types[1], images}, {VK_DESCRIPTOR_TYPE_SAMPLER, samplers}}};
    const VkDescriptorPoolCreateInfo info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, flags, sets, sizes.size(), sizes.data()};
    return create(api.device, api.vkCreateDescriptorPool, api.vkDestroyDescriptorPool, info, "vkCreateDescriptorPool");
}

VkDescriptorSet allocate_set(const DeviceApi& api, VkDescriptorPool pool, VkDescriptorSetLayout layout) {
    const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1, &layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(api.vkAllocateDescriptorSets(api.device, &info, &set), "vkAllocateDescriptorSets");
    return set;
}

}  // namespace

Unique<VkDescriptorSetLayout> create_set_layout(const DeviceApi& api, std::span<const VkDescriptorType> types) {
    return create_layout(api, types, 1, 1, {});
}

VkDescriptorSet DescriptorArena::allocate(VkDescriptorSetLayout layout, std::uint32_t descriptors) {
    constexpr std::uint32_t pool_size = 256;  // No pipeline has more bindings.
    if (descriptors > room_) {
        if (used_ == pools_.size()) {
            pools_.push_back(create_pool(*api_, pool_size, pool_size, pool_size, 0));
        }
        ++used_;
        room_ = pool_size;
    }
    room_ -= descriptors;
    return allocate_set(*api_, pools_[used_ - 1].get(), layout);
}

void DescriptorArena::reset() {
    for (room_ = 0; used_ != 0; --used_) {
        api_->vkResetDescriptorPool(api_->device, pools_[used_ - 1].get(), 0);
    }
}

VkDescriptorSetLayout TextureHeap::layout() {
    const std::scoped_lock lock(mutex_);
    if (set_ == VK_NULL_HANDLE) {
        constexpr VkDescriptorBindingFlags each = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT |
                                                  VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT |
                                                  VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT;
        const std::array all{each, each, each};
        const VkDescriptorSetLayoutBindingFlagsCreateInfo flags{
            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, nullptr, all.size(), all.data()};
        layout_ = create_layout(api_, heap_types, capacity_, heap_samplers,
                                {.pNext = &flags, .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT});
        pool_ = create_pool(api_, 1, capacity_, heap_samplers, VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT);
        set_ = allocate_set(api_, pool_.get(), layout_.get());
    }
    return layout_.get();
}

std::uint32_t TextureHeap::add(VkImageView sampled, VkImageView storage) {
    layout();
    const std::scoped_lock lock(mutex_);
    if (free_.empty() && next_ == capacity_) {
        fail(ErrorCode::out_of_slots,
             "the device's limit (max_texture_handles) of {} textures and views have a bindless index already",
             capacity_);
    }
    if (free_.empty()) {
        free_.push_back(next_++);
    }
    const std::uint32_t index = free_.back();
    free_.pop_back();
    for (std::uint32_t binding = 0; binding < (storage != VK_NULL_HANDLE ? 2U : 1U); ++binding) {
        const VkDescriptorImageInfo image{VK_NULL_HANDLE, binding == 0 ? sampled : storage, VK_IMAGE_LAYOUT_GENERAL};
        const VkWriteDescriptorSet write{
            VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set_, binding, index, 1, heap_types.at(binding), &image};
        api_.vkUpdateDescriptorSets(api_.device, 1, &write, 0, nullptr);
    }
    return index;
}

void TextureHeap::add_samplers(Samplers& samplers) {
    const std::scoped_lock lock(mutex_);
    if (has_samplers_) {
        return;
    }
    std::vector<VkDescriptorImageInfo> all(heap_samplers);
    for (std::uint32_t place = 0; place < heap_samplers; ++place) {
        all[place].sampler = samplers.get((place & 1) | (place & 2) << 1 | (place & ~3U) << 2);
    }
    const VkWriteDescriptorSet write{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set_, 2, 0, heap_samplers, heap_types[2], all.data()};
    api_.vkUpdateDescriptorSets(api_.device, 1, &write, 0, nullptr);
    has_samplers_ = true;
}

void TextureHeap::remove(std::uint32_t index) {
    const std::scoped_lock lock(mutex_);
    free_.push_back(index);
}

VkSampler Samplers::get(std::uint64_t packed) {
    const auto field = [&](unsigned position) { return packed >> (2 * position) & 3; };
    // A device has few samplers, so the members that make no difference are left out. Shaders do their own comparing.
    const bool has_border = (field(2) == 3 || field(3) == 3 || field(4) == 3) && field(5) != 3;
    packed &= has_border ? 0xfffU : 0x3ffU;
    const std::scoped_lock lock(mutex_);
    Unique<VkSampler>& sampler = samplers_[packed];
    if (!sampler) {
        // The filters and the wrap modes have Vulkan's own numbers.
        constexpr std::array borders{VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK, VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK,
                                     VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE};
        const VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                       .magFilter = static_cast<VkFilter>(field(0)),
                                       .minFilter = static_cast<VkFilter>(field(0)),
                                       .mipmapMode = static_cast<VkSamplerMipmapMode>(field(1)),
                                       .addressModeU = static_cast<VkSamplerAddressMode>(field(2)),
                                       .addressModeV = static_cast<VkSamplerAddressMode>(field(3)),
                                       .addressModeW = static_cast<VkSamplerAddressMode>(field(4)),
                                       .maxLod = VK_LOD_CLAMP_NONE,
                                       .borderColor = borders.at(field(5))};
        sampler = create(api_.device, api_.vkCreateSampler, api_.vkDestroySampler, info, "vkCreateSampler");
    }
    return sampler.get();
}

}  // namespace ingot::vulkan
