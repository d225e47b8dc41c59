// A libcuda.so.1 on host memory. Fills and copies happen at once, kernels do nothing, and any call can be made to fail.
#include "tests/doubles/faults.hpp"

#include <cuda.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <memory>
#include <vector>

extern "C" ingot::test::Faults* ingot_double_faults() {
    static ingot::test::Faults faults;
    return &faults;
}

namespace {

using ingot::test::Fault;

/// Every kind of native object. A graph has its fills and copies.
struct Object {
    CUgraph* add_body() {
        last_body = std::bit_cast<CUgraph>(bodies.emplace_back(std::make_shared<Object>()).get());
        return &last_body;
    }

    std::vector<std::function<void()>> steps;
    std::vector<std::shared_ptr<Object>> bodies;
    CUgraph last_body = nullptr;
};

/// Stands for what needs no destroying: contexts, functions, levels and nodes.
template <class T>
T token() {
    static char byte = 0;
    return reinterpret_cast<T>(&byte);
}

std::vector<CUcontext>& current() {
    thread_local std::vector<CUcontext> stack;
    return stack;
}

template <class T>
Object* object_of(T handle) {
    return std::bit_cast<Object*>(handle);
}

template <class T>
void make(T* handle, const char* kind) {
    *handle = std::bit_cast<T>(new Object);
    ingot_double_faults()->count(kind, 1);
}

CUresult uncount(const char* kind) {
    ingot_double_faults()->count(kind, -1);
    return CUDA_SUCCESS;
}

template <class T>
CUresult drop(T handle, const char* kind) {
    delete object_of(handle);
    return uncount(kind);
}

void* host(CUdeviceptr address) { return std::bit_cast<void*>(address); }

void* take_bytes(std::size_t size) {
    ingot_double_faults()->count("bytes", 1);
    return std::memset(::operator new(size, std::align_val_t{256}), 0xcd, size);
}

CUresult free_bytes(void* bytes) {
    ::operator delete(bytes, std::align_val_t{256});
    return uncount("bytes");
}

void fill(CUdeviceptr address, unsigned value, std::size_t count) {
    std::fill_n(static_cast<unsigned*>(host(address)), count, value);
}

ingot::test::CudaMachine& machine() { return ingot_double_faults()->machine; }

CUstreamCaptureMode& capture_mode() {
    thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    return mode;
}

int attribute(CUdevice_attribute which) {
    switch (which) {
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return machine().architecture / 10;
        case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return machine().architecture % 10;
        case CU_DEVICE_ATTRIBUTE_INTEGRATED: return 0;
        case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
        default: return 65535;
    }
}

template <class Body>
CUresult attempt(const char* call, bool allocates, const Body& body) {
    // The driver forbids fewer calls than these during a capture.
    if (machine().is_capturing && capture_mode() == CU_STREAM_CAPTURE_MODE_GLOBAL) {
        machine().is_capture_spoiled = true;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    switch (ingot_double_faults()->meet(call, allocates)) {
        case Fault::none: body(); return CUDA_SUCCESS;
        case Fault::call: return CUDA_ERROR_UNKNOWN;
        case Fault::device: return CUDA_ERROR_ILLEGAL_ADDRESS;
        default: return CUDA_ERROR_OUT_OF_MEMORY;
    }
}

}  // namespace

#define CALL(name, parameters, ...)                         \
    CUresult name parameters {                              \
        return attempt(#name, false, [&] { __VA_ARGS__; }); \
    }
#define ALLOCATION(name, parameters, ...)                  \
    CUresult name parameters {                             \
        return attempt(#name, true, [&] { __VA_ARGS__; }); \
    }
#define ABSENT(name, parameters) \
    CUresult name parameters { return CUDA_ERROR_NOT_SUPPORTED; }

// NOLINTBEGIN(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
// clang-format off
CUresult cuGetErrorName(CUresult, const char** name) { *name = "an injected fault"; return CUDA_SUCCESS; }
CUresult cuGetErrorString(CUresult, const char** text) { *text = "from the double"; return CUDA_SUCCESS; }
CALL(cuInit, (unsigned), )
CALL(cuDriverGetVersion, (int* version), *version = machine().version)
CALL(cuDeviceGetCount, (int* count), *count = machine().gpus)
CALL(cuDeviceGet, (CUdevice* device, int ordinal), *device = ordinal)
CALL(cuDeviceCanAccessPeer, (int* can, CUdevice one, CUdevice other), *can = one != other ? 1 : 0)
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
    std::swap(*mode, capture_mode());
    return CUDA_SUCCESS;
}
CALL(cuDeviceGetName, (char* name, int size, CUdevice), std::strncpy(name, "double", static_cast<size_t>(size)))
CALL(cuDeviceGetUuid, (CUuuid* uuid, CUdevice), *uuid = {})
CALL(cuDeviceGetAttribute, (int* value, CUdevice_attribute which, CUdevice), *value = attribute(which))
CALL(cuDeviceTotalMem, (size_t* bytes, CUdevice), *bytes = size_t{1} << 30)

CALL(cuDevicePrimaryCtxRetain, (CUcontext* context, CUdevice),
     *context = token<CUcontext>(); ingot_double_faults()->count("context", 1))
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return uncount("context"); }
CUresult cuCtxGetCurrent(CUcontext* context) {
    *context = current().empty() ? nullptr : current().back();
    return CUDA_SUCCESS;
}
CUresult cuCtxPushCurrent(CUcontext context) {
    current().push_back(context);
    ingot_double_faults()->count("current context", 1);
    return CUDA_SUCCESS;
}
CUresult cuCtxPopCurrent(CUcontext*) { current().pop_back(); return uncount("current context"); }

ALLOCATION(cuMemAlloc, (CUdeviceptr* address, size_t size), *address = std::bit_cast<CUdeviceptr>(take_bytes(size)))
CUresult cuMemFree(CUdeviceptr address) { return free_bytes(host(address)); }
ALLOCATION(cuMemHostAlloc, (void** bytes, size_t size, unsigned), *bytes = take_bytes(size))
CALL(cuMemHostGetDevicePointer, (CUdeviceptr* address, void* bytes, unsigned),
     *address = std::bit_cast<CUdeviceptr>(bytes))
CUresult cuMemFreeHost(void* bytes) { return free_bytes(bytes); }
CALL(cuMemGetAllocationGranularity, (size_t* size, const CUmemAllocationProp*, CUmemAllocationGranularity_flags),
     *size = size_t{2} << 20)
ALLOCATION(cuMemAddressReserve, (CUdeviceptr* address, size_t size, size_t, CUdeviceptr, unsigned long long),
           *address = std::bit_cast<CUdeviceptr>(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
           ingot_double_faults()->count("range", 1))
CUresult cuMemAddressFree(CUdeviceptr address, size_t size) { munmap(host(address), size); return uncount("range"); }
ALLOCATION(cuMemCreate, (CUmemGenericAllocationHandle* memory, size_t, const CUmemAllocationProp*, unsigned long long),
           make(memory, "memory"))
CUresult cuMemRelease(CUmemGenericAllocationHandle memory) { return drop(memory, "memory"); }
ALLOCATION(cuMemMap, (CUdeviceptr, size_t, size_t, CUmemGenericAllocationHandle, unsigned long long),
           ingot_double_faults()->count("mapping", 1))
ALLOCATION(cuMemSetAccess, (CUdeviceptr address, size_t size, const CUmemAccessDesc* access, size_t gpus),
           for (size_t i = 0; i < gpus; ++i) { machine().with_access |= 1U << access[i].location.id; }
           mprotect(host(address), size, PROT_READ | PROT_WRITE))
CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    madvise(host(address), size, MADV_DONTNEED);
    mprotect(host(address), size, PROT_NONE);
    return uncount("mapping");
}
ALLOCATION(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUstream),
           std::memcpy(host(to), host(from), size))
