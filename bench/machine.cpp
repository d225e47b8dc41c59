#include "bench/machine.hpp"

#include "bench/cuda.hpp"
#include "bench/vulkan.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::bench {
namespace {

Device open_vulkan_device() {
    const auto opened = open_backend({.name = "vulkan"});
    if (!opened && opened.error().code == ErrorCode::unavailable) {
        throw NotRun{"no Vulkan device: " + opened.error().message};
    }
    const auto backend = unwrap(opened);
    const auto& adapters = backend->adapters();
    const auto uuid = guarded(baseline_gpu_uuid);
    const auto adapter = uuid ? std::ranges::find(adapters, uuid.value(), &AdapterInfo::uuid) : adapters.begin();
    if (adapter == adapters.end()) {
        throw NotRun{"Vulkan does not reach the first CUDA device"};
    }
    return unwrap(Device::open_on(backend, {.adapter = adapter->index}));
}

}  // namespace

Device open_cuda_device(DeviceDesc desc) {
    const auto uuid = baseline_gpu_uuid();
    const auto backend = unwrap(open_backend({.name = "cuda"}));
    const auto adapter = std::ranges::find(backend->adapters(), uuid, &AdapterInfo::uuid);
    if (adapter == backend->adapters().end()) {
        fail(ErrorCode::unsupported, "Ingot has no adapter for the first CUDA device");
    }
    desc.adapter = adapter->index;
    return unwrap(Device::open_on(backend, desc));
}

Machine::Machine() = default;
Machine::~Machine() = default;

const Device& Machine::cuda_device() {
    if (!cuda_device_) {
        cuda();  // It finds out whether there is one.
        cuda_device_ = open_cuda_device();
    }
    return *cuda_device_;
}

const Device& Machine::vulkan_device() {
    if (!vulkan_device_) {
        vulkan_device_ = open_vulkan_device();
    }
    return *vulkan_device_;
}

const Cuda& Machine::cuda() {
    if (!cuda_) {
        if (const auto gpu = guarded(baseline_gpu_uuid); !gpu && gpu.error().code == ErrorCode::unavailable) {
            throw NotRun{"no CUDA device: " + gpu.error().message};
        }
        cuda_ = std::make_unique<Cuda>();
    }
    return *cuda_;
}

Vulkan& Machine::vulkan() {
    if (!vulkan_) {
        vulkan_ = std::make_unique<Vulkan>(vulkan_device().adapter().uuid, guarded(baseline_gpu_uuid).ok());
    }
    return *vulkan_;
}

std::string Machine::gpu_name() const {
    const std::optional<Device>& device = cuda_device_ ? cuda_device_ : vulkan_device_;
    return device ? device->adapter().name : "";
}

}  // namespace ingot::bench
