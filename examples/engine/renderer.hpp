#pragma once

#include "examples/engine/headless_vulkan.hpp"

namespace engine {

struct ParticleScene {
    /// Each particle starts with its position and its warmth, as four floats.
    ingot::NativeBuffer particles;
    std::uint32_t stride = 0;
    /// Of `VK_FORMAT_R16G16B16A16_SFLOAT`, in the general layout.
    VkImage target = VK_NULL_HANDLE;
    VkExtent2D size{};
    /// Whether both are shareable, and so belong to `VK_QUEUE_FAMILY_EXTERNAL` between the passes.
    bool is_shared = false;
};

/// The engine's own raster pass: it clears the target, and adds each particle's light to it.
VkCommandBuffer record_particle_pass(HeadlessVulkan& vulkan, const ParticleScene& scene);

}  // namespace engine