#if CUDA_VERSION >= 13000
// Backwards, because the driver may take any order.
ALLOCATION(cuMemcpyBatchAsync,
           (CUdeviceptr* to, CUdeviceptr* from, size_t* sizes, size_t count, CUmemcpyAttributes*, size_t*, size_t, CUstream),
           while (count-- != 0) { std::memcpy(host(to[count]), host(from[count]), sizes[count]); })
#endif
ALLOCATION(cuMemsetD32Async, (CUdeviceptr to, unsigned value, size_t count, CUstream), fill(to, value, count))
ALLOCATION(cuMemcpy3DAsync, (const CUDA_MEMCPY3D*, CUstream), )

ALLOCATION(cuMipmappedArrayCreate, (CUmipmappedArray* array, const CUDA_ARRAY3D_DESCRIPTOR*, unsigned),
           make(array, "array"))
CUresult cuMipmappedArrayDestroy(CUmipmappedArray array) { return drop(array, "array"); }
CALL(cuMipmappedArrayGetLevel, (CUarray* level, CUmipmappedArray, unsigned), *level = token<CUarray>())
ALLOCATION(cuTexObjectCreate,
           (CUtexObject* texture, const CUDA_RESOURCE_DESC*, const CUDA_TEXTURE_DESC*, const CUDA_RESOURCE_VIEW_DESC*),
           make(texture, "texture"))
