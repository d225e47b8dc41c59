#include "backend/vulkan/pipeline.hpp"

#include "backend/vulkan/formats.hpp"
#include "backend/vulkan/image.hpp"
#include "backend/vulkan/shader_support.hpp"

#include <algorithm>
#include <cstring>

namespace ingot::vulkan {
namespace {

/// What every Vulkan device has, and so the most that a shader's code uses.
constexpr std::uint32_t push_constant_bytes = 128;

bool is_for_waves(std::uint32_t capability) {
    return (capability >= spv::CapabilityGroupNonUniform && capability <= spv::CapabilityGroupNonUniformQuad) ||
           capability == spv::CapabilityGroupNonUniformPartitionedNV ||
           capability == spv::CapabilityCooperativeMatrixKHR;
}

bool is_sampler_table(const Parameter& parameter) {
    return parameter.kind == ParameterKind::sampler && parameter.table_length != 0 && parameter.used;
}

std::uint64_t image_word(const std::byte* words, std::size_t index) {
    std::uint64_t word = 0;
    std::memcpy(&word, words + (sizeof word * index), sizeof word);
    return word;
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
    for (const ArgumentLayout::Image& image : shader.arguments.images) {
        const Parameter& parameter = shader.reflection.parameters[image.parameter];
        const bool is_storage = parameter.access != Access::read;
        types_.push_back(parameter.kind == ParameterKind::sampler ? VK_DESCRIPTOR_TYPE_SAMPLER
                         : is_storage                             ? VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                                                                  : VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE);
        takes_layers_.push_back(parameter.layered && !parameter.cube);
        needs_format_.push_back(is_storage && (features.shaderStorageImageWriteWithoutFormat == 0 ||
                                               (image.loads && features.shaderStorageImageReadWithoutFormat == 0)));
    }
    check_counts(device.adapter(), types_);
    const bool needs_formats = std::ranges::find(needs_format_, true) != needs_format_.end();
    check_support(device.adapter(), shader, needs_formats);
    if (std::ranges::any_of(shader.capabilities, is_for_waves)) {
        choose_subgroups(shader.reflection.group_size);
    }
    create_layout(std::ranges::count(shader.capabilities, spv::CapabilityRuntimeDescriptorArray) != 0);
    if (std::ranges::any_of(shader.reflection.parameters, is_sampler_table) && heap_ != VK_NULL_HANDLE) {
        device.heap().add_samplers(device.samplers());
    }
    if (!needs_formats) {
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

bool Pipeline::needs_code(driver::LaunchMode mode) const {
    return mode == driver::LaunchMode::indirect && !device_.has_guard();
}

Result<void> Pipeline::add_code(driver::LaunchMode /*mode*/, const CompiledShader& code) {
    return guarded([&] { device_.set_guard(code); });
}

Pipeline::Formats Pipeline::formats_of(const std::byte* words) const {
    Formats formats(types_.size(), spv::ImageFormatUnknown);
    for (std::size_t i = 0; i < formats.size(); ++i) {
        if (needs_format_[i]) {
            formats[i] = names_of(reinterpret_cast<const ImageView*>(image_word(words, i))->format).spirv;
        }
    }
    return formats;
}

std::vector<std::uint32_t> Pipeline::missing_formats(const std::byte* arguments) const {
    if (pipeline_) {
        return {};
    }
    Formats formats = formats_of(arguments + push_size_);
    const std::scoped_lock lock(mutex_);
    return variants_.contains(formats) ? Formats() : formats;
}

Result<void> Pipeline::add_formats(std::span<const std::uint32_t> formats, const CompiledShader& code) {
    return guarded([&] {
        check_support(device_.adapter(), code, false);
        Unique<VkPipeline> variant = compile(code.code);
        const std::scoped_lock lock(mutex_);
        variants_.try_emplace({formats.begin(), formats.end()}, std::move(variant));
    });
}

VkPipeline Pipeline::bind_images(VkCommandBuffer commands, const std::byte* words, DescriptorArena& descriptors) const {
    const DeviceApi& api = device_.api();
    const auto count = static_cast<std::uint32_t>(types_.size());
    VkDescriptorSet set = descriptors.allocate(set_layout_.get(), count);
    std::vector<VkDescriptorImageInfo> images(count, {.imageLayout = VK_IMAGE_LAYOUT_GENERAL});
    std::vector<VkWriteDescriptorSet> writes(count);
    for (std::uint32_t i = 0; i < count; ++i) {
        const std::uint64_t word = image_word(words, i);
        if (types_[i] == VK_DESCRIPTOR_TYPE_SAMPLER) {
            images[i].sampler = device_.samplers().get(word);
        } else {
            const ImageView& view = *reinterpret_cast<const ImageView*>(word);
            images[i].imageView = (types_[i] == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ? view.storage
                                   : takes_layers_[i] && view.faces              ? view.faces
                                                                                 : view.sampled)
                                      .get();
        }
        writes[i] = {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, i, 0, 1, types_[i], &images[i]};
    }
    api.vkUpdateDescriptorSets(api.device, count, writes.data(), 0, nullptr);
    api.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set, 0, nullptr);
    if (pipeline_) {
        return pipeline_.get();
    }
    const std::scoped_lock lock(mutex_);
    return variants_.at(formats_of(words)).get();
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
