#pragma once

/// The devices that rows run on. Each opens when a row first asks for it, and serves all later rows, because opening
/// one can take seconds.

#include <ingot/device.hpp>

#include <memory>
#include <optional>
#include <string>

namespace ingot::bench {

class Cuda;
class Vulkan;

/// Thrown by a row that lacks something.
struct NotRun {
    std::string reason;
};

/// Opens Ingot on the GPU that the CUDA baselines use.
Device open_cuda_device(DeviceDesc desc = {});

/// All four devices are on one GPU: CUDA's first, or without CUDA, Vulkan's most capable. Asking for one that is not
/// there throws `NotRun`.
class Machine {
public:
    Machine();
    Machine(const Machine&) = delete;
    Machine(Machine&&) = delete;
    Machine& operator=(const Machine&) = delete;
    Machine& operator=(Machine&&) = delete;
    ~Machine();

    /// Ingot's, with its default options.
    const Device& cuda_device();
    const Device& vulkan_device();

    /// The baselines'.
    const Cuda& cuda();
    Vulkan& vulkan();

    /// Empty until one of Ingot's devices is open.
    std::string gpu_name() const;

private:
    std::unique_ptr<Cuda> cuda_;
    std::optional<Device> cuda_device_;
    std::unique_ptr<Vulkan> vulkan_;
    std::optional<Device> vulkan_device_;
};

}  // namespace ingot::bench
