#pragma once

/// The CUDA Driver API for the baselines, loaded on first use. It shares nothing with Ingot's CUDA backend.

#include "support/os.hpp"

#include <ingot/command_list.hpp>

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <utility>

// cuda.h renames most functions to their current version, so the name is expanded before it is quoted.
#define BENCH_QUOTE(name) #name
#define BENCH_FUNCTION(name) decltype(&::name) name = library.get<decltype(::name)>(BENCH_QUOTE(name))

/// Calls a driver function, and throws if it fails.
#define BENCH_CUDA(name, ...) ::ingot::bench::check(::ingot::bench::cuda_api().name(__VA_ARGS__), #name)

namespace ingot::bench {

struct CudaApi {
    os::Library library{os::cuda_driver_library};
    BENCH_FUNCTION(cuInit);
    BENCH_FUNCTION(cuGetErrorName);
    BENCH_FUNCTION(cuDeviceGet);
    BENCH_FUNCTION(cuDeviceGetUuid);
    BENCH_FUNCTION(cuDeviceGetAttribute);
    BENCH_FUNCTION(cuDeviceGetDefaultMemPool);
    BENCH_FUNCTION(cuDevicePrimaryCtxRetain);
    BENCH_FUNCTION(cuDevicePrimaryCtxRelease);
    BENCH_FUNCTION(cuCtxSetCurrent);
    BENCH_FUNCTION(cuStreamCreate);
    BENCH_FUNCTION(cuStreamDestroy);
    BENCH_FUNCTION(cuStreamSynchronize);
    BENCH_FUNCTION(cuMemAlloc);
    BENCH_FUNCTION(cuMemFree);
    BENCH_FUNCTION(cuMemAllocAsync);
    BENCH_FUNCTION(cuMemFreeAsync);
    BENCH_FUNCTION(cuMemPoolSetAttribute);
    BENCH_FUNCTION(cuMemAllocHost);
    BENCH_FUNCTION(cuMemFreeHost);
    BENCH_FUNCTION(cuMemHostRegister);
    BENCH_FUNCTION(cuMemHostUnregister);
    BENCH_FUNCTION(cuMemcpyHtoD);
    BENCH_FUNCTION(cuMemcpyDtoH);
    BENCH_FUNCTION(cuMemcpyHtoDAsync);
    BENCH_FUNCTION(cuMemcpyDtoHAsync);
    BENCH_FUNCTION(cuMemcpyDtoDAsync);
    BENCH_FUNCTION(cuMemcpy2DAsync);
    BENCH_FUNCTION(cuMemsetD32Async);
    BENCH_FUNCTION(cuArray3DCreate);
    BENCH_FUNCTION(cuArrayDestroy);
    BENCH_FUNCTION(cuTexObjectCreate);
    BENCH_FUNCTION(cuTexObjectDestroy);
    BENCH_FUNCTION(cuSurfObjectCreate);
    BENCH_FUNCTION(cuSurfObjectDestroy);
    BENCH_FUNCTION(cuModuleLoadData);
    BENCH_FUNCTION(cuModuleUnload);
    BENCH_FUNCTION(cuModuleGetFunction);
    BENCH_FUNCTION(cuModuleGetGlobal);
    BENCH_FUNCTION(cuLaunchKernel);
    BENCH_FUNCTION(cuStreamBeginCapture);
    BENCH_FUNCTION(cuStreamEndCapture);
    BENCH_FUNCTION(cuGraphDestroy);
    BENCH_FUNCTION(cuGraphInstantiateWithFlags);
    BENCH_FUNCTION(cuGraphCreate);
    BENCH_FUNCTION(cuGraphAddKernelNode);
    BENCH_FUNCTION(cuGraphUpload);
    BENCH_FUNCTION(cuGraphLaunch);
    BENCH_FUNCTION(cuGraphExecDestroy);
    BENCH_FUNCTION(cuGraphExecKernelNodeSetParams);
    BENCH_FUNCTION(cuMemAddressReserve);
    BENCH_FUNCTION(cuMemAddressFree);
    BENCH_FUNCTION(cuMemCreate);
    BENCH_FUNCTION(cuMemRelease);
    BENCH_FUNCTION(cuMemMap);
    BENCH_FUNCTION(cuMemUnmap);
    BENCH_FUNCTION(cuMemSetAccess);
};

/// Throws `unavailable` if there is no driver.
inline const CudaApi& cuda_api() {
    static const CudaApi api;
    return api;
}

[[noreturn]] void fail_call(CUresult result, const char* call);

inline void check(CUresult result, const char* call) {
    if (result != CUDA_SUCCESS) [[unlikely]] {
        fail_call(result, call);
    }
}

/// Of the first CUDA device. It makes no context. Throws `unavailable` if there is no driver or no device.
std::array<std::uint8_t, 16> baseline_gpu_uuid();

/// Owns an object of the current context. `destroy` is the member of `CudaApi` that releases it.
template <class T, auto destroy>
class Unique {
public:
    Unique() = default;
    Unique(const Unique&) = delete;
    Unique(Unique&& other) noexcept : object_(std::exchange(other.object_, {})) {}
    Unique& operator=(const Unique&) = delete;
    Unique& operator=(Unique&& other) noexcept {
        std::swap(object_, other.object_);
        return *this;
    }
    ~Unique() {
        if (object_ != T{}) {
            (cuda_api().*destroy)(object_);
        }
    }

