#include "examples/engine/renderer.hpp"

namespace engine {
namespace {

constexpr VkFormat target_format = VK_FORMAT_R16G16B16A16_SFLOAT;

const std::vector<std::uint32_t> vertex_code{
#include "particle.vert.inc"
};
const std::vector<std::uint32_t> fragment_code{
#include "particle.frag.inc"
};

struct View {
    float aspect;
    float brightness;
};

VkRenderPass create_pass(HeadlessVulkan& vulkan) {
    const VkAttachmentDescription target{.format = target_format,
                                         .samples = VK_SAMPLE_COUNT_1_BIT,
                                         .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                         .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
                                         .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                                         .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    const VkAttachmentReference colour{0, VK_IMAGE_LAYOUT_GENERAL};
    const VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &colour};
    return vulkan.create(
        vkCreateRenderPass, vkDestroyRenderPass,
        VkRenderPassCreateInfo{VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO, nullptr, 0, 1, &target, 1, &subpass});
}

VkFramebuffer create_framebuffer(HeadlessVulkan& vulkan, VkRenderPass pass, const ParticleScene& scene) {
    VkImageView view =
        vulkan.create(vkCreateImageView, vkDestroyImageView,
                      VkImageViewCreateInfo{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                            .image = scene.target,
                                            .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                            .format = target_format,
                                            .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}});
    return vulkan.create(vkCreateFramebuffer, vkDestroyFramebuffer,
                         VkFramebufferCreateInfo{VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO, nullptr, 0, pass, 1, &view,
                                                 scene.size.width, scene.size.height, 1});
}

VkPipeline create_pipeline(HeadlessVulkan& vulkan, VkRenderPass pass, VkPipelineLayout layout,
                           const ParticleScene& scene) {
    const auto stage = [&](VkShaderStageFlagBits which, std::span<const std::uint32_t> code) {
        return VkPipelineShaderStageCreateInfo{
            VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, which, vulkan.create_shader(code), "main"};
    };
    const std::array stages{stage(VK_SHADER_STAGE_VERTEX_BIT, vertex_code),
                            stage(VK_SHADER_STAGE_FRAGMENT_BIT, fragment_code)};
    const VkVertexInputBindingDescription binding{0, scene.stride};
    const VkVertexInputAttributeDescription attribute{0, 0, VK_FORMAT_R32G32B32A32_SFLOAT};
    const VkPipelineVertexInputStateCreateInfo input{
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, nullptr, 0, 1, &binding, 1, &attribute};
    const VkPipelineInputAssemblyStateCreateInfo points{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_POINT_LIST};
    const VkViewport viewport{0, 0, static_cast<float>(scene.size.width), static_cast<float>(scene.size.height), 0, 1};
    const VkRect2D scissor{{}, scene.size};
    const VkPipelineViewportStateCreateInfo view{
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
    const VkPipelineRasterizationStateCreateInfo raster{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    const VkPipelineMultisampleStateCreateInfo samples{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
    const VkPipelineColorBlendAttachmentState add{.blendEnable = VK_TRUE,
                                                  .srcColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                  .dstColorBlendFactor = VK_BLEND_FACTOR_ONE,
                                                  .colorWriteMask = 0xf};
    const VkPipelineColorBlendStateCreateInfo blend{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, .attachmentCount = 1, .pAttachments = &add};
    const VkGraphicsPipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                            .stageCount = stages.size(),
                                            .pStages = stages.data(),
                                            .pVertexInputState = &input,
                                            .pInputAssemblyState = &points,
                                            .pViewportState = &view,
                                            .pRasterizationState = &raster,
                                            .pMultisampleState = &samples,
                                            .pColorBlendState = &blend,
                                            .layout = layout,
                                            .renderPass = pass};
    VkPipeline pipeline = VK_NULL_HANDLE;
    check(vkCreateGraphicsPipelines(vulkan.device(), VK_NULL_HANDLE, 1, &info, nullptr, &pipeline),
          "vkCreateGraphicsPipelines");
    return vulkan.own(pipeline, vkDestroyPipeline);
}

/// Moves the particles and the target from one queue family to another.
void hand_over(VkCommandBuffer commands, const ParticleScene& scene, std::uint32_t from, std::uint32_t to) {
    constexpr VkAccessFlags access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
    const VkBufferMemoryBarrier particles{VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                          nullptr,
                                          access,
                                          access,
                                          from,
                                          to,
                                          static_cast<VkBuffer>(scene.particles.vulkan_buffer),
                                          0,
                                          VK_WHOLE_SIZE};
    const VkImageMemoryBarrier target{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                      nullptr,
                                      access,
                                      access,
                                      VK_IMAGE_LAYOUT_GENERAL,
                                      VK_IMAGE_LAYOUT_GENERAL,
                                      from,
                                      to,
                                      scene.target,
                                      {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    if (scene.is_shared) {
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                             nullptr, 1, &particles, 1, &target);
    }
}

}  // namespace

VkCommandBuffer record_particle_pass(HeadlessVulkan& vulkan, const ParticleScene& scene) {
    VkRenderPass pass = create_pass(vulkan);
    const VkPushConstantRange constants{VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof(View)};
    VkPipelineLayout layout = vulkan.create(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                                            VkPipelineLayoutCreateInfo{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                                                       nullptr, 0, 0, nullptr, 1, &constants});
    VkPipeline pipeline = create_pipeline(vulkan, pass, layout, scene);
    const VkClearValue black{};
    const VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
                                      nullptr,
                                      pass,
                                      create_framebuffer(vulkan, pass, scene),
                                      {{}, scene.size},
                                      1,
                                      &black};

    // The picture is as bright whatever the number of particles.
    const auto count = static_cast<std::uint32_t>(scene.particles.size / scene.stride);
    const auto height = static_cast<float>(scene.size.height);
    const View view{static_cast<float>(scene.size.width) / height, 0.3F * height * height / static_cast<float>(count)};
    auto* vertices = static_cast<VkBuffer>(scene.particles.vulkan_buffer);
    return vulkan.record([&](VkCommandBuffer commands) {
        hand_over(commands, scene, VK_QUEUE_FAMILY_EXTERNAL, vulkan.queue_family());
        vkCmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
        vkCmdBindVertexBuffers(commands, 0, 1, &vertices, &scene.particles.vulkan_offset);
        vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_VERTEX_BIT, 0, sizeof view, &view);
        vkCmdDraw(commands, count, 1, 0, 0);
        vkCmdEndRenderPass(commands);
        hand_over(commands, scene, vulkan.queue_family(), VK_QUEUE_FAMILY_EXTERNAL);
    });
}

}  // namespace engine
