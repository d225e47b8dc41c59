#include "backend/cuda/api.hpp"

namespace ingot::cuda {

const Api& api() {
    static const Api* const instance = new Api;  // Never destroyed: devices with static lifetime need it.
    return *instance;
}

void fail_call(CUresult result, const char* call) {
    const char* name = nullptr;
    const char* meaning = nullptr;
    api().cuGetErrorName(result, &name);
    api().cuGetErrorString(result, &meaning);
    fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::driver_failed,
         "{} failed with {} ({})", call, name != nullptr ? name : fmt::format("error {}", static_cast<int>(result)),
         meaning != nullptr ? meaning : "unknown to the driver");
}

std::vector<CUdevice> all_devices() {
    int count = 0;
    check(api().cuDeviceGetCount(&count), "cuDeviceGetCount");
    std::vector<CUdevice> devices;
    for (int i = 0; i < count; ++i) {
        check(api().cuDeviceGet(&devices.emplace_back(), i), "cuDeviceGet");
    }
    return devices;
}

int attribute(CUdevice device, CUdevice_attribute which) {
    int value = 0;
    check(api().cuDeviceGetAttribute(&value, which, device), "cuDeviceGetAttribute");
    return value;
}

}  // namespace ingot::cuda
