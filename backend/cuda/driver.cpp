#include "backend/cuda/driver.hpp"

#include "backend/cuda/device.hpp"
#include "backend/cuda/queue.hpp"
#include "support/texture_format.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace ingot::cuda {
namespace {

AdapterInfo describe(CUdevice device, int driver_version) {
    const auto number = [&](CUdevice_attribute which) { return static_cast<std::uint32_t>(attribute(device, which)); };
    std::array<char, 256> name{};
    check(api().cuDeviceGetName(name.data(), name.size() - 1, device), "cuDeviceGetName");
    CUuuid uuid{};
    check(api().cuDeviceGetUuid(&uuid, device), "cuDeviceGetUuid");
    std::size_t memory = 0;
    check(api().cuDeviceTotalMem(&memory, device), "cuDeviceTotalMem");
    const bool maps_memory = number(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) != 0;

    AdapterInfo adapter{
        .name = name.data(),
        .vendor = "NVIDIA",
        .driver = fmt::format("CUDA {}.{}", driver_version / 1000, driver_version % 1000 / 10),
        .type = number(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0 ? AdapterType::integrated_gpu : AdapterType::discrete_gpu,
        .memory_bytes = memory,
        .capabilities = {.float16 = true,
                         .float64 = true,
                         .int8 = true,
                         .int16 = true,
                         .int64 = true,
                         .int64_atomics = true,
                         .float32_atomic_add = true,
                         .wave_operations = true,
                         .texture_handles = true,
                         .shared_memory = true,
                         .shared_timelines = number(CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED) != 0,
                         .resize = maps_memory ? ResizeMethod::in_place : ResizeMethod::copy,
                         .f16_matrices = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 8,
                         .bf16_matrices = number(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 8},
        .limits = {
            .max_groups = {number(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), number(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                           number(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
            .max_group_size = {number(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), number(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                               number(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
            .max_group_threads = number(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
            .max_groupshared_bytes = number(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
            .wave_size = number(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
            // Only the address space limits a buffer; one that does not fit is out of memory.
            .max_buffer_bytes = std::uint64_t{1} << 46,
            .max_texture_size_2d = std::min(number(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH), 32768U),
            .max_texture_size_3d = std::min(number(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH), 32768U),
            .max_texture_handles = DeviceDesc{}.max_bindless_slots,
            .max_texture_layers = number(CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS)}};
    for (const TextureFormat format : all_texture_formats) {
        const FormatInfo& info = info_of(format);
        adapter.formats[format] = {true, !info.is_integer(), info.can_be_stored(), info.can_be_stored(),
                                   info.packing != Packing::depth && info.packing != Packing::blocks};
    }
    std::memcpy(adapter.uuid.data(), &uuid, adapter.uuid.size());
    return adapter;
}

CUdevice device_of(const CudaAdoption& engine) {
    check_stream(engine.context, engine.stream);
    const Current current(engine.context);
    CUdevice device = 0;
    check(api().cuCtxGetDevice(&device), "cuCtxGetDevice");
    return device;
}

class Driver final : public driver::Driver {
public:
    Driver(const CudaAdoption& engine, const TargetCheck& check_target) : engine_(engine) {
        const CUresult started = api().cuInit(0);
        if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY) {
            fail(ErrorCode::unavailable, "the CUDA driver finds no GPU");
        }
        check(started, "cuInit");
        // A GPU that no NVRTC can serve is left out, so that the next backend is tried instead.
        std::string refusals;
        for (const CUdevice device : engine.context != nullptr ? std::vector{device_of(engine)} : all_devices()) {
            AdapterInfo adapter = describe(device, api().version);
            if (const Result<void> served = guarded([&] { check_target(target_of(device)); })) {
                devices_.push_back(device);
                adapters_.push_back(std::move(adapter));
            } else {
                refusals += fmt::format("{}no shader can be compiled for {} on {}: {}", refusals.empty() ? "" : "\n",
                                        adapter.name, adapter.driver, served.error().message);
            }
        }
        if (adapters_.empty() && !refusals.empty()) {
            fail(ErrorCode::unavailable, "{}", refusals);
        }
    }

    std::string name() const override { return "cuda"; }
    std::vector<AdapterInfo> adapters() const override { return adapters_; }
    Result<std::unique_ptr<driver::Device>> create_device(const DeviceDesc& desc) override {
        return guarded([&]() -> std::unique_ptr<driver::Device> {
            return std::make_unique<Device>(devices_[desc.adapter], adapters_[desc.adapter], engine_, desc.busy_waits);
        });
    }

private:
    CudaAdoption engine_;
    std::vector<CUdevice> devices_;
    std::vector<AdapterInfo> adapters_;
};

}  // namespace

std::unique_ptr<driver::Driver> make_driver(const CudaAdoption* engine, const TargetCheck& check_target) {
    if (engine != nullptr && engine->context == nullptr) {
        fail(ErrorCode::invalid_argument, "the context to adopt is null");
    }
    return std::make_unique<Driver>(engine != nullptr ? *engine : CudaAdoption{}, check_target);
}

}  // namespace ingot::cuda