CUresult cuTexObjectDestroy(CUtexObject texture) { return drop(texture, "texture"); }
ALLOCATION(cuSurfObjectCreate, (CUsurfObject* surface, const CUDA_RESOURCE_DESC*), make(surface, "surface"))
CUresult cuSurfObjectDestroy(CUsurfObject surface) { return drop(surface, "surface"); }

CALL(cuStreamCreate, (CUstream* stream, unsigned), make(stream, "stream"))
CUresult cuStreamDestroy(CUstream stream) { return drop(stream, "stream"); }
CALL(cuStreamQuery, (CUstream), )
CALL(cuStreamGetCtx, (CUstream, CUcontext* context), *context = token<CUcontext>())
CALL(cuStreamIsCapturing, (CUstream, CUstreamCaptureStatus* status),
     *status = machine().is_capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE)
CALL(cuPointerGetAttribute, (void* ordinal, CUpointer_attribute, CUdeviceptr), *static_cast<int*>(ordinal) = 0)
CALL(cuStreamWaitEvent, (CUstream, CUevent, unsigned), )
CALL(cuEventCreate, (CUevent* event, unsigned), make(event, "event"))
CUresult cuEventDestroy(CUevent event) { return drop(event, "event"); }
CALL(cuEventRecord, (CUevent, CUstream), )
CALL(cuEventQuery, (CUevent), )
CALL(cuEventSynchronize, (CUevent), )

ALLOCATION(cuModuleLoadData, (CUmodule* module, const void*), make(module, "module"))
CUresult cuModuleUnload(CUmodule module) { return drop(module, "module"); }
ALLOCATION(cuModuleGetFunction, (CUfunction* function, CUmodule, const char*), *function = token<CUfunction>())
CALL(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int* groups, CUfunction, int, size_t), *groups = 1)
ALLOCATION(cuLaunchKernelEx, (const CUlaunchConfig*, CUfunction, void**, void**), )

ALLOCATION(cuGraphCreate, (CUgraph* graph, unsigned), make(graph, "graph"))
CUresult cuGraphDestroy(CUgraph graph) { return drop(graph, "graph"); }
ALLOCATION(cuGraphAddKernelNode, (CUgraphNode*, CUgraph, const CUgraphNode*, size_t, const CUDA_KERNEL_NODE_PARAMS*), )
ALLOCATION(cuGraphAddMemsetNode,
           (CUgraphNode*, CUgraph graph, const CUgraphNode*, size_t, const CUDA_MEMSET_NODE_PARAMS* node, CUcontext),
           object_of(graph)->steps.emplace_back([each = *node] { fill(each.dst, each.value, each.width); }))
ALLOCATION(cuGraphAddMemcpyNode,
           (CUgraphNode*, CUgraph graph, const CUgraphNode*, size_t, const CUDA_MEMCPY3D* node, CUcontext),
           object_of(graph)->steps.emplace_back(
               [each = *node] { std::memcpy(host(each.dstDevice), host(each.srcDevice), each.WidthInBytes); }))
