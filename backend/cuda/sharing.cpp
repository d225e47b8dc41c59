#include "backend/cuda/sharing.hpp"

namespace ingot::cuda {
namespace {

class ForeignMemory final : public driver::Memory {
public:
    ForeignMemory(CUcontext context, CUdeviceptr address, std::uint64_t size)
        : imported_(context), mapping_(context), address_(address), size_(size) {}

    ForeignMemory(CUcontext context, const SharedMemory& memory, std::uint64_t size) : ForeignMemory(context, 0, size) {
        const Current current(context);
        import_memory(memory, imported_);
        const CUDA_EXTERNAL_MEMORY_BUFFER_DESC whole{.size = size};
        check(api().cuExternalMemoryGetMappedBuffer(mapping_.out(), imported_.get(), &whole),
              "cuExternalMemoryGetMappedBuffer");
        address_ = mapping_.get();
    }

    std::uint64_t address() const override { return address_; }
    std::byte* host() const override { return nullptr; }
    std::uint64_t size() const override { return size_; }

private:
    ExternalMemory imported_;
    Unique<CUdeviceptr, &Api::cuMemFree> mapping_;
    CUdeviceptr address_;
    std::uint64_t size_;
};

CUexternalSemaphore semaphore_of(const driver::SemaphoreValue& value) {
    return static_cast<CUexternalSemaphore>(value.semaphore->native().cuda_semaphore);
}

}  // namespace

void import_memory(const SharedMemory& memory, ExternalMemory& into) {
    SystemHandle own = os::duplicate(memory.handle);
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC desc{.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
                                          .size = memory.size,
                                          .flags = memory.dedicated ? CUDA_EXTERNAL_MEMORY_DEDICATED : 0U};
    desc.handle.fd = own.get();
    check(api().cuImportExternalMemory(into.out(), &desc), "cuImportExternalMemory");
    own.release();  // The driver has it now.
}

std::unique_ptr<driver::Memory> import_buffer(CUcontext context, const SharedMemory& memory, std::uint64_t size) {
    return std::make_unique<ForeignMemory>(context, memory, size);
}

driver::WrappedMemory wrap_buffer(CUcontext context, CUdevice device, const NativeBuffer& buffer) {
    const Current current(context);
    for (const CUdeviceptr byte : {buffer.address, buffer.address + buffer.size - 1}) {
        int ordinal = -1;
        if (buffer.size != 0 &&
            api().cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, byte) != CUDA_SUCCESS) {
            fail(ErrorCode::invalid_argument, "the {} bytes at {:#x} are not all memory that CUDA knows", buffer.size,
                 buffer.address);
        }
        if (buffer.size != 0 && ordinal != device) {
            fail(ErrorCode::wrong_device, "the memory at {:#x} is on CUDA device {}, not on {}", buffer.address,
                 ordinal, device);
        }
    }
    const std::uint64_t offset = buffer.address % 256;
    return {std::make_unique<ForeignMemory>(context, buffer.address - offset, offset + buffer.size), offset};
}

void refuse_export() {
    fail(ErrorCode::unsupported,
         "CUDA only imports what is shared; create it on a Vulkan device of the same GPU, and share that");
}

Semaphore::Semaphore(CUcontext context, const driver::SemaphoreDesc& desc) : imported_(context) {
    if (desc.wrapped != nullptr) {
        semaphore_ = static_cast<CUexternalSemaphore>(desc.wrapped->cuda_semaphore);
        if (semaphore_ == nullptr) {
            fail(ErrorCode::invalid_argument, "on CUDA a wrapped timeline needs a cuda_semaphore");
        }
        return;
    }
    if (desc.imported == nullptr) {
        refuse_export();
    }
    const Current current(context);
    SystemHandle own = os::duplicate(desc.imported->handle);
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC handle{.type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD};
    handle.handle.fd = own.get();
    check(api().cuImportExternalSemaphore(imported_.out(), &handle), "cuImportExternalSemaphore");
    own.release();
    semaphore_ = imported_.get();
}

void Semaphore::wait(const driver::SemaphoreValue& value, CUstream stream) {
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS until{};
    until.params.fence.value = value.value;
    CUexternalSemaphore semaphore = semaphore_of(value);
    check(api().cuWaitExternalSemaphoresAsync(&semaphore, &until, 1, stream), "cuWaitExternalSemaphoresAsync");
}

void Semaphore::signal(const driver::SemaphoreValue& value, CUstream stream) {
    CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS to{};
    to.params.fence.value = value.value;
    CUexternalSemaphore semaphore = semaphore_of(value);
    check(api().cuSignalExternalSemaphoresAsync(&semaphore, &to, 1, stream), "cuSignalExternalSemaphoresAsync");
}

}  // namespace ingot::cuda
