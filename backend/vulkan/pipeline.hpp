#pragma once

#include "backend/vulkan/device.hpp"

namespace ingot::vulkan {

class Pipeline final : public driver::Pipeline {
public:
    Pipeline(Device& device, const CompiledShader& shader);

    Result<void> prepare(driver::LaunchMode mode) override;

    VkPipeline handle() const { return pipeline_.get(); }
    std::uint32_t push_size() const { return push_size_; }

private:
    Device& device_;
    Unique<VkPipeline> pipeline_;
    std::uint32_t push_size_;
};

}  // namespace ingot::vulkan
