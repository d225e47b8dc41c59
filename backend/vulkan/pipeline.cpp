#include "backend/vulkan/pipeline.hpp"

#include "backend/vulkan/formats.hpp"
#include "backend/vulkan/image.hpp"
#include "backend/vulkan/shader_support.hpp"
#include "slang/compiler.hpp"

#include <algorithm>
#include <cstring>

namespace ingot::vulkan {
namespace {

/// What every Vulkan device has, and so the most that a shader's code uses.
constexpr std::uint32_t push_constant_bytes = 128;

bool is_for_waves(std::uint32_t capability) {
    return (capability >= spv::CapabilityGroupNonUniform && capability <= spv::CapabilityGroupNonUniformQuad) ||
           capability == spv::CapabilityGroupNonUniformPartitionedNV;
}

void check_counts(const Adapter& adapter, std::span<const VkDescriptorType> types) {
    const auto at_most = [&](VkDescriptorType type, std::uint32_t limit, const char* noun) {
        if (const auto count = std::ranges::count(types, type); count > limit) {
            fail(ErrorCode::limit_exceeded, "the shader takes {} {}; the device's limit is {}", count, noun, limit);
        }
    };
    at_most(VK_DESCRIPTOR_TYPE_SAMPLER, adapter.limits.maxPerStageDescriptorSamplers, "samplers");
    at_most(VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, adapter.limits.maxPerStageDescriptorSampledImages, "sampled textures");
    at_most(VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, adapter.limits.maxPerStageDescriptorStorageImages, "storage images");
}

}  // namespace

Pipeline::Pipeline(Device& device, const CompiledShader& shader)
    : device_(device),
      symbol_(shader.symbol),
      push_size_(shader.arguments.blocks[0].size - static_cast<std::uint32_t>(8 * shader.arguments.images.size())) {
    const VkPhysicalDeviceFeatures& features = device.adapter().features.core.features;
    Formats trial;
    for (const ArgumentLayout::Image& image : shader.arguments.images) {
        const Parameter& parameter = shader.reflection.parameters[image.parameter];
        const bool is_storage = parameter.access != Access::read;
        types_.push_back(parameter.kind == ParameterKind::sampler ? VK_DESCRIPTOR_TYPE_SAMPLER
                         : is_storage                             ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                                                                  : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE);
        needs_format_.push_back(is_storage && (features.shaderStorageImageWriteWithoutFormat == 0 ||
                                               (image.loads && features.shaderStorageImageReadWithoutFormat == 0)));
        trial.push_back(needs_format_.back() ? spv::ImageFormatRgba8 : spv::ImageFormatUnknown);
    }
    check_counts(device.adapter(), types_);
    if (std::ranges::find(trial, spv::ImageFormatRgba8) != trial.end()) {
        code_ = shader.code;
    }
    check_support(device.adapter(), code_.empty() ? shader : with_formats(trial));
    if (std::ranges::any_of(shader.capabilities, is_for_waves)) {
        choose_subgroups(shader.reflection.group_size);
    }
    create_layout(std::ranges::count(shader.capabilities, spv::CapabilityRuntimeDescriptorArray) != 0);
    if (code_.empty()) {
        pipeline_ = compile(shader.code);
    }
}

// Unless it is told, a driver may run subgroups with fewer lanes than it says that they have, as Intel's does.
void Pipeline::choose_subgroups(std::array<std::uint32_t, 3> group_size) {
    const Adapter& adapter = device_.adapter();
    const std::uint32_t lanes = adapter.info.limits.wave_size;
    if (group_size[0] * group_size[1] * group_size[2] <= adapter.max_sized_subgroups * lanes) {
        subgroup_size_ = lanes;
    }
    if (adapter.features.subgroup_size.computeFullSubgroups != 0 && group_size[0] % lanes == 0) {
        stage_flags_ = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
    }
}

void Pipeline::create_layout(bool uses_heap) {
    const DeviceApi& api = device_.api();
    std::vector<VkDescriptorSetLayout> sets;
    if (!types_.empty() || uses_heap) {
        set_layout_ = create_set_layout(api, types_);
        sets.push_back(set_layout_.get());
    }
    if (uses_heap) {
        sets.push_back(device_.heap().layout());
        heap_ = device_.heap().set();
    }
    const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_constant_bytes};
    const VkPipelineLayoutCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          nullptr,
                                          0,
                                          static_cast<std::uint32_t>(sets.size()),
                                          sets.data(),
                                          1,
                                          &range};
    layout_ =
        create(api.device, api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout, info, "vkCreatePipelineLayout");
}

