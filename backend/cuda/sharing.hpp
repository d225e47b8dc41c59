#pragma once

/// Memory and semaphores that CUDA takes from Vulkan, or from an engine.

#include "backend/cuda/api.hpp"

#include <ingot/driver.hpp>

namespace ingot::cuda {

using ExternalMemory = Unique<CUexternalMemory, &Api::cuDestroyExternalMemory>;

/// The context must be current.
void import_memory(const SharedMemory& memory, ExternalMemory& into);
std::unique_ptr<driver::Memory> import_buffer(CUcontext context, const SharedMemory& memory, std::uint64_t size);
driver::WrappedMemory wrap_buffer(CUcontext context, CUdevice device, const NativeBuffer& buffer);

/// Refuses an object that is to be shareable.
[[noreturn]] void refuse_export();

class Semaphore final : public driver::Semaphore {
public:
    Semaphore(CUcontext context, const driver::SemaphoreDesc& desc);

    NativeTimeline native() const override { return {semaphore_}; }

    static void wait(const driver::SemaphoreValue& value, CUstream stream);
    static void signal(const driver::SemaphoreValue& value, CUstream stream);

private:
    Unique<CUexternalSemaphore, &Api::cuDestroyExternalSemaphore> imported_;
    CUexternalSemaphore semaphore_ = nullptr;
};

}  // namespace ingot::cuda
