#include "backend/cuda/device.hpp"

#include "backend/cuda/graph.hpp"
#include "backend/cuda/memory.hpp"
#include "backend/cuda/pipeline.hpp"
#include "backend/cuda/queue.hpp"

namespace ingot::cuda {

Device::Device(CUdevice device, AdapterInfo adapter)
    : device_(device),
      adapter_(std::move(adapter)),
      architecture_(static_cast<std::uint32_t>((10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                                               attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))) {
    check(api().cuDevicePrimaryCtxRetain(&context_, device), "cuDevicePrimaryCtxRetain");
}

Device::~Device() {
    matmul_.close();
    api().cuDevicePrimaryCtxRelease(device_);
}

Result<std::unique_ptr<driver::Memory>> Device::allocate(const driver::MemoryDesc& desc) {
    return guarded([&] { return allocate_memory(*this, desc); });
}

Result<std::unique_ptr<driver::Queue>> Device::create_queue(driver::QueueRole /*role*/) {
    return guarded([&]() -> std::unique_ptr<driver::Queue> { return std::make_unique<Queue>(context_); });
}

Result<std::unique_ptr<driver::Pipeline>> Device::create_pipeline(const CompiledShader& shader,
                                                                  const PipelineOptions& options) {
    return guarded([&]() -> std::unique_ptr<driver::Pipeline> {
        return std::make_unique<Pipeline>(*this, shader, options.float_mode);
    });
}

Result<std::unique_ptr<driver::Graph>> Device::create_graph(const driver::GraphDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Graph> { return std::make_unique<Graph>(*this, desc); });
}

Result<std::unique_ptr<driver::Matmul>> Device::create_matmul(const driver::MatmulDesc& desc) {
    return guarded([&] { return matmul_.create(context_, desc); });
}

}  // namespace ingot::cuda