Unique<VkPipeline> Pipeline::compile(std::span<const std::byte> code) const {
    const DeviceApi& api = device_.api();
    const VkShaderModuleCreateInfo words{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                         .codeSize = code.size(),
                                         .pCode = reinterpret_cast<const std::uint32_t*>(code.data())};
    const auto module =
        create(api.device, api.vkCreateShaderModule, api.vkDestroyShaderModule, words, "vkCreateShaderModule");
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, subgroup_size_};
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                     .pNext = subgroup_size_ != 0 ? &size : nullptr,
                                                     .flags = stage_flags_,
                                                     .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                     .module = module.get(),
                                                     .pName = symbol_.c_str()},
                                           .layout = layout_.get()};
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(api.vkCreateComputePipelines(api.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "vkCreateComputePipelines");
    return {pipeline, {api.device, api.vkDestroyPipeline}};
}

CompiledShader Pipeline::with_formats(const Formats& formats) const {
    return declare_image_formats(code_, {formats.begin(), formats.end()});
}

Result<void> Pipeline::prepare(driver::LaunchMode mode) {
    return guarded([&] {
        if (mode == driver::LaunchMode::indirect) {
            device_.prepare_guard();
        }
    });
}

VkPipeline Pipeline::bind_images(VkCommandBuffer commands, const std::byte* words, DescriptorArena& descriptors) const {
    const DeviceApi& api = device_.api();
    const auto count = static_cast<std::uint32_t>(types_.size());
    VkDescriptorSet set = descriptors.allocate(set_layout_.get(), count);
    std::vector<VkDescriptorImageInfo> images(count, {.imageLayout = VK_IMAGE_LAYOUT_GENERAL});
    std::vector<VkWriteDescriptorSet> writes(count);
    Formats formats(count, spv::ImageFormatUnknown);
    for (std::uint32_t i = 0; i < count; ++i) {
        std::uint64_t word = 0;
        std::memcpy(&word, words + (sizeof word * i), sizeof word);
        if (types_[i] == VK_DESCRIPTOR_TYPE_SAMPLER) {
            images[i].sampler = device_.samplers().get(word);
        } else {
            const ImageView& view = *reinterpret_cast<const ImageView*>(word);
            images[i].imageView = (types_[i] == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ? view.storage : view.sampled).get();
            formats[i] = needs_format_[i] ? names_of(view.format).spirv : spv::ImageFormatUnknown;
        }
        writes[i] = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, i, 0, 1, types_[i], &images[i]};
    }
    api.vkUpdateDescriptorSets(api.device, count, writes.data(), 0, nullptr);
    api.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set, 0, nullptr);
    if (pipeline_) {
        return pipeline_.get();
    }
    const std::scoped_lock lock(mutex_);
    Unique<VkPipeline>& variant = variants_[formats];
    if (!variant) {
        variant = compile(with_formats(formats).code);
    }
    return variant.get();
}

void Pipeline::bind(VkCommandBuffer commands, const std::byte* arguments, DescriptorArena& descriptors,
                    VkPipeline& bound) const {
    const DeviceApi& api = device_.api();
    VkPipeline pipeline = types_.empty() ? pipeline_.get() : bind_images(commands, arguments + push_size_, descriptors);
    if (std::exchange(bound, pipeline) != pipeline) {
        api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    }
    if (heap_ != VK_NULL_HANDLE) {
        api.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 1, 1, &heap_, 0, nullptr);
    }
    if (push_size_ != 0) {
        api.vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, push_size_, arguments);
    }
}

}  // namespace ingot::vulkan
