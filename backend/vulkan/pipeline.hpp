#pragma once

#include "backend/vulkan/device.hpp"

#include <spirv/unified1/spirv.hpp>

#include <map>

namespace ingot::vulkan {

class Pipeline final : public driver::Pipeline {
public:
    Pipeline(Device& device, const CompiledShader& shader);

    Result<void> prepare(driver::LaunchMode mode) override;

    /// Records all that a dispatch with these arguments needs. `bound` is the command buffer's current pipeline.
    void bind(VkCommandBuffer commands, const std::byte* arguments, DescriptorArena& descriptors,
              VkPipeline& bound) const;

private:
    using Formats = std::vector<spv::ImageFormat>;

    void choose_subgroups(std::array<std::uint32_t, 3> group_size);
    void create_layout(bool uses_heap);
    Unique<VkPipeline> compile(std::span<const std::byte> code) const;
    /// The code with its storage images declared as `formats`.
    CompiledShader with_formats(const Formats& formats) const;
    /// Binds them, and returns the pipeline that suits them.
    VkPipeline bind_images(VkCommandBuffer commands, const std::byte* words, DescriptorArena& descriptors) const;

    Device& device_;
    std::string symbol_;
    std::uint32_t push_size_;
    /// Zero leaves it to the driver.
    std::uint32_t subgroup_size_ = 0;
    VkPipelineShaderStageCreateFlags stage_flags_ = 0;
    /// Of set 0.
    std::vector<VkDescriptorType> types_;
    Unique<VkDescriptorSetLayout> set_layout_;
    Unique<VkPipelineLayout> layout_;
    VkDescriptorSet heap_ = VK_NULL_HANDLE;
    Unique<VkPipeline> pipeline_;

    /// On a device that must be told the formats of some storage images: the code, which images those are, and in
    /// place of `pipeline_` one for each choice of formats that has been dispatched.
    std::vector<std::byte> code_;
    std::vector<bool> needs_format_;
    mutable std::mutex mutex_;
    mutable std::map<Formats, Unique<VkPipeline>> variants_;
};

}  // namespace ingot::vulkan
