#include "backend/vulkan/pipeline.hpp"

namespace ingot::vulkan {

Pipeline::Pipeline(Device& device, const CompiledShader& shader)
    : device_(device), push_size_(shader.arguments.blocks[0].size) {
    check_support(device.adapter(), shader.code);
    const DeviceApi& api = device.api();
    const VkShaderModuleCreateInfo code{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = shader.code.size(),
                                        .pCode = reinterpret_cast<const std::uint32_t*>(shader.code.data())};
    const auto module =
        create(api.device, api.vkCreateShaderModule, api.vkDestroyShaderModule, code, "vkCreateShaderModule");
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                     .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                     .module = module.get(),
                                                     .pName = shader.symbol.c_str()},
                                           .layout = device.layout()};
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(api.vkCreateComputePipelines(api.device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "vkCreateComputePipelines");
    pipeline_ = {pipeline, {api.device, api.vkDestroyPipeline}};
}

Result<void> Pipeline::prepare(driver::LaunchMode mode) {
    return guarded([&] {
        if (mode == driver::LaunchMode::indirect) {
            device_.prepare_guard();
        }
    });
}

}  // namespace ingot::vulkan