ALLOCATION(cuGraphAddEmptyNode, (CUgraphNode*, CUgraph, const CUgraphNode*, size_t), )
CUresult cuGraphAddDependencies_v2(CUgraph, const CUgraphNode*, const CUgraphNode*, const CUgraphEdgeData*, size_t) {
    return machine().version < 12030 ? CUDA_ERROR_NOT_SUPPORTED : attempt("cuGraphAddDependencies_v2", true, [] {});
}
#undef cuGraphAddDependencies
extern "C" ALLOCATION(cuGraphAddDependencies, (CUgraph, const CUgraphNode*, const CUgraphNode*, size_t), )
CALL(cuGraphConditionalHandleCreate, (CUgraphConditionalHandle* handle, CUgraph, CUcontext, unsigned, unsigned),
     *handle = 1)
// No kernel sets a condition, so a conditional node's body never runs.
ALLOCATION(cuGraphAddNode_v2,
           (CUgraphNode*, CUgraph graph, const CUgraphNode*, const CUgraphEdgeData*, size_t, CUgraphNodeParams* node),
           node->conditional.phGraph_out = object_of(graph)->add_body())  // NOLINT(cppcoreguidelines-pro-type-union-access)
ALLOCATION(cuGraphInstantiateWithFlags, (CUgraphExec* executable, CUgraph graph, unsigned long long),
           make(executable, "executable"); *object_of(*executable) = *object_of(graph))
CUresult cuGraphExecDestroy(CUgraphExec executable) { return drop(executable, "executable"); }
CALL(cuGraphExecKernelNodeSetParams, (CUgraphExec, CUgraphNode, const CUDA_KERNEL_NODE_PARAMS*), )
ALLOCATION(cuGraphLaunch, (CUgraphExec executable, CUstream),
           for (const auto& step : object_of(executable)->steps) { step(); })

// NVRTC asks for this.
ABSENT(cuGetExportTable, (const void**, const CUuuid*))
// A graph whose fills or copies cannot be patched is recorded again.
ABSENT(cuGraphExecMemsetNodeSetParams, (CUgraphExec, CUgraphNode, const CUDA_MEMSET_NODE_PARAMS*, CUcontext))
ABSENT(cuGraphExecMemcpyNodeSetParams, (CUgraphExec, CUgraphNode, const CUDA_MEMCPY3D*, CUcontext))
ABSENT(cuGraphAddChildGraphNode, (CUgraphNode*, CUgraph, const CUgraphNode*, size_t, CUgraph))
ABSENT(cuGraphGetNodes, (CUgraph, CUgraphNode*, size_t*))
ABSENT(cuGraphNodeGetType, (CUgraphNode, CUgraphNodeType*))
ABSENT(cuStreamBeginCapture, (CUstream, CUstreamCaptureMode))
ABSENT(cuStreamEndCapture, (CUstream, CUgraph*))
ABSENT(cuCtxGetDevice, (CUdevice*))
ABSENT(cuArray3DGetDescriptor, (CUDA_ARRAY3D_DESCRIPTOR*, CUarray))
ABSENT(cuImportExternalMemory, (CUexternalMemory*, const CUDA_EXTERNAL_MEMORY_HANDLE_DESC*))
ABSENT(cuDestroyExternalMemory, (CUexternalMemory))
ABSENT(cuExternalMemoryGetMappedBuffer, (CUdeviceptr*, CUexternalMemory, const CUDA_EXTERNAL_MEMORY_BUFFER_DESC*))
ABSENT(cuExternalMemoryGetMappedMipmappedArray,
       (CUmipmappedArray*, CUexternalMemory, const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC*))
ABSENT(cuImportExternalSemaphore, (CUexternalSemaphore*, const CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC*))
ABSENT(cuDestroyExternalSemaphore, (CUexternalSemaphore))
ABSENT(cuWaitExternalSemaphoresAsync,
       (const CUexternalSemaphore*, const CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS*, unsigned, CUstream))
ABSENT(cuSignalExternalSemaphoresAsync,
       (const CUexternalSemaphore*, const CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS*, unsigned, CUstream))
// clang-format on
// NOLINTEND(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
