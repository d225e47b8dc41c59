#include "bench/cuda.hpp"

#include "bench/compilers.hpp"
#include "bench/machine.hpp"
#include "support/failure.hpp"

#include <bit>

namespace ingot::bench {
namespace {

const char* error_name(CUresult result) {
    const char* name = nullptr;
    return cuda_api().cuGetErrorName(result, &name) == CUDA_SUCCESS && name != nullptr ? name : "an unknown error";
}

CUdevice first_device() {
    if (const CUresult result = cuda_api().cuInit(0); result != CUDA_SUCCESS) {
        const bool absent = result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY;
        fail(absent ? ErrorCode::unavailable : ErrorCode::driver_failed, "cuInit failed with {}", error_name(result));
    }
    CUdevice device = 0;
    BENCH_CUDA(cuDeviceGet, &device, 0);
    return device;
}

}  // namespace

void fail_call(CUresult result, const char* call) {
    fail(ErrorCode::driver_failed, "{} failed with {}", call, error_name(result));
}

std::array<std::uint8_t, 16> baseline_gpu_uuid() {
    const CUdevice device = first_device();
    CUuuid uuid{};
    BENCH_CUDA(cuDeviceGetUuid, &uuid, device);
    return std::bit_cast<std::array<std::uint8_t, 16>>(uuid);
}

PrimaryContext::PrimaryContext() : device_(first_device()) {
    BENCH_CUDA(cuDevicePrimaryCtxRetain, &context_, device_);
    // If this fails, so does the first call that needs the context, and by then the context has its owner.
    cuda_api().cuCtxSetCurrent(context_);
}

PrimaryContext::~PrimaryContext() {
    cuda_api().cuCtxSetCurrent(nullptr);
    cuda_api().cuDevicePrimaryCtxRelease(device_);
}

Cuda::Cuda() { BENCH_CUDA(cuStreamCreate, stream_.out(), CU_STREAM_NON_BLOCKING); }

int Cuda::attribute(CUdevice_attribute which) const {
    int value = 0;
    BENCH_CUDA(cuDeviceGetAttribute, &value, which, device());
    return value;
}

int Cuda::architecture() const {
    return (10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
           attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

const Cuda& Cuda::with_programmatic_edges() const {
    if (architecture() < 90) {
        throw NotRun{"its baseline needs compute capability 9.0"};
    }
    return *this;
}

void write_words(DevicePointer target, std::span<const std::uint32_t> words, std::uint64_t first_word) {
    BENCH_CUDA(cuMemcpyHtoDAsync, target.address + (first_word * sizeof(std::uint32_t)), words.data(),
               words.size_bytes(), target.cuda->stream());
    target.cuda->synchronize();
}

void read_words(DevicePointer source, std::span<std::uint32_t> words, std::uint64_t first_word) {
    BENCH_CUDA(cuMemcpyDtoHAsync, words.data(), source.address + (first_word * sizeof(std::uint32_t)),
               words.size_bytes(), source.cuda->stream());
    source.cuda->synchronize();
}

Kernel::Kernel(const std::string& image, const char* name) {
    BENCH_CUDA(cuModuleLoadData, module_.out(), image.c_str());
    BENCH_CUDA(cuModuleGetFunction, &function_, module_.get(), name);
}

Kernel::Kernel(const Cuda& cuda, const std::string& source, const char* name)
    : Kernel(compile_cubin(source, cuda.architecture()), name) {}

CUfunction Kernel::sibling(const char* name) const {
    CUfunction function = nullptr;
    BENCH_CUDA(cuModuleGetFunction, &function, module_.get(), name);
    return function;
}

CUdeviceptr Kernel::global(const char* name) const {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    BENCH_CUDA(cuModuleGetGlobal, &address, &bytes, module_.get(), name);
    return address;
}

Graph::Graph(const Cuda& cuda, const std::function<void()>& launches) : stream_(cuda.stream()) {
    Unique<CUgraph, &CudaApi::cuGraphDestroy> graph;
    // In this mode the calls of Ingot's own threads cannot invalidate the capture.
    BENCH_CUDA(cuStreamBeginCapture, stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    try {
        launches();
    } catch (...) {
        cuda_api().cuStreamEndCapture(stream_, graph.out());  // Later rows use the same stream.
        throw;
    }
    BENCH_CUDA(cuStreamEndCapture, stream_, graph.out());
    BENCH_CUDA(cuGraphInstantiateWithFlags, executable_.out(), graph.get(), 0);
    BENCH_CUDA(cuGraphUpload, executable_.get(), stream_);
    cuda.synchronize();
}

}  // namespace ingot::bench
