#include "backend/cuda/device.hpp"

#include "backend/cuda/graph.hpp"
#include "backend/cuda/image.hpp"
#include "backend/cuda/memory.hpp"
#include "backend/cuda/pipeline.hpp"
#include "backend/cuda/queue.hpp"

namespace ingot::cuda {

CompileTarget target_of(CUdevice device) {
    const int architecture = (10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                             attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    return {.format = Target::cubin,
            .architecture = static_cast<std::uint32_t>(architecture),
            .cuda_version = static_cast<std::uint32_t>(api().version)};
}

Device::Device(CUdevice device, AdapterInfo adapter, const CudaAdoption& engine, bool busy_waits)
    : device_(device),
      adapter_(std::move(adapter)),
      target_(target_of(device)),
      cache_bytes_(static_cast<std::uint64_t>(attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE))),
      processors_(static_cast<std::uint32_t>(attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))),
      is_primary_(engine.context == nullptr),
      busy_waits_(busy_waits),
      first_stream_(engine.stream),
      context_(engine.context) {
    if (is_primary_) {
        check(api().cuDevicePrimaryCtxRetain(&context_, device), "cuDevicePrimaryCtxRetain");
    }
}

Device::~Device() {
    matmul_.close();
    if (is_primary_) {
        api().cuDevicePrimaryCtxRelease(device_);
    }
}

Result<std::unique_ptr<driver::Memory>> Device::allocate(const driver::MemoryDesc& desc) {
    return guarded([&] { return allocate_memory(*this, desc); });
}

Result<std::unique_ptr<driver::Queue>> Device::create_queue(driver::QueueRole role) {
    CUstream stream = role == driver::QueueRole::general ? first_stream_.exchange(nullptr) : nullptr;
    return guarded([&]() -> std::unique_ptr<driver::Queue> {
        return std::make_unique<Queue>(context_, stream, busy_waits_, stream == nullptr);
    });
}

Result<std::unique_ptr<driver::Pipeline>> Device::create_pipeline(const CompiledShader& shader,
                                                                  const PipelineOptions& /*options*/) {
    return guarded([&]() -> std::unique_ptr<driver::Pipeline> { return std::make_unique<Pipeline>(*this, shader); });
}

Result<std::unique_ptr<driver::Image>> Device::create_image(const driver::ImageDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Image> {
        if (desc.texture.shareable) {
            refuse_export();
        }
        return std::make_unique<Image>(context_, desc);
    });
}

Result<std::unique_ptr<driver::Semaphore>> Device::create_semaphore(const driver::SemaphoreDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Semaphore> { return std::make_unique<Semaphore>(context_, desc); });
}

Result<driver::WrappedMemory> Device::wrap_memory(const NativeBuffer& buffer) {
    return guarded([&] { return wrap_buffer(context_, device_, buffer); });
}

Result<std::unique_ptr<driver::Queue>> Device::wrap_queue(const NativeContext& context) {
    return guarded([&]() -> std::unique_ptr<driver::Queue> {
        CUstream stream =
            context.cuda_stream != nullptr ? static_cast<CUstream>(context.cuda_stream) : CU_STREAM_LEGACY;
        check_stream(context_, stream);
        // Only the default stream is sure to be there for a late event.
        return std::make_unique<Queue>(context_, stream, busy_waits_, stream == CU_STREAM_LEGACY);
    });
}

Result<std::unique_ptr<driver::Graph>> Device::create_graph(const driver::GraphDesc& desc) {
    return guarded([&]() -> std::unique_ptr<driver::Graph> { return std::make_unique<Graph>(*this, desc); });
}

Result<std::unique_ptr<driver::Matmul>> Device::create_matmul(const driver::MatmulDesc& desc) {
    return guarded([&] { return matmul_.create(context_, desc); });
}

}  // namespace ingot::cuda
