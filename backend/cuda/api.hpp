#pragma once

/// The CUDA Driver API, loaded on first use.

#include "support/failure.hpp"
#include "support/os.hpp"

#include <cuda.h>

#include <functional>
#include <utility>
#include <vector>

namespace ingot::cuda {

// cuda.h renames most functions to their current version, so the name is expanded before it is quoted.
#define INGOT_CUDA_QUOTE(name) #name
#define INGOT_CUDA_FUNCTION(name) decltype(&::name) name = library.get<decltype(::name)>(INGOT_CUDA_QUOTE(name))

struct Api {
    os::Library library{os::cuda_driver_library};
    INGOT_CUDA_FUNCTION(cuInit);
    INGOT_CUDA_FUNCTION(cuDriverGetVersion);
    INGOT_CUDA_FUNCTION(cuGetErrorName);
    INGOT_CUDA_FUNCTION(cuGetErrorString);
    INGOT_CUDA_FUNCTION(cuDeviceGetCount);
    INGOT_CUDA_FUNCTION(cuDeviceGet);
    INGOT_CUDA_FUNCTION(cuDeviceGetName);
    INGOT_CUDA_FUNCTION(cuDeviceGetUuid);
    INGOT_CUDA_FUNCTION(cuDeviceGetAttribute);
    INGOT_CUDA_FUNCTION(cuDeviceTotalMem);
    INGOT_CUDA_FUNCTION(cuDeviceCanAccessPeer);
    INGOT_CUDA_FUNCTION(cuThreadExchangeStreamCaptureMode);
    INGOT_CUDA_FUNCTION(cuDevicePrimaryCtxRetain);
    INGOT_CUDA_FUNCTION(cuDevicePrimaryCtxRelease);
    INGOT_CUDA_FUNCTION(cuCtxGetCurrent);
    INGOT_CUDA_FUNCTION(cuCtxGetDevice);
    INGOT_CUDA_FUNCTION(cuCtxPushCurrent);
    INGOT_CUDA_FUNCTION(cuCtxPopCurrent);
    INGOT_CUDA_FUNCTION(cuMemAlloc);
    INGOT_CUDA_FUNCTION(cuMemFree);
    INGOT_CUDA_FUNCTION(cuMemHostAlloc);
    INGOT_CUDA_FUNCTION(cuMemHostGetDevicePointer);
    INGOT_CUDA_FUNCTION(cuMemFreeHost);
    INGOT_CUDA_FUNCTION(cuMemGetAllocationGranularity);
    INGOT_CUDA_FUNCTION(cuMemAddressReserve);
    INGOT_CUDA_FUNCTION(cuMemAddressFree);
    INGOT_CUDA_FUNCTION(cuMemCreate);
    INGOT_CUDA_FUNCTION(cuMemRelease);
    INGOT_CUDA_FUNCTION(cuMemMap);
    INGOT_CUDA_FUNCTION(cuMemUnmap);
    INGOT_CUDA_FUNCTION(cuMemSetAccess);
    INGOT_CUDA_FUNCTION(cuMemcpyAsync);
    INGOT_CUDA_FUNCTION(cuMemsetD32Async);
    INGOT_CUDA_FUNCTION(cuMemcpy3DAsync);
    INGOT_CUDA_FUNCTION(cuPointerGetAttribute);
    INGOT_CUDA_FUNCTION(cuMipmappedArrayCreate);
    INGOT_CUDA_FUNCTION(cuMipmappedArrayDestroy);
    INGOT_CUDA_FUNCTION(cuMipmappedArrayGetLevel);
    INGOT_CUDA_FUNCTION(cuArray3DGetDescriptor);
    INGOT_CUDA_FUNCTION(cuTexObjectCreate);
    INGOT_CUDA_FUNCTION(cuTexObjectDestroy);
    INGOT_CUDA_FUNCTION(cuSurfObjectCreate);
    INGOT_CUDA_FUNCTION(cuSurfObjectDestroy);
    INGOT_CUDA_FUNCTION(cuImportExternalMemory);
    INGOT_CUDA_FUNCTION(cuDestroyExternalMemory);
    INGOT_CUDA_FUNCTION(cuExternalMemoryGetMappedBuffer);
    INGOT_CUDA_FUNCTION(cuExternalMemoryGetMappedMipmappedArray);
    INGOT_CUDA_FUNCTION(cuImportExternalSemaphore);
    INGOT_CUDA_FUNCTION(cuDestroyExternalSemaphore);
    INGOT_CUDA_FUNCTION(cuWaitExternalSemaphoresAsync);
    INGOT_CUDA_FUNCTION(cuSignalExternalSemaphoresAsync);
    INGOT_CUDA_FUNCTION(cuStreamGetCtx);
    INGOT_CUDA_FUNCTION(cuStreamCreate);
    INGOT_CUDA_FUNCTION(cuStreamDestroy);
    INGOT_CUDA_FUNCTION(cuStreamQuery);
    INGOT_CUDA_FUNCTION(cuStreamIsCapturing);
    INGOT_CUDA_FUNCTION(cuStreamWaitEvent);
    INGOT_CUDA_FUNCTION(cuEventCreate);
    INGOT_CUDA_FUNCTION(cuEventDestroy);
    INGOT_CUDA_FUNCTION(cuEventRecord);
    INGOT_CUDA_FUNCTION(cuEventQuery);
    INGOT_CUDA_FUNCTION(cuEventSynchronize);
    INGOT_CUDA_FUNCTION(cuModuleLoadData);
    INGOT_CUDA_FUNCTION(cuModuleUnload);
    INGOT_CUDA_FUNCTION(cuModuleGetFunction);
    INGOT_CUDA_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessor);
    INGOT_CUDA_FUNCTION(cuLaunchKernelEx);
    INGOT_CUDA_FUNCTION(cuStreamBeginCapture);
    INGOT_CUDA_FUNCTION(cuStreamEndCapture);
    INGOT_CUDA_FUNCTION(cuGraphCreate);
    INGOT_CUDA_FUNCTION(cuGraphDestroy);
    INGOT_CUDA_FUNCTION(cuGraphAddKernelNode);
    INGOT_CUDA_FUNCTION(cuGraphAddMemsetNode);
    INGOT_CUDA_FUNCTION(cuGraphAddMemcpyNode);
    INGOT_CUDA_FUNCTION(cuGraphAddEmptyNode);
    INGOT_CUDA_FUNCTION(cuGraphAddChildGraphNode);
    INGOT_CUDA_FUNCTION(cuGraphGetNodes);
    INGOT_CUDA_FUNCTION(cuGraphNodeGetType);
    INGOT_CUDA_FUNCTION(cuGraphInstantiateWithFlags);
    INGOT_CUDA_FUNCTION(cuGraphExecDestroy);
    INGOT_CUDA_FUNCTION(cuGraphExecKernelNodeSetParams);
    INGOT_CUDA_FUNCTION(cuGraphExecMemsetNodeSetParams);
    INGOT_CUDA_FUNCTION(cuGraphExecMemcpyNodeSetParams);
    INGOT_CUDA_FUNCTION(cuGraphLaunch);

