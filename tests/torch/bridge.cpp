// C functions through which check_dlpack.py passes PyTorch's tensors to Ingot and back. An error stops the process.
#include <ingot/tensor_exchange.hpp>
#include <ingot/tensor_ops.hpp>

namespace {

using ingot::Tensor;

const ingot::Device& cuda() {
    static const auto* const device = new ingot::Device(ingot::Device::open({.backend = {.name = "cuda"}}).value());
    return *device;
}

Tensor take(void* managed, bool on_cuda, bool versioned) {
    const ingot::Place place = on_cuda ? cuda() : ingot::Place::host();
    return (versioned ? ingot::from_dlpack(place, static_cast<DLManagedTensorVersioned*>(managed))
                      : ingot::from_dlpack(place, static_cast<DLManagedTensor*>(managed)))
        .value();
}

void* give(const Tensor& tensor, bool versioned) {
    return versioned ? static_cast<void*>(ingot::to_dlpack(tensor).value()) : ingot::to_legacy_dlpack(tensor).value();
}

}  // namespace

extern "C" {

/// Fills the first index of the first axis with ones, in place, and gives the same tensor back.
void* bridge_mark(void* managed, bool on_cuda, bool versioned) {
    const Tensor tensor = take(managed, on_cuda, versioned);
    ingot::ops::fill(tensor.select(0, 0).value(), 1).value();
    return give(tensor, versioned);
}

/// The result is in Ingot's memory.
void* bridge_matmul(void* a, void* b, bool on_cuda, bool versioned) {
    return give(ingot::ops::matmul(take(a, on_cuda, versioned), take(b, on_cuda, versioned)).value(), versioned);
}

/// The bytes of Ingot's own that are in use on the GPU, once all its work is done.
std::uint64_t bridge_live_bytes() {
    ingot::ops::trim(cuda()).value();
    cuda().wait_idle().value();
    return cuda().memory_stats()->device.live;
}
}