    T get() const { return object_; }
    /// For the call that creates it.
    T* out() { return &object_; }

private:
    T object_{};
};

/// Makes the first device's primary context current on this thread.
class PrimaryContext {
public:
    PrimaryContext();
    PrimaryContext(const PrimaryContext&) = delete;
    PrimaryContext(PrimaryContext&&) = delete;
    PrimaryContext& operator=(const PrimaryContext&) = delete;
    PrimaryContext& operator=(PrimaryContext&&) = delete;
    ~PrimaryContext();

    CUdevice device() const { return device_; }
    CUcontext get() const { return context_; }

private:
    CUdevice device_;
    CUcontext context_ = nullptr;
};

/// In threads.
struct GroupSize {
    std::uint32_t x = 1;
    std::uint32_t y = 1;
};

/// The primary context and one non-blocking stream. It must outlive all that is made with it.
class Cuda {
public:
    Cuda();

    CUdevice device() const { return context_.device(); }
    CUcontext context() const { return context_.get(); }
    CUstream stream() const { return stream_.get(); }
    int attribute(CUdevice_attribute which) const;
    /// As in 90 for sm_90.
    int architecture() const;
    /// Throws `NotRun` if the GPU has no programmatic edges.
    const Cuda& with_programmatic_edges() const;

    void synchronize() const { BENCH_CUDA(cuStreamSynchronize, stream()); }

    /// The arguments must have the sizes of the kernel's parameters.
    template <class... Arguments>
    void launch(CUfunction kernel, Groups groups, GroupSize size, Arguments... arguments) const {
        std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
        BENCH_CUDA(cuLaunchKernel, kernel, groups.x, groups.y, groups.z, size.x, size.y, 1, 0, stream(),
                   pointers.data(), nullptr);
    }
    template <class... Arguments>
    void launch(CUfunction kernel, Groups groups, std::uint32_t group_size, Arguments... arguments) const {
        launch(kernel, groups, GroupSize{group_size}, arguments...);
    }

private:
    PrimaryContext context_;
    Unique<CUstream, &CudaApi::cuStreamDestroy> stream_;
};

/// Device memory that someone else owns. Its copies follow the stream's earlier work, and are complete on return.
struct DevicePointer {
    const Cuda* cuda = nullptr;
    CUdeviceptr address = 0;
};

void write_words(DevicePointer target, std::span<const std::uint32_t> words, std::uint64_t first_word = 0);
void read_words(DevicePointer source, std::span<std::uint32_t> words, std::uint64_t first_word = 0);

/// Owns memory from `cuMemAlloc`.
class DeviceMemory {
public:
    DeviceMemory(const Cuda& cuda, std::uint64_t bytes) : cuda_(&cuda) { BENCH_CUDA(cuMemAlloc, memory_.out(), bytes); }

    CUdeviceptr address() const { return memory_.get(); }
    operator DevicePointer() const { return {cuda_, address()}; }

private:
    const Cuda* cuda_;
    Unique<CUdeviceptr, &CudaApi::cuMemFree> memory_;
};

/// Owns a module, and names one kernel of it.
class Kernel {
public:
    /// Loads a cubin or PTX.
    Kernel(const std::string& image, const char* name);
    /// Compiles CUDA C++ to a cubin for this GPU, and loads that.
    Kernel(const Cuda& cuda, const std::string& source, const char* name);

    operator CUfunction() const { return function_; }
    /// Another kernel of the module.
    CUfunction sibling(const char* name) const;
    CUdeviceptr global(const char* name) const;

private:
    Unique<CUmodule, &CudaApi::cuModuleUnload> module_;
    CUfunction function_ = nullptr;
};

/// Owns a plain CUDA graph, instantiated and uploaded: a kernel node for each launch, with an ordinary edge to the
/// next.
class Graph {
public:
    /// Captures what `launches` puts on the stream.
    Graph(const Cuda& cuda, const std::function<void()>& launches);

    void launch() const { BENCH_CUDA(cuGraphLaunch, executable_.get(), stream_); }

private:
    CUstream stream_;
    Unique<CUgraphExec, &CudaApi::cuGraphExecDestroy> executable_;
};

}  // namespace ingot::bench
