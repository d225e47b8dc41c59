#pragma once

#include "backend/vulkan/device.hpp"

#include <spirv/unified1/spirv.hpp>

#include <map>

namespace ingot::vulkan {

class Pipeline final : public driver::Pipeline {
public:
    Pipeline(Device& device, const CompiledShader& shader);

    bool needs_code(driver::LaunchMode mode) const override;
    Result<void> add_code(driver::LaunchMode mode, const CompiledShader& code) override;
    std::vector<std::uint32_t> missing_formats(const std::byte* arguments) const override;
    Result<void> add_formats(std::span<const std::uint32_t> formats, const CompiledShader& code) override;

    /// Records all that a dispatch with these arguments needs. `bound` is the command buffer's current pipeline.
    void bind(VkCommandBuffer commands, const std::byte* arguments, DescriptorArena& descriptors,
              VkPipeline& bound) const;

private:
    using Formats = std::vector<std::uint32_t>;

    void choose_subgroups(std::array<std::uint32_t, 3> group_size);
    void create_layout(bool uses_heap);
    Unique<VkPipeline> compile(std::span<const std::byte> code) const;
    /// `words` are the images' part of a launch's arguments.
    Formats formats_of(const std::byte* words) const;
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
    std::vector<bool> takes_layers_;
    Unique<VkDescriptorSetLayout> set_layout_;
    Unique<VkPipelineLayout> layout_;
    VkDescriptorSet heap_ = VK_NULL_HANDLE;
    Unique<VkPipeline> pipeline_;

    /// On a device that must be told the formats of some storage images: which images those are, and in place of
    /// `pipeline_` one for each choice of formats that has been dispatched.
    std::vector<bool> needs_format_;
    mutable std::mutex mutex_;
    std::map<Formats, Unique<VkPipeline>> variants_;
};

}  // namespace ingot::vulkan
