#pragma once

#include "backend/graph/retained_graph.hpp"
#include "backend/resolve/command_runner.hpp"
#include "backend/resources/textures.hpp"

#include <memory>

namespace ingot {

class GpuBackend;

/// Puts a device together. Each part keeps its state private and is given only the parts that it needs. Later members
/// are destroyed first.
struct DeviceParts {
    /// Throws if the device is gone.
    static std::shared_ptr<DeviceParts> of(const GpuBackend& backend, DeviceHandle device);

    DeviceParts(const std::shared_ptr<driver::Driver>& driver, DeviceHandle handle, AdapterInfo adapter,
                const DeviceDesc& desc)
        : native(with_owner(unwrap(driver->create_device(desc)), driver)),
          info{handle, std::move(adapter), desc, native->runs_native_commands()} {}
    DeviceParts(const DeviceParts&) = delete;
    DeviceParts(DeviceParts&&) = delete;
    DeviceParts& operator=(const DeviceParts&) = delete;
    DeviceParts& operator=(DeviceParts&&) = delete;
    ~DeviceParts() { scheduler.finish(); }

    GraphServices graph_services() {
        return {*native, scheduler, memory, submitter, resources, buffers, pipelines, count_kernels, fused_kernels};
    }

    const std::shared_ptr<driver::Device> native;
    const DeviceInfo info;
    DeviceMemory memory{*native, info.desc, scheduler};
    CountKernels count_kernels{*native, memory};
    Scheduler scheduler{*native, info.handle};
    Submitter submitter{scheduler, memory, info.desc, native->needs_barriers()};
    Resources resources{info, scheduler};
    Buffers buffers{*native, scheduler, memory, submitter, resources};
    Textures textures{*native, scheduler, memory, submitter, resources, buffers};
    Pipelines pipelines{*native, memory, resources, buffers};
    HostAccess host{scheduler, memory, submitter, resources};
    CommandRunner commands{submitter, resources, buffers, pipelines, count_kernels, host};
    FusedKernels fused_kernels{scheduler, resources, pipelines};
};

}  // namespace ingot
