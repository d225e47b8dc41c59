#pragma once

#include "backend/cuda/api.hpp"
#include "backend/cuda/matmul.hpp"

#include <ingot/cuda_interop.hpp>
#include <ingot/driver.hpp>

#include <atomic>

namespace ingot::cuda {

CompileTarget target_of(CUdevice device);

/// An engine's context, or else one GPU's primary context, which is also the CUDA runtime's and so PyTorch's.
class Device final : public driver::Device {
public:
    Device(CUdevice device, AdapterInfo adapter, const CudaAdoption& engine, bool busy_waits);
    Device(const Device&) = delete;
    Device(Device&&) = delete;
    Device& operator=(const Device&) = delete;
    Device& operator=(Device&&) = delete;
    ~Device() override;

    CompileTarget target() const override { return target_; }
    bool needs_barriers() const override { return false; }
    bool runs_native_commands() const override { return true; }
    bool has_conditions() const override { return true; }
    Result<std::unique_ptr<driver::Memory>> allocate(const driver::MemoryDesc& desc) override;
    Result<std::unique_ptr<driver::Queue>> create_queue(driver::QueueRole role) override;
    Result<std::unique_ptr<driver::Pipeline>> create_pipeline(const CompiledShader& shader,
                                                              const PipelineOptions& options) override;
    Result<std::unique_ptr<driver::Graph>> create_graph(const driver::GraphDesc& desc) override;
    Result<std::unique_ptr<driver::Matmul>> create_matmul(const driver::MatmulDesc& desc) override;

    Result<std::unique_ptr<driver::Image>> create_image(const driver::ImageDesc& desc) override;
    Result<std::unique_ptr<driver::Semaphore>> create_semaphore(const driver::SemaphoreDesc& desc) override;
    Result<driver::WrappedMemory> wrap_memory(const NativeBuffer& buffer) override;
    Result<std::unique_ptr<driver::Queue>> wrap_queue(const NativeContext& context) override;
    NativeDevice native() const override { return {context_, device_}; }

    CUdevice ordinal() const { return device_; }
    CUcontext context() const { return context_; }
    bool has_dependent_launch() const { return target_.architecture >= 90; }
    /// The size of the L2 cache.
    std::uint64_t cache_bytes() const { return cache_bytes_; }
    std::uint32_t processors() const { return processors_; }
    const AdapterInfo& adapter() const { return adapter_; }

private:
    CUdevice device_;
    AdapterInfo adapter_;
    CompileTarget target_;
    std::uint64_t cache_bytes_;
    std::uint32_t processors_;
    bool is_primary_;
    bool busy_waits_;
    /// The engine's, until a context has taken it.
    std::atomic<CUstream> first_stream_;
    CUcontext context_ = nullptr;
    MatmulLibrary matmul_;
};

}  // namespace ingot::cuda