    /// As in 12020.
    int version = driver_version();
    /// Edges have kinds from CUDA 12.3 on. Before that the first is null.
    decltype(&::cuGraphAddDependencies_v2) add_typed_edges =
        version >= 12030 ? library.get<decltype(::cuGraphAddDependencies_v2)>("cuGraphAddDependencies_v2") : nullptr;
    using AddEdges = CUresult(CUgraph, const CUgraphNode*, const CUgraphNode*, std::size_t);
    AddEdges* add_edges = version < 12030 ? library.get<AddEdges>("cuGraphAddDependencies") : nullptr;
    /// These two are null before CUDA 12.4, which is the first whose conditional nodes can hold copies.
    decltype(&::cuGraphConditionalHandleCreate) create_condition =
        version >= 12040 ? library.get<decltype(::cuGraphConditionalHandleCreate)>("cuGraphConditionalHandleCreate")
                         : nullptr;
    decltype(&::cuGraphAddNode_v2) add_node =
        version >= 12040 ? library.get<decltype(::cuGraphAddNode_v2)>("cuGraphAddNode_v2") : nullptr;
#if CUDA_VERSION >= 13000
    /// Null before CUDA 13.
    decltype(&::cuMemcpyBatchAsync) copy_batch =
        version >= 13000 ? library.get<decltype(::cuMemcpyBatchAsync)>("cuMemcpyBatchAsync_v2") : nullptr;
#endif

    /// Zero if the driver does not say.
    int driver_version() const {
        int found = 0;
        return cuDriverGetVersion(&found) == CUDA_SUCCESS ? found : 0;
    }
};

/// Throws `unavailable` if there is no driver.
const Api& api();

[[noreturn]] void fail_call(CUresult result, const char* call);

inline void check(CUresult result, const char* call) {
    if (result != CUDA_SUCCESS) [[unlikely]] {
        fail_call(result, call);
    }
}

std::vector<CUdevice> all_devices();
int attribute(CUdevice device, CUdevice_attribute which);

/// Makes a context current on this thread, and puts the caller's back afterwards. Meanwhile the thread takes no notice
/// of other streams' captures, which would otherwise make its queries and allocations fail, and be spoiled by them.
class Current {
public:
    explicit Current(CUcontext context) noexcept {
        api().cuThreadExchangeStreamCaptureMode(&capture_mode_);
        CUcontext previous = nullptr;
        api().cuCtxGetCurrent(&previous);
        // If this fails, so does the call that needed the context.
        pushed_ = previous != context && api().cuCtxPushCurrent(context) == CUDA_SUCCESS;
    }
    Current(const Current&) = delete;
    Current(Current&&) = delete;
    Current& operator=(const Current&) = delete;
    Current& operator=(Current&&) = delete;
    ~Current() {
        if (pushed_) {
            api().cuCtxPopCurrent(nullptr);
        }
        api().cuThreadExchangeStreamCaptureMode(&capture_mode_);
    }

private:
    bool pushed_;
    CUstreamCaptureMode capture_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

/// Owns an object of a context. `destroy` is the member of `Api` that releases it.
template <class T, auto destroy>
class Unique {
public:
    explicit Unique(CUcontext context) : context_(context) {}
    Unique(const Unique&) = delete;
    Unique(Unique&& other) noexcept : context_(other.context_), object_(std::exchange(other.object_, {})) {}
    Unique& operator=(const Unique&) = delete;
    Unique& operator=(Unique&&) = delete;
    ~Unique() {
        if (object_ != T{}) {
            const Current current(context_);
            (api().*destroy)(object_);
        }
    }

    T get() const { return object_; }
    /// For the call that creates it.
    T* out() { return &object_; }
    void reset() { const Unique old(std::move(*this)); }

private:
    CUcontext context_;
    T object_{};
};

}  // namespace ingot::cuda
