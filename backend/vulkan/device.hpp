#pragma once

#include "backend/vulkan/adapter.hpp"
#include "backend/vulkan/descriptors.hpp"
#include "backend/vulkan/image_memory.hpp"
#include "backend/vulkan/sender.hpp"

#include <ingot/driver.hpp>

#include <deque>
#include <mutex>

namespace ingot::vulkan {

class Pipeline;

class Device final : public driver::Device {
public:
    /// It makes a `VkDevice` of its own unless it is given an engine's.
    Device(const InstanceApi& instance, const Adapter& adapter, const VulkanAdoption& engine, bool busy_waits);
    Device(const Device&) = delete;
    Device(Device&&) = delete;
    Device& operator=(const Device&) = delete;
    Device& operator=(Device&&) = delete;
    ~Device() override;

    CompileTarget target() const override { return adapter_.target; }
    bool needs_barriers() const override { return true; }
    bool runs_native_commands() const override { return true; }
    bool has_conditions() const override { return adapter_.has_conditional_rendering; }
    Result<std::unique_ptr<driver::Memory>> allocate(const driver::MemoryDesc& desc) override;
    Result<std::unique_ptr<driver::Queue>> create_queue(driver::QueueRole role) override;
    Result<std::unique_ptr<driver::Pipeline>> create_pipeline(const CompiledShader& shader,
                                                              const PipelineOptions& options) override;
    Result<std::unique_ptr<driver::Graph>> create_graph(const driver::GraphDesc& desc) override;
    double timestamp_period() const override { return adapter_.timestamp_period; }
    std::uint32_t timestamp_bits() const override { return adapter_.timestamp_bits; }
    Result<std::unique_ptr<driver::Image>> create_image(const driver::ImageDesc& desc) override;
    Result<std::unique_ptr<driver::Semaphore>> create_semaphore(const driver::SemaphoreDesc& desc) override;
    Result<driver::WrappedMemory> wrap_memory(const NativeBuffer& buffer) override;
    NativeDevice native() const override;

    const InstanceApi& instance() const { return instance_; }
    bool is_adopted() const { return !device_; }
    const DeviceApi& api() const { return api_; }
    const Adapter& adapter() const { return adapter_; }
    TextureHeap& heap() { return heap_; }
    Samplers& samplers() { return samplers_; }
    ImageMemory& image_memory() { return image_memory_; }
    Sender& sender() { return sender_; }

    /// The guard is the kernel that checks indirect counts. The first code that is given stays.
    bool has_guard() const;
    void set_guard(const CompiledShader& code);
    const Pipeline& guard() const { return *guard_; }

private:
    struct DestroyDevice {
        PFN_vkDestroyDevice destroy;
        void operator()(VkDevice device) const {
            destroy_unless_exited([&] { destroy(device, nullptr); });
        }
    };

    const InstanceApi& instance_;
    const Adapter& adapter_;
    bool busy_waits_;
    std::unique_ptr<std::remove_pointer_t<VkDevice>, DestroyDevice> device_;
    DeviceApi api_;
    TextureHeap heap_;
    Samplers samplers_;
    ImageMemory image_memory_{*this};
    std::deque<SharedQueue> queues_;
    Sender sender_;
    mutable std::mutex guard_mutex_;
    std::unique_ptr<Pipeline> guard_;
};

}  // namespace ingot::vulkan
